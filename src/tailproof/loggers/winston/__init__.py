"""winston's File transport."""

from tailproof.loggers.manifest import find
from tailproof.loggers.runtimes import node

start = node.command


def command() -> list[str]:
    return start(find("winston"))
