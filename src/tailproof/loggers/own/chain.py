"""Makes the handlers of one route through a dictConfig, and logs through them.

The standard library's configurator makes each formatter, filter and handler, from the file handler outwards.
Only a queue's listener is connected here, as Python 3.12 would do it, so that 3.11 can run the same config.
"""

import atexit
import logging
import os
import queue
from logging.config import DictConfigurator
from logging.handlers import QueueHandler, QueueListener
from typing import Any

from tailproof.hosts.host import Json
from tailproof.loggers.host import ErrorReports
from tailproof.loggers.own.fence import Fence
from tailproof.loggers.own.route import Route, argument, handler_name


class BadConfig(Exception):
    """Not a ValueError, which would mean that the scenario's cap or keep is refused."""


class Configured:
    def __init__(
        self, config: Json, route: Route, fence: Fence, directory: str, max_bytes: int, keep: int
    ) -> None:
        if keep == 1:
            raise ValueError("without a backup, it never rolls over")
        fence.confine_to(directory)
        self._reports = ErrorReports.from_now()
        self._level = route.level
        handlers = {name: _only_into(config["handlers"][name], route.handlers) for name in route.handlers}
        file = route.handlers[-1]
        handlers[file] = _redirected(
            handlers[file], os.path.join(directory, route.file_name), max_bytes, keep
        )
        self._configurator: Any = DictConfigurator({**config, "handlers": handlers})
        self._made: set[tuple[str, str]] = set()
        self._handlers: list[logging.Handler] = []  # the outermost first
        self._logger = logging.Logger(route.logger)  # outside the hierarchy, where no other handler sees it
        try:
            for name in reversed(route.handlers):
                self._handlers.insert(0, self._make_handler(name))
            filters = route.logger_config.get("filters", ())
            self._make_filters(filters)
            self._configurator.add_filters(self._logger, filters)
        except ValueError as error:
            raise BadConfig(f"{error}: {error.__cause__}" if error.__cause__ else error) from None
        self._logger.addHandler(self._handlers[0])

    @staticmethod
    def maker(config: Json, name: str) -> Any:
        """The class or function that makes a handler."""
        handler = config["handlers"][name]
        return _resolved(handler.get("()") or handler["class"])

    @classmethod
    def load_classes(cls, config: Json, route: Route) -> None:
        """Imports the user's code ahead of any scenario, so that what it does on import is not judged."""
        for name in route.handlers:
            cls.maker(config, name)
            handler = config["handlers"][name]
            filters = [each for each in handler.get("filters", ()) if isinstance(each, str)]
            for section, names in ("formatters", [handler.get("formatter")]), ("filters", filters):
                for each in filter(None, names):
                    if each not in config.get(section, {}):
                        raise BadConfig(
                            f"the handler {name!r} names {each!r}, which is not among the {section}"
                        )
                    _resolved(config[section][each].get("()") or config[section][each].get("class"))

    def emit(self, event: str) -> None:
        self._logger.log(self._level, event)

    def flush(self) -> None:
        for handler in self._handlers:
            handler.flush()

    def close(self) -> None:
        for handler in self._handlers:
            handler.close()
            for listener in _listeners(handler):
                if _is_running(listener):
                    listener.stop()
                atexit.unregister(listener.stop)

    def errors(self) -> int:
        return self._reports.count

    def _make_handler(self, name: str) -> logging.Handler:
        config = self._configurator.config
        settings = config["handlers"][name]
        if settings.get("formatter"):
            self._make("formatters", settings["formatter"], self._configurator.configure_formatter)
        self._make_filters(settings.get("filters", ()))
        made_by = _resolved(settings.get("class")) if "()" not in settings else None
        if isinstance(made_by, type) and issubclass(made_by, QueueHandler) and not _takes_handlers(made_by):
            handler = self._make_queue_handler(made_by, settings)
        else:
            handler = self._configurator.configure_handler(settings)
        if isinstance(handler, QueueHandler) and not _listeners(handler):
            vars(handler)["listener"] = QueueListener(handler.queue, *self._handlers[:1])
        for listener in _listeners(handler):
            if not _is_running(listener):
                listener.start()
        config["handlers"][name] = handler
        return handler

    def _make_queue_handler(self, made_by: type[QueueHandler], settings: Any) -> logging.Handler:
        records = self._custom(settings.pop("queue", queue.Queue))
        records = records() if callable(records) else records
        make_listener = self._custom(settings.pop("listener", QueueListener))
        respect = settings.pop("respect_handler_level", False)
        for key in "class", "handlers":
            settings.pop(key, None)
        settings["()"] = lambda **arguments: made_by(records, **arguments)
        handler: logging.Handler = self._configurator.configure_handler(settings)
        vars(handler)["listener"] = make_listener(records, *self._handlers[:1], respect_handler_level=respect)
        return handler

    def _custom(self, value: Any) -> Any:
        return self._configurator.configure_custom(value) if isinstance(value, dict) else _resolved(value)

    def _make_filters(self, names: Any) -> None:
        for name in names:
            if isinstance(name, str):  # a dict in a module may hold the filter itself
                self._make("filters", name, self._configurator.configure_filter)

    def _make(self, section: str, name: str, configure: Any) -> None:
        if (section, name) not in self._made:
            self._made.add((section, name))
            entries = self._configurator.config[section]
            entries[name] = configure(entries[name])


def _resolved(value: Any) -> Any:
    return DictConfigurator({}).resolve(value.removeprefix("ext://")) if isinstance(value, str) else value


def _takes_handlers(made_by: type[QueueHandler]) -> bool:
    """A well-known kind of subclass is given its handlers, and makes its own queue and listener."""
    code = made_by.__init__.__code__
    return "handlers" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _only_into(handler: Json, kept: list[str]) -> Json:
    if "handlers" not in handler:
        return handler
    return {**handler, "handlers": [each for each in handler["handlers"] if handler_name(each) in kept]}


def _redirected(handler: Json, path: str, max_bytes: int, keep: int) -> Json:
    values = {"path": path, "cap": max_bytes, "backups": keep - 1}
    changed = {**handler, **{str(argument(handler, meaning)): value for meaning, value in values.items()}}
    changed.pop("lock_file_directory", None)  # concurrent-log-handler then locks beside the log
    return changed


def _listeners(handler: logging.Handler) -> list[QueueListener]:
    return [value for value in vars(handler).values() if isinstance(value, QueueListener)]


def _is_running(listener: QueueListener) -> bool:
    return vars(listener).get("_thread") is not None
