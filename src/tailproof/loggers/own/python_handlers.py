"""Reads the arguments that a Python config gives a file handler, and points them at the scratch directory."""

import datetime
import glob
import inspect
import logging.handlers
import math
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from tailproof.hosts.host import Json
from tailproof.loggers.manifest import find
from tailproof.loggers.own.output import NUMBER, Files, Limit, Output, split
from tailproof.loggers.own.plan import Plan

Factory = Callable[..., Any]  # a handler's class, or a function that makes one

# The names of the arguments, in the standard library and in home-made factories.
PATH_KEYS = ("filename", "file", "path")
LIMIT_KEYS: dict[Limit, tuple[str, ...]] = {
    "cap": ("maxBytes", "max_bytes"),
    "backups": ("backupCount", "backup_count"),
}
LOCK_FOLDER_KEY = "lock_file_directory"  # of concurrent-log-handler

# A handler from one of these packages, or a subclass of one, is judged by that logger's declarations.
_LOGGER_OF_PACKAGE = {"concurrent_log_handler": "concurrent-log-handler", "tailproof": "tailproof"}
_UNITS = {"S": "second", "M": "minute", "H": "hour", "D": "day"}
_DAY_MS = 86_400_000


def parameters(factory: Factory) -> dict[str, inspect.Parameter]:
    """A subclass that takes `*args` or `**kwargs` passes them on to its base, whose parameters follow."""
    found: dict[str, inspect.Parameter] = {}
    for each in getattr(factory, "__mro__", [factory]):
        own = inspect.signature(each).parameters.values()
        named = [each for each in own if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        found |= {each.name: each for each in named if each.name not in found}
        if len(named) == len(own):
            break
    return found


class FileHandlerCall:
    """The call by which the library would make a file handler."""

    def __init__(self, name: str, factory: Factory, arguments: Json) -> None:
        self.name, self._factory, self._arguments = name, factory, arguments
        defaults = {key: each.default for key, each in parameters(factory).items()}
        self._settings = {
            key: value for key, value in defaults.items() if value is not inspect.Parameter.empty
        }
        self._settings |= arguments
        self._path_key = self._key_among(PATH_KEYS) or ""
        path = self._settings.get(self._path_key)
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError(f"its filename is {path!r}, which is not a path")
        self.path = os.fspath(path)

    def _key_among(self, keys: tuple[str, ...]) -> str | None:
        return next(
            (key for given in (self._arguments, self._settings) for key in keys if key in given), None
        )

    def _limits(self) -> dict[Limit, tuple[str, Any]]:
        """The key and the value of each limit that it takes."""
        keys = {limit: self._key_among(keys) for limit, keys in LIMIT_KEYS.items()}
        return {limit: (key, self._settings[key]) for limit, key in keys.items() if key}

    def output(self) -> Output:
        folder, name = split(self.path)
        packages = [base.__module__.partition(".")[0] for base in getattr(self._factory, "__mro__", ())]
        logger = next((each for package, each in _LOGGER_OF_PACKAGE.items() if package in packages), "stdlib")
        output = Output(
            self.name, _versions(packages), find(logger).declares, [Files(folder, glob.escape(name))]
        )
        for limit, (key, value) in self._limits().items():
            if (number := _number(value)) is None:
                output.unscalable = f"the {key} of {self.name} is {value!r}, which is not a number to scale"
            elif number > 0:
                output.limits[limit] = number
        period = _period(self._settings) if "when" in self._settings else {}
        output.declares |= period
        if "cap" not in output.limits:
            output.declares["cap"] = "none"
        if "backups" not in output.limits or ("cap" not in output.limits and not period):
            output.declares["retention"] = "none"
        if self._limits() and "cap" not in output.limits and not period and not output.unscalable:
            output.notes.append(f"{self.name} has no size above 0, so it never rotates.")
        if self._factory not in (logging.FileHandler, logging.handlers.WatchedFileHandler):
            name, stem = glob.escape(name), glob.escape(os.path.splitext(name)[0])
            output.files.append(Files(folder, f"{name}.{NUMBER}"))
            # Whatever a namer does, a backup has the log's stem and a number. A lock file has no number.
            likely = f"{stem}*{NUMBER}", f"{name}.*{NUMBER}", f"{stem}[._-]{NUMBER}"
            output.likely_files = [Files(folder, each) for each in likely]
        if self._factory is logging.handlers.RotatingFileHandler and len(output.limits) == 2:
            output.features.append("stdlib-handler")
        if self._factory is logging.handlers.TimedRotatingFileHandler:
            output.features.append("stdlib-timed-handler")
        return output

    def make(self, plan: Plan, directory: str, scenario: Mapping[Limit, int]) -> Any:
        """Make the real handler in the scratch directory, with its limits in proportion to the scenario's."""

        def moved(folder: str) -> str:
            folder = os.path.normpath(os.path.join(directory, plan.place_of(folder)))
            if folder != directory:
                os.makedirs(folder, exist_ok=True)
            return folder

        folder, name = split(self.path)
        changes = {self._path_key: type(self._settings[self._path_key])(os.path.join(moved(folder), name))}
        if locks := self._settings.get(LOCK_FOLDER_KEY):
            changes[LOCK_FOLDER_KEY] = moved(os.path.realpath(locks))
        for limit, (key, value) in self._limits().items():
            if share := plan.share(limit, _number(value) or 0):
                changes[key] = type(value)(max(1, int(share * scenario[limit])))  # so "5" stays text
        self._settings |= changes
        return self._factory(**self._arguments | changes)

    def hidden_setting(self, handler: Any) -> str | None:
        """A limit or a period that the handler has, but did not get as an argument, in words."""
        given = {LIMIT_KEYS[limit][0]: value for limit, (_, value) in self._limits().items()}
        for key in "maxBytes", "backupCount":
            actual = _number(getattr(handler, key, 0))
            if actual and _number(given.get(key, 0)) not in (actual, None):
                return f"{key}={actual}"
        when = getattr(handler, "when", None)
        return f"when={when!r}" if when and when != str(self._settings.get("when")).upper() else None


def _number(value: Any) -> int | None:
    """The whole number that the value is or spells. None, which is no limit, counts as 0."""
    if type(value) in (int, float) and math.isfinite(value):
        return math.ceil(float(value))
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,30}\s*", value):
        return int(value)
    return 0 if value is None else None


