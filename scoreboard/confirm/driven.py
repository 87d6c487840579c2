"""Drives a small program that hands each line of its stdin to a real logger, and answers with a line.

A line holds a burst of records, with spaces between them. Faults are the kernel's own, by resource limits.
"""

import resource
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from evidence import CAP, KEEP, RECORD_BYTES, conclude, largest, records, scratch, stored


class Program:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def burst(self, records: list[str]) -> bool:
        """Whether the program lived to answer."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(" ".join(records).encode() + b"\n")
        return bool(self.process.stdout.readline())

    def paced(self, records: list[str], pause: float = 0.0) -> None:
        for record in records:
            self.burst([record])
            time.sleep(pause)

    @contextmanager
    def _limited(self, kind: int, value: int) -> Iterator[None]:
        usual = resource.prlimit(self.process.pid, kind)
        resource.prlimit(self.process.pid, kind, (value, usual[1]))
        yield
        with suppress(ProcessLookupError):
            resource.prlimit(self.process.pid, kind, usual)

    @contextmanager
    def disk_full_at(self, size: int) -> Iterator[None]:
        """A write beyond this offset fails."""
        with self._limited(resource.RLIMIT_FSIZE, size):
            yield

    @contextmanager
    def out_of_descriptors(self) -> Iterator[None]:
        """Every open fails, with EMFILE."""
        with self._limited(resource.RLIMIT_NOFILE, 3):
            yield

    def close(self) -> str:
        """Let the program close its logger and end. Returns what it wrote to stderr."""
        return self.process.communicate(timeout=60)[1].decode(errors="replace")


@contextmanager
def running(command: Sequence[object]) -> Iterator[Program]:
    words, pipe = list(map(str, command)), subprocess.PIPE
    # Python ignores SIGXFSZ. The program inherits that, so a write past the limit fails and does not kill it.
    with subprocess.Popen(words, 0, stdin=pipe, stdout=pipe, stderr=pipe, restore_signals=False) as process:
        try:
            program = Program(process)
            if not program.burst([]):
                raise RuntimeError(f"{words[0]} did not start: {program.close()}")
            yield program
        finally:
            process.kill()


def source(name: str) -> Path:
    return Path(__file__).with_name("programs") / name


@contextmanager
def compiled(name: str, flags: list[str]) -> Iterator[Path]:
    with scratch() as folder:
        subprocess.run(["c++", "-std=c++17", source(name), "-o", folder / "program", *flags], check=True)
        yield folder / "program"


def node(package: str, directory: Path, keep: int = KEEP) -> list[object]:
    """The package is found by NODE_PATH."""
    return ["node", source("streams.cjs"), package, directory, CAP, keep - 1]


def jul(directory: Path) -> list[object]:
    return ["java", source("Jul.java"), directory, CAP, KEEP]


def logback(directory: Path, config_name: str = "logback.xml") -> list[object]:
    jars = ":".join(
        f"/usr/share/java/{name}.jar" for name in ("logback-classic", "logback-core", "slf4j-api")
    )
    settings = [f"-Ddir={directory}", f"-Dcap={CAP}", f"-Dbackups={KEEP - 1}"]
    config = f"-Dlogback.configurationFile={source(config_name)}"
    return ["java", "-cp", jars, config, *settings, source("Logback.java")]


def log4j2(directory: Path, program: str = "Log4j2.java", config_name: str = "log4j2.xml") -> list[str]:
    jars = ":".join(f"/usr/share/java/log4j-{name}.jar" for name in ("api", "core"))
    settings = [f"-Ddir={directory}", f"-Dcap={CAP}", f"-Dlog4j.configurationFile={source(config_name)}"]
    return ["java", "-cp", jars, *settings, str(source(program))]


def overfill(command: Callable[[Path], list[object]]) -> NoReturn:
    """Concludes on whether one burst takes a file past the cap by more than a record."""
    with scratch() as directory, running(command(directory)) as logger:
        logger.burst(records(1, 200))
        logger.close()
        size = largest(directory)
    conclude(
        size > CAP + RECORD_BYTES, f"200 records at once made a file of {size:,} bytes; the limit is {CAP:,}"
    )


def repeat_after_a_short_write(logger: Program, directory: Path) -> NoReturn:
    """Concludes on whether a record whose write was cut short is later written whole, after its own start."""
    with logger.disk_full_at(RECORD_BYTES - 1):  # room for all but the newline
        logger.burst(records(1, 1))
    logger.close()
    copies = stored(directory).count(1)
    conclude(
        copies > 1, f"the disk had no room for a record's newline, and the file has {copies} copies of it"
    )
