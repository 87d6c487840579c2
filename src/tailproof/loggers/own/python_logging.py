"""Runs a Python config as an application would: it applies the config, logs through its loggers, and ends.

`logging` has one configuration for each process, so only one `Application` is open at a time.
"""

import atexit
import itertools
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from logging.handlers import QueueHandler, QueueListener

from tailproof.loggers.host import ErrorReports
from tailproof.loggers.own.dict_config import DictConfig, MakeFileHandler
from tailproof.loggers.own.file_config import FileConfig
from tailproof.loggers.own.output import Limit, is_device
from tailproof.loggers.own.plan import Plan, Route, Survey
from tailproof.loggers.own.python_handlers import FileHandlerCall
from tailproof.spec.errors import NoVerdict

Config = DictConfig | FileConfig

USUAL_LEVELS = ("INFO", "WARNING", "ERROR", "CRITICAL", "DEBUG")


class BadConfig(Exception):
    """Not a ValueError, which would mean that the scenario's cap or keep is refused."""


class Application:
    def __init__(self, config: Config, make_file_handler: MakeFileHandler) -> None:
        def make(call: FileHandlerCall) -> logging.Handler:
            if is_device(call.path):
                return logging.NullHandler()
            self._files.append(make_file_handler(call))
            return self._files[-1]

        self._files: list[logging.Handler] = []
        self._feeders: list[logging.Handler] = []  # the outermost first
        for logger in _loggers():  # neither an import nor the last instance may leave anything behind
            logger.handlers, logger.filters = [], []
        try:
            config.apply(make)
        except Exception as error:
            with suppress(Exception):
                self.close()
            raise BadConfig(_with_causes(error)) from None
        made = filter(None, (reference() for reference in reversed(vars(logging)["_handlerList"])))
        self._feeders = [each for each in made if each.name and each not in self._files]
        self._start_listeners()

    def _start_listeners(self) -> None:
        """Before Python 3.12 a config cannot say where a queue leads, so the application connects it."""
        fed = [each for logger in _loggers() for each in logger.handlers]
        fed += [vars(feeder)["target"] for feeder in self._feeders if "target" in vars(feeder)]
        fed += [
            each for feeder in self._feeders for listener in _listeners(feeder) for each in listener.handlers
        ]
        for feeder in self._feeders:
            if isinstance(feeder, QueueHandler) and not any(each.handlers for each in _listeners(feeder)):
                loose = [each for each in self._files if each not in fed]
                vars(feeder)["listener"] = QueueListener(feeder.queue, *loose, respect_handler_level=True)
            for listener in _listeners(feeder):
                if not _is_running(listener):
                    listener.start()

    def flush(self) -> None:
        for handler in *self._feeders, *self._files:
            handler.flush()

    def close(self) -> None:
        with ExitStack() as closing:  # in reverse order, and all of them even if one raises
            for handler in reversed([*self._feeders, *self._files]):
                for listener in _listeners(handler):
                    closing.callback(_stop, listener)
                closing.callback(handler.close)


class Instance(Application):
    """The config with its real file handlers, in the scratch directory."""

    def __init__(self, config: Config, plan: Plan, directory: str, scenario: dict[Limit, int]) -> None:
        def make(call: FileHandlerCall) -> logging.Handler:
            made.append((call, call.make(plan, directory, scenario)))
            return made[-1][1]

        made: list[tuple[FileHandlerCall, logging.Handler]] = []
        self._reports = ErrorReports.from_now()
        super().__init__(config, make)
        judged = {output.name for output in plan.log}
        for call, handler in made:
            if call.name in judged and not config.declares and (setting := call.hidden_setting(handler)):
                self.close()
                raise BadConfig(
                    f"the handler {call.name} gives itself {setting}, so the checker cannot scale or declare"
                    " that. Pass it as an argument in the config"
                )
        self._routes, self._side_routes = itertools.cycle(plan.routes), plan.side_routes

    def emit(self, event: str) -> None:
        for route in next(self._routes), *self._side_routes:
            _log(route, event)

    def errors(self) -> int:
        return self._reports.count


class _StandIn(logging.Handler):
    """Takes the place of a file handler, and notes the records that pass its level and its filters."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


def survey(config: Config) -> Survey:
    """Log one record through each logger at each level, and see which file handlers get it."""
    calls: list[tuple[FileHandlerCall, _StandIn]] = []

    def make(call: FileHandlerCall) -> logging.Handler:
        calls.append((call, _StandIn()))
        return calls[-1][1]

    application = Application(config, make)
    levels = dict.fromkeys(
        [*USUAL_LEVELS, *map(logging.getLevelName, logging.getLevelNamesMapping().values())]
    )
    loggers = ["" if logger is logging.root else logger.name for logger in _loggers() if logger.handlers]
    probes = {
        f"probe {number}.": Route(logger, level)
        for number, (level, logger) in enumerate(itertools.product(levels, loggers))
        if level != "NOTSET"
    }
    for text, route in probes.items():
        _log(route, text)
    application.close()
    reached: dict[Route, list[str]] = {route: [] for route in probes.values()}
    notes = list(config.notes)
    defaults_are_ignored = config.has_format_defaults and sys.version_info < (3, 12)
    if defaults_are_ignored:
        notes.append("Python 3.11 ignores the `defaults` of a formatter.")
    for call, stand_in in calls:
        for record in stand_in.records:
            for text in filter(record.getMessage().__contains__, probes):
                reached[probes[text]].append(call.name)
        if stand_in.records and not defaults_are_ignored:
            _require_its_fields(call.name, stand_in)
    return Survey([call.output() for call, _ in calls], reached, config.left_out, notes)


def _require_its_fields(name: str, stand_in: _StandIn) -> None:
    """The application may pass a field with each of its records, so a lack of one proves no loss."""
    try:
        stand_in.format(stand_in.records[0])
    except Exception as error:
        raise NoVerdict(
            f"the handler {name} cannot format a plain record: {type(error).__name__}: {error}."
            " If the application passes that field, give it a default in a filter"
        ) from None


def _log(route: Route, text: str) -> None:
    logging.getLogger(route.logger).log(logging.getLevelName(route.level), text)


def _loggers() -> Iterator[logging.Logger]:
    yield logging.root
    yield from (each for each in logging.root.manager.loggerDict.values() if isinstance(each, logging.Logger))


def _with_causes(error: BaseException) -> str:
    text = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
    return f"{text}: {_with_causes(error.__cause__)}" if error.__cause__ else text


def _listeners(handler: logging.Handler) -> list[QueueListener]:
    return [value for value in vars(handler).values() if isinstance(value, QueueListener)]


def _is_running(listener: QueueListener) -> bool:
    return vars(listener).get("_thread") is not None


def _stop(listener: QueueListener) -> None:
    if _is_running(listener):
        listener.stop()
    atexit.unregister(listener.stop)
