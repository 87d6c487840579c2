"""What is particular to a `logback.xml`. `jvm_config.py` says how the parts are used."""

from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement

from tailproof.loggers.own import name_patterns
from tailproof.loggers.own.jvm_appender import Appender, Scaled
from tailproof.loggers.own.output import Files
from tailproof.loggers.own.xml_tree import Setting, find, find_all, is_one_of, remove, replace, setting
from tailproof.spec.archives import format_by_name
from tailproof.spec.errors import NoVerdict

LOGGER, PROPERTY = "logback", "${{{}}}"
CORE = "ch.qos.logback.core"
DEFAULT_CAP, DEFAULT_MIN_INDEX, DEFAULT_MAX_INDEX = 10 * 1024**2, 1, 7
WIDEST_WINDOW = 20  # logback narrows a wider one

# These print, listen or call a host.
_UNWANTED = (
    "statusListener",
    "jmxConfigurator",
    "insertFromJNDI",
    "receiver",
    "consolePlugin",
    "shutdownHook",
)


def inclusions(config: Element, resolve: Callable[[str], str]) -> list[tuple[Element, str, bool, bool]]:
    """For each: its element, its path, whether that is on the class path, and whether it may be missing."""
    found = []
    for each in find_all(config, "include")[:1]:  # it may define a property that the next one needs
        if not (path := each.get("file") or each.get("resource")):
            raise NoVerdict("it includes a URL, and the checker reaches no host")
        found.append((each, resolve(path), "resource" in each.attrib, each.get("optional") == "true"))
    return found


def included_parts(document: Element) -> list[Element]:
    return list(document)


def normalise(config: Element) -> None:
    """Spell out the classes that are imported, as older releases need that too."""
    imports = {}
    for each in find_all(config, "import"):
        imports[each.get("class", "").rpartition(".")[2]] = each.get("class", "")
        replace(config, each, [])
    for each in config.iter():
        if each.get("class") in imports:
            each.set("class", imports[each.attrib["class"]])
        remove(each, *_UNWANTED)
    config.attrib = {}  # debug and scan


def appenders(config: Element) -> list[Element]:
    nested = [each for sift in find_all(config, "sift") for each in sift.iter()]
    return [each for each in find_all(config, "appender") if each not in nested]


def writes_a_file(appender: Element) -> bool:
    return any(is_one_of(each, "file", "rollingPolicy") for each in appender)


def passes_records_on(appender: Element) -> bool:
    return any(is_one_of(each, "appender-ref") for each in appender)


def levels(config: Element) -> list[str]:
    """An AsyncAppender sheds anything below WARN by design, when its queue is nearly full."""
    sheds = any(map(passes_records_on, appenders(config)))
    return (
        ["WARN", "ERROR", "INFO", "DEBUG", "TRACE"] if sheds else ["INFO", "WARN", "ERROR", "DEBUG", "TRACE"]
    )


def silence(appender: Element) -> None:
    appender.attrib = {"name": appender.get("name", ""), "class": f"{CORE}.helpers.NOPAppender"}
    appender[:] = []


def print_instead(appender: Element, pattern: str) -> None:
    appender.attrib = {"name": appender.get("name", ""), "class": f"{CORE}.ConsoleAppender"}
    appender[:] = [each for each in appender if is_one_of(each, "filter", "property", "variable")]
    SubElement(SubElement(appender, "encoder"), "pattern").text = pattern


def prepare_survey(config: Element, texts: list[str]) -> None:
    """Only while it reads the file does logback know the local properties, so it resolves the texts then."""
    for each in find_all(config, "timestamp"):  # it differs at each start, so it is left for later
        replace(
            config, each, [Element("property", name=each.get("key", ""), value=f"@@{{{each.get('key')}}}")]
        )
    for number, text in enumerate(texts):
        SubElement(config, "property", scope="context", name=f"tailproof.text.{number}", value=text)


def restored(value: str) -> str:
    """A text of the survey's, as it goes back into the config."""
    return value.replace("@@{", "${")


def read(appender: Appender, promised_cap: str) -> None:
    element, declares = appender.element, appender.output.declares
    file = appender.add_path(element, "file")
    if (policy := find(element, "rollingPolicy")) is None:
        return
    pattern = appender.add_path(policy, "fileNamePattern")
    if format_by_name(pattern) and file:  # records wait there while they are compressed
        folder, unpacked = appender.output.files[-1]
        appender.output.files.append(Files(folder, f"{unpacked}*.tmp"))
    parts = find_all(element, "rollingPolicy", "triggeringPolicy", "timeBasedFileNamingAndTriggeringPolicy")
    for part in parts:
        if not part.get("class", "").startswith(CORE):
            appender.cannot_scale(f"has the policy {part.get('class')}, whose limits are unknown")
    if (sized := next((each for each in parts if "Size" in each.get("class", "")), None)) is not None:
        default = DEFAULT_CAP if sized.get("class", "").endswith(".SizeBasedTriggeringPolicy") else 0
        if (cap := appender.number(sized, "maxFileSize", default, is_size=True)) > 0:
            appender.scale(Scaled(_place(sized, "maxFileSize"), "cap", cap))
            declares["cap"] = promised_cap
    if policy.get("class", "").endswith(".FixedWindowRollingPolicy"):
        least = appender.number(policy, "minIndex", DEFAULT_MIN_INDEX)
        backups = min(appender.number(policy, "maxIndex", DEFAULT_MAX_INDEX) - least + 1, WIDEST_WINDOW + 1)
        if appender.scale(Scaled(_place(policy, "maxIndex"), "backups", backups, offset=least - 1)):
            declares["retention"] = "directory"
    elif date := name_patterns.date_of(pattern):
        _read_history(appender, policy, appender.declare_period(*date))


def _read_history(appender: Appender, policy: Element, period_ms: int) -> None:
    """`maxHistory` counts periods and not files, so it is an age."""
    declares, total = appender.output.declares, appender.number(policy, "totalSizeCap", is_size=True)
    if total > 0 and declares["cap"] == "none":
        appender.output.notes.append(
            f"The totalSizeCap of {appender.output.name} is too large to be reached."
        )
    elif total > 0:
        appender.scale(Scaled(_place(policy, "totalSizeCap"), "total", total))
        declares |= {"total": "backups", "retention": "directory"}
    if (age := appender.number(policy, "maxHistory") * period_ms) > 0:
        appender.scale(Scaled(_place(policy, "maxHistory"), "age", age, unit=period_ms))
        declares["retention"] = "age"


def _place(policy: Element, name: str) -> Setting:
    """A default is spelled out, so that it can be scaled."""
    return setting(policy, name) or Setting(SubElement(policy, name))
