"""Serves one log of a `logback.xml` or a `log4j2.xml`, with the user's whole config at work.

1. Included files are put in place, and each appender that leads to no file is made silent.
2. In a *survey*, the library loads a copy whose file appenders print instead. That shows what it makes of
   each property, and which appenders get a record from each logger at each level.
3. Each path is moved into the scratch directory, and each limit is replaced by a property, which the adapter
   sets in proportion to the scenario's.
"""

import json
import os
import re
import subprocess
import zipfile
from copy import deepcopy
from typing import Any
from xml.etree.ElementTree import Element, tostring

from tailproof.hosts.host import Json
from tailproof.loggers.manifest import find
from tailproof.loggers.needs import users_class_path
from tailproof.loggers.own import LARGEST, log4j2_config, logback_config, read_file, xml_tree
from tailproof.loggers.own.jvm_appender import Appender
from tailproof.loggers.own.output import is_device
from tailproof.loggers.own.plan import Plan, Route, Survey
from tailproof.loggers.runtimes import jvm
from tailproof.spec.errors import NoVerdict

MOST_INCLUSIONS = 50
MOST_CHARACTERS = 100_000  # without comments; it is passed as one argument of a command
SURVEY_SECONDS = 60


def start(path: str, data: bytes, wanted: str | None) -> list[str]:
    try:
        return _Config(path, data).command(wanted)
    except NoVerdict as error:
        raise NoVerdict(f"cannot use {path}: {error}") from None


