"""Finds a record's way through a dictConfig to its rotating file. Nothing is imported or made."""

import logging
import os
import re
from logging.handlers import QueueHandler
from typing import Any, NamedTuple

from tailproof.hosts.host import Json
from tailproof.spec.errors import NoVerdict

# The arguments of a handler that rotates by size, as the standard library and home-made factories spell them.
SPELLINGS = {
    "path": ("filename", "file", "path"),
    "cap": ("maxBytes", "max_bytes"),
    "backups": ("backupCount", "backup_count"),
}


class Route(NamedTuple):
    logger: str
    logger_config: Json
    handlers: list[str]  # from the one that the logger has to the one that writes the file
    level: int  # of a record that passes them all
    file_name: str


def argument(handler: Json, meaning: str) -> str | None:
    """The key under which the handler takes its path, its cap or its number of backups."""
    return next((key for key in SPELLINGS[meaning] if key in handler), None)


def route_of(config: Any, wanted: str | None) -> Route:
    """Of several rotating files, the one that gets the most records, unless one is wanted by name."""
    handlers = config.get("handlers") if isinstance(config, dict) else None
    if not isinstance(handlers, dict) or not all(isinstance(each, dict) for each in handlers.values()):
        raise NoVerdict("a dictConfig must be a mapping whose `handlers` maps each name to its settings")
    rotating = [name for name, handler in handlers.items() if _rotates(handler)]
    if not rotating:
        raise NoVerdict(
            "no handler rotates by size, which takes a filename, and a maxBytes and a backupCount above 0"
        )
    if wanted is not None and wanted not in rotating:
        raise NoVerdict(f"no handler {wanted!r} rotates by size. These do: {', '.join(rotating)}")
    routes = [_route_to(config, name) for name in ([wanted] if wanted else rotating)]
    return min(routes, key=lambda route: route.level)


def _rotates(handler: Json) -> bool:
    return all(handler.get(argument(handler, meaning) or "") for meaning in SPELLINGS)


def _route_to(config: Json, name: str) -> Route:
    handlers = config["handlers"]
    loggers = {"root": config.get("root") or {}, **(config.get("loggers") or {})}
    attached = {handler: logger for logger, each in loggers.items() for handler in each.get("handlers", ())}
    chain = [name]
    while feeder := _feeder(handlers, chain, attached):
        chain.insert(0, feeder)
    logger = attached.get(chain[0], "root")
    logger_config = loggers[logger] if chain[0] in attached else {}
    levels = [_level(each) for each in (logger_config, *(handlers[link] for link in chain))]
    path = os.fspath(handlers[name][argument(handlers[name], "path")])
    file_name = "app.log" if re.match("(ext|cfg)://", path) else os.path.basename(path)
    return Route(logger or "root", logger_config, chain, max(logging.INFO, *levels), file_name)


def _feeder(handlers: Json, chain: list[str], attached: dict[str, str]) -> str | None:
    """The handler that passes its records to the first of the chain."""
    others = [name for name in handlers if name not in chain]
    feeders = [name for name in others if chain[0] in map(handler_name, _targets(handlers[name]))]
    if not feeders and chain[0] not in attached:
        # Before Python 3.12 a config cannot name a queue's listener, so the service's code connects the two.
        feeders = [name for name in others if _is_bare_queue(handlers[name])]
    if not feeders or (chain[0] in attached and not any(name in attached for name in feeders)):
        return None
    return max(feeders, key=attached.__contains__)


def _is_bare_queue(handler: Json) -> bool:
    """The standard library's own class, since a message broker's handler has a `queue` too."""
    made_by = handler.get("class") or handler.get("()")
    return made_by in ("logging.handlers.QueueHandler", QueueHandler) and not _targets(handler)


def _targets(handler: Json) -> list[str]:
    return [handler["target"]] if "target" in handler else list(handler.get("handlers", ()))


def handler_name(reference: str) -> str:
    """A handler is named as `file`, `cfg://handlers.file` or `cfg://handlers[file]`."""
    found = re.fullmatch(r"cfg://handlers(?:\.(.+)|\[(.+)\])", reference)
    return (found[1] or found[2]) if found else reference


def _level(settings: Json) -> int:
    level = settings.get("level") or 0
    if isinstance(level, str):
        # A level of the service's own is known only once its code has run, and making the handler checks it.
        return logging.getLevelNamesMapping().get(level.removeprefix("ext://logging."), logging.CRITICAL)
    return int(level)
