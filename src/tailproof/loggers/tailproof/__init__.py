"""tailproof's own RotatingFileHandler."""

import sys
from functools import partial

from tailproof.hosts.handler import HandlerLog
from tailproof.hosts.host import Host
from tailproof.loggers.manifest import Logger
from tailproof.reference.handlers import RotatingFileHandler


def start(logger: Logger) -> Host:
    make = partial(RotatingFileHandler, compress="gzip" in logger.variants, sync="sync" in logger.variants)
    title = logger.title(f"(Python {sys.version.split()[0]})")
    return Host(partial(HandlerLog, make), title, "rotating", logger.features, logger.declares)
