"""A user's function that makes a `logging.Handler`."""

from functools import partial

from tailproof.hosts.classes import host_for_class
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import find
from tailproof.loggers.runtimes.handlers import Handled
from tailproof.spec.errors import NoVerdict


def own(reference: str) -> LoggerHost:
    """The keys in the factory's attribute `declares` replace those of the standard library's handler."""
    loaded = host_for_class("rotating", reference)
    declares = loaded.hello.get("declares", {})
    if not callable(loaded.factory) or not isinstance(declares, dict):
        raise NoVerdict(f"{reference} must be a function (dir, max_bytes, keep), and its `declares` a dict")
    declares = {**find("stdlib").declares, **declares}
    return LoggerHost(partial(Handled, loaded.factory), loaded.hello["name"], declares)
