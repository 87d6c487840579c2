"""Builds a logger's `adapter.cpp` around the protocol loop serve.hpp, and starts it."""

import os
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cache

LOOP = os.path.join(os.path.dirname(__file__), "serve.hpp")


def command(logger: Logger, package: str, flags: list[str], version: str = "") -> list[str]:
    """The first header that the manifest needs is the logger's. Its Debian `package` tells the version."""
    source, headers = logger.file("adapter.cpp"), logger.needed("header")

    def build(folder: Path) -> None:
        compiler = [logger.need("program:c++"), "-std=c++17", "-pthread", "-I", os.path.dirname(LOOP)]
        cache.compile_in(folder, [*compiler, source, "-o", "adapter", *flags, "-ljsoncpp"])
        cache.note_version(folder, package, headers[0])

    folder = cache.built(logger.name, [source, LOOP, logger.file("__init__.py")], headers, build)
    return [str(folder / "adapter"), logger.setup(version or cache.noted_version(folder))]
