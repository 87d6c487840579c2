"""Reads the user's logrotate config into stanzas that can be played. Its scripts are skipped, never run."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.steps.outside import Logrotate, Stanza
from tailproof.spec.validation import validator

MAX_FILE_BYTES = 1024 * 1024

_SCRIPTS = ("firstaction", "prerotate", "postrotate", "preremove", "lastaction")
# Each of these can be turned off by `no` before its name.
_SWITCHES = ("create", "copy", "copytruncate", "renamecopy", "compress", "delaycompress", "dateext", "shred")
_SETTINGS = ("rotate", "start", "olddir", "dateformat", "extension", "addextension", "compresscmd")
# These say when logrotate runs, as whom, and whom it tells. None changes what a run does to the open log.
_WITHOUT_EFFECT = (
    *("hourly", "daily", "weekly", "monthly", "yearly", "size", "minsize", "maxsize", "minage", "maxage"),
    *("missingok", "nomissingok", "ignoreduplicates", "tabooext", "taboopat", "su", "shredcycles"),
    *("createolddir", "nocreateolddir", "allowhardlink", "noallowhardlink", "dateyesterday", "datehourago"),
    *("compressext", "compressoptions", "uncompresscmd", "sharedscripts", "nosharedscripts"),
    *("mail", "nomail", "mailfirst", "maillast"),
)
_COMPRESSORS = ("gzip", "pigz", "bzip2", "pbzip2", "xz", "lzma", "lzop", "lz4", "zstd", "zip", "compress")
_DIRECTIVE = re.compile(r"([A-Za-z]+)(?:[\s=]+(.*))?")

Lines = Iterator[tuple[str, str]]  # each with its place, for a message


@dataclass
class _Section:
    """A stanza as it is written, with the global directives that it inherits."""

    place: str
    paths: list[str] = field(default_factory=list)
    directives: dict[str, str] = field(default_factory=dict)  # those in force, with their arguments


def read_stanzas(path: Path) -> dict[str, Json]:
    """Each path or glob in the file, with the fields of its `Stanza`."""
    sections = _sections(_lines(path), _inherited_by(path))
    found = {glob: _stanza(section).as_json() for section in sections for glob in section.paths}
    if not found:
        raise NoVerdict(f"{path} has no stanza, such as /var/log/app.log {{ ... }}")
    return found


def users_stanza(by_path: Mapping[str, Json], declares: Json) -> Stanza | None:
    """The one for this logger, if the check has any. The names of its files choose among several."""
    if not by_path:
        return None
    stanzas = {path: Stanza(**fields) for path, fields in by_path.items()}
    globs = declares["files"]
    matching = {stanza for path, stanza in stanzas.items() if any(_overlap(path, glob) for glob in globs)}
    if len(candidates := matching or set(stanzas.values())) > 1:
        raise NoVerdict(
            f"--logrotate: the stanzas for {', '.join(stanzas)} differ, and the logger's files"
            f" ({', '.join(globs)}) do not single one out. Give a file that has only its stanza"
        )
    return candidates.pop()


def _overlap(path: str, glob: str) -> bool:
    path, glob = posixpath.basename(path), posixpath.basename(glob)
    return fnmatchcase(path, glob) or fnmatchcase(glob.rstrip("*"), path)


# From text to sections.


def _lines(path: Path) -> Lines:
    """Without empty lines and comments."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise NoVerdict(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES or b"\0" in data:
        raise NoVerdict(f"{path} is no logrotate config: it is binary, or has over {MAX_FILE_BYTES:,} bytes")
    for number, line in enumerate(data.decode(errors="replace").split("\n"), 1):
        if (text := line.strip()) and not text.startswith("#"):
            yield f"{path}, line {number}", text


def _inherited_by(path: Path) -> dict[str, str]:
    """A file in logrotate.d is included by logrotate.conf, and gets the directives that come before that."""
    folder, directives = path.absolute().parent, dict[str, str]()
    main = folder.with_name("logrotate.conf") if folder.name == "logrotate.d" else None
    for place, line in _lines(main) if main and main.is_file() else ():
        if line.startswith("include") or not line[0].isalpha():
            break
        _apply(directives, place, line)
    return directives


def _sections(lines: Lines, directives: dict[str, str]) -> Iterator[_Section]:
    paths: list[str] = []
    for place, line in lines:
        if line[0].isalpha() and not paths and "{" not in line:
            _apply(directives, place, line)
            continue
        names, brace, rest = (part.strip() for part in line.partition("{"))
        paths += _words(place, names)
        if names.startswith("}") or (brace and not paths):
            raise NoVerdict(f"{place}: a stanza must begin with the path of a log")
        if brace:
            section, paths = _Section(place, paths, dict(directives)), []
            if rest != "}":
                if rest and not rest.startswith("#"):
                    _apply(section.directives, place, rest)
                _read_body(section, lines)
            yield section
    if paths:
        raise NoVerdict(f"{place}: no {{ follows {paths[0]!r:.80}")