class _Config:
    def __init__(self, path: str, data: bytes) -> None:
        self._path, self._root = path, xml_tree.parse(data)
        self._folder = os.path.dirname(os.path.abspath(path))  # as in a build, it is on the class path
        is_log4j2 = xml_tree.find(self._root, "Appenders", "Loggers") is not None or any(
            each.get("href") for each in xml_tree.find_all(self._root, "include")
        )
        self._library: Any = log4j2_config if is_log4j2 else logback_config
        self._logger = find(self._library.LOGGER)
        self._include_files()
        self._library.normalise(self._root)

    def _include_files(self) -> None:
        for _ in range(MOST_INCLUSIONS):
            if not (found := self._library.inclusions(self._root, self._resolved)):
                return
            element, path, is_resource, is_optional = found[0]
            if data := self._resource(path) if is_resource else os.path.exists(path) and read_file(path):
                xml_tree.replace(self._root, element, self._library.included_parts(xml_tree.parse(data)))
            elif is_optional:
                xml_tree.replace(self._root, element, [])
            else:
                where = "beside it or in CLASSPATH" if is_resource else "from the current directory"
                raise NoVerdict(f"it includes {path}, which is not found {where}")
        raise NoVerdict(f"it includes more than {MOST_INCLUSIONS} files, or itself")

    def _resource(self, name: str) -> bytes | None:
        for place in self._folder, *users_class_path():
            if os.path.isfile(path := os.path.join(place, name)):
                return read_file(path)
            if zipfile.is_zipfile(place):
                with zipfile.ZipFile(place) as jar:
                    if name in jar.namelist():
                        return jar.open(name).read(LARGEST)
        return None

    def _resolved(self, text: str) -> str:
        """Before all files are included, so the survey is of the properties alone."""
        if "${" not in text:
            return text
        root = deepcopy(self._root)
        for each in list(root.iter()):
            xml_tree.remove(each, "include", "appender", "logger", "root")
        self._library.normalise(root)
        return self._survey(root, [text])[0][text]

    def _survey(self, root: Element, texts: list[str]) -> tuple[dict[str, str], dict[Route, list[int]]]:
        """What each text means, and the numbers of the appenders that each route leads to."""
        asked = list(texts)
        self._library.prepare_survey(root, asked)
        question = {"config": _as_text(root), "texts": asked, "levels": self._library.levels(root)}
        try:
            done = subprocess.run(
                jvm.java(self._logger, "Survey", [self._folder]),
                input=json.dumps(question).encode(),
                capture_output=True,
                timeout=SURVEY_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise NoVerdict(f"{self._logger.name} has not loaded it after {SURVEY_SECONDS} s") from None
        printed = done.stdout.decode(errors="replace")
        if not (found := re.search("(?m)^survey (.*)", printed)):
            cause = done.stderr.decode(errors="replace").strip().partition("\n\tat ")[0]
            raise NoVerdict(f"{self._logger.name} cannot load it: {cause:.1000}")
        answer = json.loads(found[1])
        if answer["errors"]:
            raise NoVerdict(f"{self._logger.name} says: {answer['errors'][0]:.1000}")
        routes = [Route(*each) for each in answer["routes"]]
        reached: dict[Route, list[int]] = {route: [] for route in routes}
        for appender, route in re.findall(r"(?m)^appender (\d+) got .*probe (\d+)\.", printed):
            reached[routes[int(route)]].append(int(appender))
        return dict(zip(texts, map(self._library.restored, answer["values"]), strict=True)), reached

    def _silence_all_but_files(self) -> list[str]:
        """Returns the names of the appenders that are left out."""
        library, names = self._library, []
        for each in library.appenders(self._root):
            if not library.writes_a_file(each) and not library.passes_records_on(each):
                makes_files = any(map(library.writes_a_file, each.iter()))
                library.silence(each)
                names.append(each.get("name", "") + " (it makes its appenders as it runs)" * makes_files)
        return names

    def _file_appenders(self, root: Element) -> list[Element]:
        return list(filter(self._library.writes_a_file, self._library.appenders(root)))

    def _read_appenders(self) -> tuple[list[Appender], Survey]:
        left_out, elements = self._silence_all_but_files(), self._file_appenders(self._root)
        texts = dict.fromkeys(text for each in elements for text in xml_tree.texts_in(each) if "${" in text)
        copy = deepcopy(self._root)
        for number, each in enumerate(self._file_appenders(copy)):
            self._library.print_instead(each, f"appender {number} got %m%n")
        values, reached = self._survey(copy, list(texts))
        library, declares = f"{self._logger.name} {jvm.version(self._logger)}", self._logger.declares
        appenders: dict[int, Appender] = {}
        for number, element in enumerate(elements):
            appender = Appender(element, library, declares, values)
            if is_device(appender.value(element, "file") or appender.value(element, "fileName")):
                self._library.silence(element)
                left_out.append(appender.output.name)
                continue
            self._library.read(appender, declares["cap"])
            if not appender.output.files:
                raise NoVerdict(f"the appender {appender.output.name} names no file")
            appenders[number] = appender
        names = {
            route: [appenders[number].output.name for number in numbers if number in appenders]
            for route, numbers in reached.items()
        }
        # Of two with one name, in the branches of a condition, the one that gets records counts.
        in_order = sorted(appenders, key=lambda number: any(number in each for each in reached.values()))
        outputs = {appenders[number].output.name: appenders[number].output for number in in_order}
        return list(appenders.values()), Survey(list(outputs.values()), names, left_out, [])

    def command(self, wanted: str | None) -> list[str]:
        appenders, survey = self._read_appenders()
        plan, named = Plan(survey, wanted), self._library.PROPERTY.format
        limits: list[Json] = []
        for appender in appenders:
            for place, folder, rest in appender.paths:
                below = os.path.normpath(os.path.join(named("tailproof.dir"), plan.place_of(folder)))
                place.set(f"{below}/{rest}" if rest else below)
            for each in appender.scaled:
                if share := plan.share(each.limit, each.value):
                    each.place.set(each.form.format(named(f"tailproof.limit.{len(limits)}")))
                    limits.append({"of": each.limit, "times": float(share / each.unit), "plus": each.offset})
        manifest = self._logger.manifest | {"limits": self._logger.limits | {"minKeep": plan.least_keep}}
        job = {"routes": plan.routes, "sideRoutes": plan.side_routes}
        setup = self._logger._replace(manifest=manifest).setup("", **plan.hello(self._path, "appender"))
        arguments = setup, _as_text(self._root), json.dumps(job | {"limits": limits})
        return [*jvm.java(self._logger, "Serve", [self._folder]), *arguments]


def _as_text(root: Element) -> str:
    """In ASCII, since Java reads its arguments in the locale's encoding."""
    text: str = tostring(root, encoding="us-ascii").decode()
    if len(text) > MOST_CHARACTERS:
        raise NoVerdict(
            f"with all that it includes and without comments, it has over {MOST_CHARACTERS:,} bytes"
        )
    return text
