"""Loads a Python service's logging config, and serves the part of it that writes a rotating file."""

import glob
import json
import logging
import logging.config
import logging.handlers
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from tailproof.hosts.classes import host_for_class
from tailproof.hosts.host import Json
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import find
from tailproof.loggers.own.chain import Configured
from tailproof.loggers.own.factory import own
from tailproof.loggers.own.fence import Fence
from tailproof.loggers.own.route import Route, route_of
from tailproof.spec.errors import NoVerdict

# A handler from one of these packages, or a subclass of one, is judged by that logger's declarations.
_LOGGER_OF_PACKAGE = {"concurrent_log_handler": "concurrent-log-handler", "tailproof": "tailproof"}


def from_file(path: str, data: bytes, handler: str | None) -> LoggerHost:
    sys.path += [os.getcwd(), os.path.dirname(os.path.abspath(path))]  # for the classes that it names
    fence = Fence()
    with _blaming(path), _imports_configure_nothing(), fence.importing():
        host = _host(path, _parse(path, data), handler, fence)
    host.hello["sparedPaths"] = fence.spared  # for the trial
    return host


def from_module(reference: str, handler: str | None) -> LoggerHost:
    """`MODULE:NAME` is a dictConfig, or a function that makes a handler."""
    fence = Fence()
    with _imports_configure_nothing(), fence.importing():
        named: object = host_for_class("rotating", reference).factory
        if isinstance(named, dict):
            with _blaming(reference):
                host = _host(reference, named, handler, fence)
        elif callable(named):
            host = own(reference, fence)
        else:
            raise NoVerdict(f"{reference} must be a dictConfig, or a function (dir, max_bytes, keep)")
    host.hello["sparedPaths"] = fence.spared  # for the trial
    return host


def _parse(path: str, data: bytes) -> object:
    match path.lower().rpartition(".")[2]:
        case "json":
            return json.loads(data)
        case "toml":
            return tomllib.loads(data.decode("utf-8-sig"))
        case "yaml" | "yml":
            import yaml

            return yaml.safe_load(data)
        case _:
            from tailproof.loggers.own.file_config import as_dict_config

            return as_dict_config(path, data.decode("utf-8-sig"))


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    """A config runs the user's own code, so any error can come of it."""
    try:
        yield
    except NoVerdict as error:
        raise NoVerdict(f"{source}: {error}") from None
    except Exception as error:
        raise NoVerdict(f"cannot use {source}: {type(error).__name__}: {error}") from None


@contextmanager
def _imports_configure_nothing() -> Iterator[None]:
    """Many a module applies its config as it is imported, which would make every handler."""
    with ExitStack() as undo:
        for module, name in (
            (logging.config, "dictConfig"),
            (logging.config, "fileConfig"),
            (logging, "basicConfig"),
        ):
            undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, lambda *_, **__: None)
        yield


def _host(source: str, config: Any, handler: str | None, fence: Fence) -> LoggerHost:
    route = route_of(config, handler)
    Configured.load_classes(config, route)
    declares = {**_declarations(config, route), **config.get("tailproof", {}).get("declares", {})}
    name = f"{os.path.basename(source)}, handler {route.handlers[-1]} (Python {sys.version.split()[0]})"
    host = LoggerHost(partial(Configured, config, route, fence), name, declares)
    host.hello["fromConfig"] = True  # for the trial
    if Configured.maker(config, route.handlers[-1]) is logging.handlers.RotatingFileHandler:
        host.hello["features"].append("stdlib-handler")
    return host


def _declarations(config: Json, route: Route) -> Json:
    made_by = Configured.maker(config, route.handlers[-1])
    packages = {base.__module__.partition(".")[0] for base in getattr(made_by, "__mro__", ())}
    logger = next((name for package, name in _LOGGER_OF_PACKAGE.items() if package in packages), "stdlib")
    # Whatever a namer does, a backup has the log's stem and a number. A lock file has no number.
    stem = glob.escape(os.path.splitext(route.file_name)[0])
    files = [glob.escape(route.file_name), f"{stem}*[0-9]*"]
    return {**find(logger).declares, "files": files}
