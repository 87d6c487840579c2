"""Loads a Python service's logging config, and serves one of its logs."""

import json
import logging
import logging.config
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tailproof.hosts.classes import host_for_class
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.own.dict_config import DictConfig
from tailproof.loggers.own.factory import own
from tailproof.loggers.own.fence import Fence
from tailproof.loggers.own.file_config import FileConfig
from tailproof.loggers.own.plan import Plan
from tailproof.loggers.own.python_logging import BadConfig, Config, Instance, survey
from tailproof.spec.errors import NoVerdict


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
                host = _host(reference, DictConfig(named), handler, fence)
        elif callable(named):
            host = own(reference, fence)
        else:
            raise NoVerdict(f"{reference} must be a dictConfig, or a function (dir, max_bytes, keep)")
    host.hello["sparedPaths"] = fence.spared  # for the trial
    return host


def _parse(path: str, data: bytes) -> Config:
    match path.lower().rpartition(".")[2]:
        case "json":
            return DictConfig(json.loads(data))
        case "toml":
            return DictConfig(tomllib.loads(data.decode("utf-8-sig")))
        case "yaml" | "yml":
            import yaml

            return DictConfig(yaml.safe_load(data))
        case _:
            return FileConfig(path, data.decode("utf-8-sig"))


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    """A config runs the user's own code, so any error can come of it."""
    try:
        yield
    except (NoVerdict, BadConfig) as error:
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


def _host(source: str, config: Config, handler: str | None, fence: Fence) -> LoggerHost:
    plan = Plan(survey(config), handler)  # this imports the user's classes, ahead of any scenario

    def make(directory: str, max_bytes: int, keep: int, max_age_ms: int = 0) -> Instance:
        if keep < plan.least_keep:
            raise ValueError("a backupCount of 0 would mean something else")
        fence.confine_to(directory)
        return Instance(config, plan, directory, {"cap": max_bytes, "backups": keep - 1})

    hello = plan.hello(source, "handler")
    host = LoggerHost(make, hello.pop("name"), hello.pop("declares") | config.declares)
    host.hello["features"] += hello.pop("features")
    host.hello |= hello
    return host
