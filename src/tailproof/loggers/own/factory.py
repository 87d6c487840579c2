"""A user's function that makes a `logging.Handler`."""

from tailproof.hosts.classes import host_for_class
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import find
from tailproof.loggers.own.fence import Fence
from tailproof.loggers.runtimes.handlers import Handled
from tailproof.spec.errors import NoVerdict


def own(reference: str, fence: Fence) -> LoggerHost:
    """The keys in the factory's attribute `declares` replace those of the standard library's handler."""
    loaded = host_for_class("rotating", reference)
    declares = loaded.hello.get("declares", {})
    if not callable(loaded.factory) or not isinstance(declares, dict):
        raise NoVerdict(f"{reference} must be a function (dir, max_bytes, keep), and its `declares` a dict")
    declares = {**find("stdlib").declares, **declares}

    def make(directory: str, max_bytes: int, keep: int) -> Handled:
        fence.allow(directory)
        return Handled(loaded.factory, directory, max_bytes, keep)

    return LoggerHost(make, loaded.hello["name"], declares)
