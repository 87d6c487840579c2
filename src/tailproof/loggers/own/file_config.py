"""Turns a `logging.config.fileConfig` into the dictConfig that means the same."""

import configparser
import inspect
import logging
import os
import pkgutil
from logging.handlers import MemoryHandler, QueueHandler
from typing import Any

from tailproof.hosts.host import Json

# The arguments of a handler are Python expressions, so those of any other kind are not even evaluated.
KEPT = (logging.FileHandler, MemoryHandler, QueueHandler)


def as_dict_config(path: str, text: str) -> Json:
    parser = configparser.ConfigParser({"here": os.path.dirname(os.path.abspath(path)).replace("%", "%%")})
    parser.read_string(text, path)

    def sections(kind: str) -> dict[str, configparser.SectionProxy]:
        return {name: parser[f"{kind}_{name}"] for name in _listed(parser.get(f"{kind}s", "keys"))}

    return {
        "formatters": {name: _formatter(section) for name, section in sections("formatter").items()},
        "handlers": {name: _handler(section) for name, section in sections("handler").items()},
        "loggers": {
            section.get("qualname", name): {
                "level": section.get("level"),
                "handlers": _listed(section.get("handlers", "")),
            }
            for name, section in sections("logger").items()
        },
    }


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _formatter(section: configparser.SectionProxy) -> Json:
    keys = ("format", "datefmt", "style", "class")
    formatter = {key: value for key in keys if (value := section.get(key, raw=True))}
    if "defaults" in section:
        formatter["defaults"] = _evaluated(section.get("defaults", "{}", raw=True))
    return formatter


def _handler(section: configparser.SectionProxy) -> Json:
    made_by = _class(section["class"])
    if not isinstance(made_by, type) or not issubclass(made_by, KEPT):
        return {}
    given = _evaluated(section.get("args", "()"))
    arguments = dict(zip(_parameters(made_by), given, strict=False)) | _evaluated(section.get("kwargs", "{}"))
    settings = {key: section[key] for key in ("level", "formatter", "target") if section.get(key)}
    if "target" in settings:  # only under `class` does a dictConfig look up the target
        return {"class": f"{made_by.__module__}.{made_by.__qualname__}", **arguments, **settings}
    return {"()": made_by, **arguments, **settings}


def _class(name: str) -> object:
    """None if it is not installed, which matters only for the handler that is checked."""
    for dotted in f"logging.{name}", name:
        try:
            return pkgutil.resolve_name(dotted)
        except (ImportError, AttributeError):
            continue
    return None


def _parameters(made_by: type[Any]) -> list[str]:
    """A subclass that takes `*args` passes them on to its base."""
    for base in made_by.__mro__:
        signature = inspect.getfullargspec(vars(base).get("__init__", made_by.__init__))
        if signature.args[1:]:
            return signature.args[1:]
    return []


def _evaluated(expression: str) -> Any:
    return eval(expression, dict(vars(logging)))  # as fileConfig does