def _period(settings: Json) -> Json:
    """The declarations for the arguments of a TimedRotatingFileHandler. It rejects any that give none."""
    when, interval = str(settings["when"]).upper(), _number(settings.get("interval", 1)) or 1
    declares: Json = {"zone": "utc"} if settings.get("utc") else {}
    at = settings.get("atTime")
    at_ms = 1000 * (3600 * at.hour + 60 * at.minute + at.second) if isinstance(at, datetime.time) else None
    if when in _UNITS:
        unit, offset = _UNITS[when], None
    elif when == "MIDNIGHT":
        unit, offset = "day", at_ms or 0
    elif re.fullmatch("W[0-6]", when):  # without a time, it rotates when that day ends
        unit, offset = (
            "week",
            (int(when[1]) * _DAY_MS + (_DAY_MS if at_ms is None else at_ms)) % (7 * _DAY_MS),
        )
    else:
        return {}
    declares["period"] = f"{interval} {unit}s" if interval > 1 else unit
    if offset is None or interval > 1:
        return declares | {"periodFrom": "file"}
    return declares | ({"periodOffsetMs": offset} if offset else {})


def _versions(packages: list[str]) -> str:
    """Of Python, and of each installed package that the handler's class comes from."""
    versions = [f"Python {sys.version.split()[0]}"]
    for package in dict.fromkeys(packages):
        if package not in sys.stdlib_module_names:
            from importlib import metadata  # here, since it is slow to import and an adapter starts often

            versions += [f"{each.name} {each.version}" for each in metadata.distributions(name=package)][:1]
    return ", ".join(versions)
