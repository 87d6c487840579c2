"""Builds and starts the adapter for lumberjack, which is adapter.go."""

from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cache

PACKAGE = "src/gopkg.in/natefinch/lumberjack.v2"
DEBIAN_PACKAGE = "golang-gopkg-natefinch-lumberjack.v2-dev"


def start(logger: Logger) -> list[str]:
    source, library = logger.file("adapter.go"), logger.need(f"source:{PACKAGE}")

    def build(folder: Path) -> None:
        cache.compile_in(
            folder,
            [logger.need("program:go"), "build", "-o", "adapter", source],
            GO111MODULE="off",
            GOFLAGS="",
            GOPATH=library.removesuffix(PACKAGE),
            GOCACHE=str(folder.parent / "go"),
        )
        cache.note_version(folder, DEBIAN_PACKAGE, library)

    folder = cache.built(logger.name, [source], sorted(map(str, Path(library).glob("*.go"))), build)
    return [str(folder / "adapter"), logger.setup(cache.noted_version(folder))]
