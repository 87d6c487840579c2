"""The names of the modules `handlers`, `loguru_sink` and `recipes`, from before a logger had a folder."""

from functools import partial

from tailproof.loggers.loguru import Sink
from tailproof.loggers.manifest import Adapter, find
from tailproof.loggers.own.factory import own
from tailproof.loggers.runtimes.handlers import Factory, Handled

__all__ = ["Factory", "Handled", "Sink", "own"]


def _start(name: str) -> Adapter:
    return find(name).start()


stdlib, STDLIB = partial(_start, "stdlib"), find("stdlib").declares
concurrent, CONCURRENT = partial(_start, "concurrent-log-handler"), find("concurrent-log-handler").declares
host, DECLARES = partial(_start, "loguru"), find("loguru").declares
rotatelogs, ROTATELOGS = partial(_start, "rotatelogs"), find("rotatelogs").declares
svlogd, SVLOGD = partial(_start, "svlogd"), find("svlogd").declares
