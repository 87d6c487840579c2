"""Applies an INI config with the standard library's `fileConfig`, with the changes that dict_config.py lists.

The arguments of a handler are Python expressions, so those of one that is left out are not even evaluated.
"""

import configparser
import io
import logging
import os
import pkgutil
from logging.config import fileConfig
from logging.handlers import MemoryHandler, QueueHandler
from typing import Any

from tailproof.hosts.host import Json
from tailproof.loggers.own.dict_config import MakeFileHandler
from tailproof.loggers.own.python_handlers import FileHandlerCall, parameters

# `fileConfig` evaluates a handler's class in the namespace of `logging`, so that is where ours are put.
CLASSES = "_tailproof_file_handlers"


class FileConfig:
    def __init__(self, path: str, text: str) -> None:
        here, file = os.path.dirname(os.path.abspath(path)), os.path.abspath(path)
        parser = configparser.ConfigParser(
            {"here": here.replace("%", "%%"), "__file__": file.replace("%", "%%")}
        )
        parser.read_file(io.StringIO(text, newline=None), path)  # any kind of line ending
        self._parser = parser
        self._files: dict[str, type[logging.Handler]] = {}
        self.left_out: list[str] = []
        self.notes: list[str] = []
        self.declares: Json = {}
        formatters = set()
        for name in _listed(parser.get("handlers", "keys")):
            section = f"handler_{name}"
            made_by = _class(parser.get(section, "class"))
            if made_by and issubclass(made_by, logging.FileHandler):
                self._supply_missing_values(section)
                self._files[name] = made_by
                parser[section]["class"] = f"{CLASSES}[{name!r}]".replace("%", "%%")
            elif not made_by or not issubclass(made_by, MemoryHandler | QueueHandler):
                self.left_out.append(
                    name if made_by else f"{name} ({parser[section]['class']} is not installed)"
                )
                parser[section] = {"class": "NullHandler", "args": "()", "kwargs": "{}", "formatter": ""}
            formatters.add(parser[section].get("formatter"))
        used = [name for name in _listed(parser.get("formatters", "keys")) if name in formatters]
        parser["formatters"]["keys"] = ",".join(used)
        self.has_format_defaults = any(parser.has_option(f"formatter_{name}", "defaults") for name in used)

    def _supply_missing_values(self, section: str) -> None:
        """An application passes `fileConfig` its `defaults`, which usually hold the log's folder or name."""
        try:
            for key in "args", "kwargs":
                self._parser[section].get(key)
        except configparser.InterpolationMissingOptionError as missing:
            name = missing.reference
            value = os.environ.get(name) or os.environ.get(name.upper()) or name
            self._parser[configparser.DEFAULTSECT][name] = value.replace("%", "%%")
            self.notes.append(f"%({name})s is taken to be {value!r}; an environment variable can set it.")
            self._supply_missing_values(section)

    def apply(self, make_file_handler: MakeFileHandler) -> None:
        def stand_in(name: str, factory: type[logging.Handler]) -> type:
            """`fileConfig` insists on a class."""

            def make(_: type, /, *values: Any, **keywords: Any) -> logging.Handler:
                keys = list(parameters(factory))
                if len(values) > len(keys):
                    raise TypeError(f"{factory.__name__} takes {len(keys)} arguments, and got {len(values)}")
                arguments = dict(**dict(zip(keys, values, strict=False)), **keywords)
                return make_file_handler(FileHandlerCall(name, factory, arguments))

            return type(factory.__name__, (), {"__new__": make})

        vars(logging)[CLASSES] = {name: stand_in(name, factory) for name, factory in self._files.items()}
        fileConfig(self._parser)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _class(name: str) -> type[Any] | None:
    for dotted in f"logging.{name}", name:
        try:
            found = pkgutil.resolve_name(dotted)
        except (ImportError, AttributeError, ValueError):
            continue
        return found if isinstance(found, type) else None
    return None
