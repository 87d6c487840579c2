"""A rotating logger for several processes: `peer_logger.py LOCK [OPTION...]`.

It is correct with any of the locks, and with the options `gzip`, `numbered`, `keeps-open` and `thread`.
Each of the other options is a race.
"""

import fcntl
import gzip
import os
import queue
import socket
import struct
import sys
import tempfile
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

from tailproof.hosts.host import Host

LOCK, *OPTIONS = sys.argv[1:]
DECLARES = {
    "files": ["app.log*"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}


def poll(attempt, refusal):
    while True:
        with suppress(refusal):
            return attempt()
        time.sleep(0.002)


def key_of(directory):
    return f"peer-{zlib.crc32(bytes(directory))}"


@contextmanager
def opened(path, flags=os.O_RDWR | os.O_CREAT):
    fd = os.open(path, flags)
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def flock(directory):
    with opened(directory, os.O_RDONLY) as fd:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield


@contextmanager
def polled_flock(directory):
    with opened(Path(tempfile.gettempdir(), key_of(directory))) as fd:
        poll(lambda: fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB), BlockingIOError)
        yield


@contextmanager
def lockf(directory):
    with opened(directory / "lock") as fd:
        fcntl.lockf(fd, fcntl.LOCK_EX)
        yield
        fcntl.lockf(fd, fcntl.LOCK_UN)


@contextmanager
def ofd(directory):
    with opened(directory / "lock") as fd:
        fcntl.fcntl(fd, fcntl.F_OFD_SETLKW, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        yield


@contextmanager
def abstract_socket(directory):
    """No file call shows it. It only binds a name, and never connects."""
    with socket.socket(socket.AF_UNIX) as lock:
        poll(lambda: lock.bind("\0" + key_of(directory)), OSError)
        yield


@contextmanager
def pid_link(directory):
    path = directory / "lock"

    def attempt():
        with flock(directory), suppress(FileNotFoundError):  # so that two cannot both remove a stale one
            if not Path("/proc", os.readlink(path)).exists():
                path.unlink()
        os.symlink(str(os.getpid()), path)

    poll(attempt, FileExistsError)
    yield
    path.unlink()


@contextmanager
def excl(directory):
    """This one and the next are correct only until their holder is killed."""
    os.close(poll(lambda: os.open(directory / "lock", os.O_CREAT | os.O_EXCL), FileExistsError))
    yield
    (directory / "lock").unlink()


@contextmanager
def temp_mkdir(directory):
    path = Path(tempfile.gettempdir(), "app.lock")
    poll(path.mkdir, FileExistsError)
    yield
    path.rmdir()


@contextmanager
def renamed_file(directory):
    """Wrong: a rotation takes the locked file away."""
    with opened(directory / "app.log") as fd:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield


class Logger:
    def __init__(self, directory, max_bytes, keep):
        self.directory, self.cap, self.keep = Path(directory), max_bytes, keep
        self.path, self.fd, self.jobs = self.directory / "app.log", None, queue.Queue()
        if "thread" in OPTIONS:
            threading.Thread(target=self.work, daemon=True).start()

    def locked(self):
        return globals()[LOCK](self.directory)

    def emit(self, record):
        (self.jobs.put if "thread" in OPTIONS else self.write)(record.encode() + b"\n")

    def work(self):
        while line := self.jobs.get():
            self.write(line)
            self.jobs.task_done()

    def is_full(self, line):
        with suppress(FileNotFoundError):
            size = self.path.stat().st_size
            return size and size + len(line) > self.cap
        return False

    def write(self, line):
        early = "size-before-lock" in OPTIONS and self.is_full(line)
        if "rotation-outside-lock" in OPTIONS:
            while True:
                with self.locked():
                    if not self.is_full(line):
                        return self.append(line)
                self.rotate()
        with self.locked():
            if early if "size-before-lock" in OPTIONS else self.is_full(line):
                self.rotate()
            if "write-after-unlock" not in OPTIONS:
                return self.append(line)
        return self.append(line)

    def append(self, line):
        if self.fd is not None and not (self.path.exists() and self.path.samefile(f"/dev/fd/{self.fd}")):
            self.let_go()
        if self.fd is None:
            self.fd = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(self.fd, line)
        if "keeps-open" not in OPTIONS:
            self.let_go()

    def rotate(self):
        numbers = sorted(int(path.name.split(".")[2]) for path in self.directory.glob("app.log.*"))
        if "numbered" in OPTIONS:
            new = max(numbers, default=0) + 1
            doomed = [*numbers, new][: max(0, len(numbers) + 2 - self.keep)]
        else:
            for number in reversed(numbers):
                with suppress(FileNotFoundError):
                    self.backup(number).replace(self.backup(number + 1))
            new, doomed = 1, range(self.keep, max(numbers, default=0) + 2)
        if "gzip" in OPTIONS:
            (self.directory / "packing").write_bytes(gzip.compress(self.path.read_bytes()))
            (self.directory / "packing").replace(self.backup(new))
            self.path.unlink()
        else:
            with suppress(FileNotFoundError):
                self.path.replace(self.backup(new))
        for number in doomed:
            self.backup(number).unlink(missing_ok=True)

    def backup(self, number):
        return self.directory / (f"app.log.{number}" + ".gz" * ("gzip" in OPTIONS))

    def let_go(self):
        fd, self.fd = self.fd, None
        if fd is not None:
            os.close(fd)

    def flush(self):
        self.jobs.join()

    def close(self):
        self.flush()
        self.jobs.put(b"")
        self.let_go()

    def stats(self):
        return {"errors": 0}


Host(Logger, "peer logger", "rotating", ["peers"], DECLARES).serve()