def _read_body(section: _Section, lines: Lines) -> None:
    for place, line in lines:
        if line.startswith("}"):
            return
        if line not in _SCRIPTS:
            _apply(section.directives, place, line)
        elif any(text == "endscript" for _, text in lines):
            section.directives[line] = ""
        else:
            raise NoVerdict(f"{place}: {line} has no endscript")
    raise NoVerdict(f"{section.place}: the stanza has no closing }}")


def _words(place: str, text: str) -> list[str]:
    try:
        return shlex.split(text, comments=True)
    except ValueError as error:
        raise NoVerdict(f"{place}: {str(error).lower()}") from None


def _apply(directives: dict[str, str], place: str, line: str) -> None:
    match = _DIRECTIVE.fullmatch(line)
    name, arguments = (match[1], _words(place, match[2] or "")) if match else (line, [])
    if name in _SETTINGS and not arguments:
        raise NoVerdict(f"{place}: {name} needs a value")
    if name in (*_SWITCHES, *_SETTINGS, "notifempty", "hourly"):
        directives[name] = arguments[0] if arguments else ""
        directives.pop({"copytruncate": "renamecopy", "renamecopy": "copytruncate"}.get(name, ""), None)
    elif name == "ifempty":
        directives.pop("notifempty", None)
    elif name.removeprefix("no") in (*_SWITCHES, "olddir"):
        directives.pop(name.removeprefix("no"), None)
    elif name == "include":
        raise NoVerdict(f"{place}: include is not followed. Give the file that has the logger's stanza")
    elif name not in _WITHOUT_EFFECT:
        raise NoVerdict(f"{place}: {name!r:.80} is no directive of logrotate 3.21 that may stand here")


# From a section to a stanza.


def _stanza(section: _Section) -> Stanza:
    has = section.directives
    copies = "copy" in has or "copytruncate" in has
    stanza = Stanza(
        rotate=_number(section, "rotate", 0),
        start=_number(section, "start", 1),
        create="create" in has and not copies,
        copy="copy" in has and "copytruncate" not in has,
        copytruncate="copytruncate" in has,
        renamecopy="renamecopy" in has,
        compress="compress" in has,
        delaycompress="compress" in has and "delaycompress" in has,
        notifempty="notifempty" in has,
        extension=has.get("extension", ""),
        addextension=has.get("addextension", ""),
        script="postrotate" if "postrotate" in has else "lastaction" if "lastaction" in has else None,
    )
    if stanza.create and has["create"].isdecimal():  # otherwise it names only an owner
        stanza = replace(stanza, permissions=has["create"].zfill(3))
    if "olddir" in has:  # the real one is not ours to write to, so all that counts is where it lies
        stanza = replace(stanza, olddir="../old" if has["olddir"].startswith(("/", "~", "..")) else "old")
    if "dateext" in has:
        stanza = replace(
            stanza, dateformat=has.get("dateformat", "-%Y%m%d%H" if "hourly" in has else "-%Y%m%d")
        )
    if why := _why_unplayable(section, stanza):
        raise NoVerdict(f"{section.place}: this stanza cannot be played: {why}")
    return stanza


def _number(section: _Section, name: str, default: int) -> int:
    text = section.directives.get(name, str(default))
    if not re.fullmatch("-?[0-9]{1,9}", text):
        raise NoVerdict(f"{section.place}: {name} needs a whole number, not {text!r:.80}")
    return int(text)


def _why_unplayable(section: _Section, stanza: Stanza) -> str | None:
    if "shred" in section.directives:
        return "shred has another program overwrite the files, which is not modelled"
    program = section.directives.get("compresscmd", "gzip")
    if stanza.compress and posixpath.basename(program) not in _COMPRESSORS:
        return f"compresscmd {program!r:.80} is not a known compressor, and no program of a stanza is run"
    if stanza.copy and stanza.renamecopy:
        return "copy and renamecopy contradict each other"
    for key, value in stanza.as_json().items():
        step = Logrotate(stanza={key: value}).as_json()
        scenario = {
            "format": 1,
            "profile": "rotating",
            "config": {"maxBytes": 1000, "keep": 1},
            "steps": [step],
        }
        if not validator("scenario.json").is_valid(scenario):
            return f"{value!r:.80} is not a value that can be played as its {key}"
    if not stanza.olddir and (glob := next((path for path in section.paths if path.endswith("*")), None)):
        return f"{glob!r:.80} matches the rotated files too, so each run would rotate them again"
    return None
