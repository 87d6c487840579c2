"""Writers that are right or wrong in ways that only the real kernel shows."""

import ctypes
import mmap
import os
import signal
import socket
import tempfile
import threading
from pathlib import Path

from tailproof.loggers import example
from tailproof.reference import sink


class AsksItsOffset(example.Logger):
    """Correct. It takes the file's size from the offset that its last append left."""

    declares = example.DECLARES

    def _write(self, line):
        fresh = self._fd is None
        size = os.lseek(self._open(), 0, os.SEEK_END if fresh else os.SEEK_CUR)
        if size and size + len(line) > self._cap:
            self._rotate()
        os.write(self._open(), line)


class Ticks(sink.Sink):
    """Correct, in a process with a timer signal."""

    def __init__(self, *arguments, **config):
        super().__init__(*arguments, **config)
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)


class ThroughASymlink(example.Logger):
    """Correct. It also has a socket and a FIFO of its own beside its logs, with names like theirs."""

    declares = example.DECLARES

    def __init__(self, directory, max_bytes, keep):
        self._home = tempfile.TemporaryDirectory()
        os.symlink(directory, way := f"{self._home.name}/way")
        os.chdir(way)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind("app.log.socket")
        os.mkfifo("app.log.fifo")
        super().__init__(way, max_bytes, keep)

    def flush(self):
        self._home.cleanup()


class WritesBehindOurBack(example.Logger):
    """It maps its file for reading, and then makes the map writable."""

    declares = example.DECLARES

    def emit(self, record):
        super().emit(record)
        libc = ctypes.CDLL(None)
        libc.mmap.restype = ctypes.c_void_p
        address = libc.mmap(None, 1, mmap.PROT_READ, mmap.MAP_SHARED, self._open(), ctypes.c_long(0))
        libc.mprotect(ctypes.c_void_p(address), 1, mmap.PROT_READ | mmap.PROT_WRITE)
        ctypes.memset(address, ord("?"), 1)


class NeverStops(example.Logger):
    declares = example.DECLARES

    def emit(self, record):
        fd = os.open(self._path + "-spill", os.O_WRONLY | os.O_CREAT)
        os.unlink(self._path + "-spill")
        while True:
            os.write(fd, bytes(2**20))


class KnowsItsOwnPid(example.Logger):
    """Correct. It stays away from a directory whose pid file names a process that lives."""

    declares = example.DECLARES

    def __init__(self, directory, max_bytes, keep):
        super().__init__(directory, max_bytes, keep)
        with open(f"{directory}/pid", "a+") as file:
            file.seek(0)
            self._taken = os.path.exists(f"/proc/{file.read() or 0}")
            file.truncate(0)
            file.write(str(os.getpid()))

    def emit(self, record):
        if not self._taken:
            super().emit(record)


class CountsItsCores(example.Logger):
    """Correct. Its stats have the number of cores that /proc shows for each of its threads."""

    declares = example.DECLARES

    def stats(self):
        return super().stats() | {"cores": [self._cores_of(each.native_id) for each in threading.enumerate()]}

    def _cores_of(self, tid):
        status = Path(f"/proc/self/task/{tid}/status").read_text()
        mask = status.partition("Cpus_allowed:")[2].split()[0]
        return int(mask.replace(",", ""), 16).bit_count()


class AsksForItsCores(CountsItsCores):
    def _cores_of(self, tid):
        return len(os.sched_getaffinity(tid))


class ChoosesItsCore(CountsItsCores):
    def emit(self, record):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        super().emit(record)


class StartsAThread(CountsItsCores):
    def emit(self, record):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        super().emit(record)
