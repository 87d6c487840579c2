"""Applies a dictConfig with the standard library's configurator.

The library gets the whole config, with three changes. A file handler is made by a function of the caller's,
from the arguments that the library has resolved. A handler that neither writes a file nor feeds one that does
becomes a NullHandler, so that it can reach no host. Formatters and filters that only those use are left out,
so that they need not be installed.
"""

import logging
import queue
import re
import sys
from collections.abc import Callable
from functools import partial
from logging.config import DictConfigurator
from logging.handlers import QueueHandler, QueueListener
from typing import Any

from tailproof.hosts.host import Json
from tailproof.loggers.own.python_handlers import LIMIT_KEYS, PATH_KEYS, FileHandlerCall, parameters
from tailproof.spec.errors import NoVerdict

MakeFileHandler = Callable[[FileHandlerCall], logging.Handler]


class DictConfig:
    def __init__(self, config: Any) -> None:
        handlers = config.get("handlers", {}) if isinstance(config, dict) else None
        if not isinstance(handlers, dict) or not all(isinstance(each, dict) for each in handlers.values()):
            raise NoVerdict("a dictConfig must be a mapping whose `handlers` maps each name to its settings")
        self._config, self._handlers = config, handlers
        self._files = [name for name, settings in handlers.items() if _names_a_file(settings)]
        self._kept = set(self._files)
        while feeders := {name for name in handlers.keys() - self._kept if self._feeds_a_file(name)}:
            self._kept |= feeders
        self.left_out = [str(name) for name in handlers if name not in self._kept]
        self.notes: list[str] = []
        self.declares: Json = config.get("tailproof", {}).get("declares", {})
        formatters = self._used("formatters").values()
        self.has_format_defaults = any(isinstance(each, dict) and "defaults" in each for each in formatters)

    def _feeds_a_file(self, name: str) -> bool:
        settings = self._handlers[name]
        if targets := [settings["target"]] if "target" in settings else settings.get("handlers"):
            return any(_handler_name(target) in self._kept for target in targets)
        # Only the standard library's own class, since a message broker's handler has a `queue` too.
        return (settings.get("()") or settings.get("class")) in (
            "logging.handlers.QueueHandler",
            QueueHandler,
        )

    def _used(self, section: str) -> Json:
        """The formatters or the filters that a logger, or a handler that is kept, may name."""
        users = [self._config.get("root"), self._config.get("loggers"), *map(self._handlers.get, self._kept)]
        mentions = repr(users)
        entries = (self._config.get(section) or {}).items()
        return {name: each for name, each in entries if re.search(rf"\b{re.escape(str(name))}\b", mentions)}

    def apply(self, make_file_handler: MakeFileHandler) -> None:
        def make(name: str, factory: Any, /, **arguments: Any) -> logging.Handler:
            return make_file_handler(FileHandlerCall(name, _resolved(factory), arguments))

        def make_queue_handler(factory: Any, /, **arguments: Any) -> logging.Handler:
            """As Python 3.12 does it. The listener gets its handlers below, once all have been made."""
            records = custom(arguments.pop("queue", queue.Queue))
            records = records() if callable(records) else records
            respect = arguments.pop("respect_handler_level", False)
            listener = custom(arguments.pop("listener", QueueListener))(
                records, respect_handler_level=respect
            )
            listeners.append((listener, arguments.pop("handlers", ())))
            handler: logging.Handler = factory(records, **arguments)
            vars(handler)["listener"] = listener
            return handler

        def custom(value: Any) -> Any:
            return configurator.configure_custom(value) if isinstance(value, dict) else _resolved(value)

        handlers: Json = {}
        listeners: list[tuple[QueueListener, Any]] = []
        for name, settings in self._handlers.items():
            key = "()" if "()" in settings else "class"
            others = {each: value for each, value in settings.items() if each != key}
            if name in self._files and key in settings:
                handlers[name] = {"()": partial(make, name, settings[key]), **others}
            elif name not in self._kept:
                handlers[name] = {"()": logging.NullHandler}
            elif sys.version_info < (3, 12) and _needs_a_listener(
                factory := _resolved(settings.get("class"))
            ):
                handlers[name] = {"()": partial(make_queue_handler, factory), **others}
            else:
                handlers[name] = settings
        used = {
            section: self._used(section) for section in ("formatters", "filters") if self._config.get(section)
        }
        configurator: Any = DictConfigurator({**self._config, **used, "handlers": handlers})
        configurator.configure()
        for listener, names in listeners:
            listener.handlers = tuple(configurator.config["handlers"][_handler_name(name)] for name in names)


def _names_a_file(settings: Json) -> bool:
    """`file` and `path` may mean something else, unless a limit stands beside them."""
    has_limit = any(key in settings for keys in LIMIT_KEYS.values() for key in keys)
    return any(key in settings for key in (PATH_KEYS if has_limit else ["filename"]))


def _needs_a_listener(factory: Any) -> bool:
    """A well-known kind of subclass is given its handlers, and makes its own queue and listener."""
    is_queue = isinstance(factory, type) and issubclass(factory, QueueHandler)
    return is_queue and "handlers" not in parameters(factory)


def _resolved(value: Any) -> Any:
    return DictConfigurator({}).resolve(value.removeprefix("ext://")) if isinstance(value, str) else value


def _handler_name(reference: Any) -> str:
    """A handler is named as `file`, `cfg://handlers.file` or `cfg://handlers[file]`."""
    found = re.fullmatch(r"cfg://handlers(?:\.(.+)|\[(.+)\])", str(reference))
    return (found[1] or found[2]) if found else str(reference)
