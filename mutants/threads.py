"""Writers that are right for one caller, and wrong when several threads call them."""

from functools import partial

from tailproof.mutants import Patch, mutant

example, sink, mirror = partial(Patch, "example"), partial(Patch, "sink"), partial(Patch, "mirror")

END_OF_THE_CLASS = '            os.unlink(f"{self._path}.{number}")\n'
PRUNE = "        for number in numbers[: max(0, len(numbers) - self._keep + 1)]:  # rotating.keep\n"
RENAME = '        os.replace(self._path, f"{self._path}.{numbers[-1]}")\n'

# The example logger has no lock. This subclass gives it a right one, and each mutant then changes a method.
LOCKED = """

Unlocked = Logger


class Logger(Unlocked):
    def __init__(self, *arguments, **config):
        super().__init__(*arguments, **config)
        self._lock, self._pruning, self._aside = threading.RLock(), threading.Lock(), []

    def emit(self, record):
        with self._lock:
            super().emit(record)

    def close(self):
        with self._lock:
            super().close()

    @contextmanager
    def _unlocked(self):
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
"""


def locked(methods: str = "", last_line: str = END_OF_THE_CLASS) -> tuple[Patch, ...]:
    return (
        example("import suppress\n", "import contextmanager, suppress\nimport threading\n"),
        example(END_OF_THE_CLASS, last_line + LOCKED + methods),
    )


MUTANTS = [
    mutant(
        "rotating-writes-outside-its-lock",
        "threads.cap",
        "It looks at the size under the lock, and releases that for the write.",
        *locked(),
        example(
            "            data = data[os.write(fd, data) :]\n",
            "            with self._unlocked():\n                data = data[os.write(fd, data) :]\n",
        ),
    ),
    mutant(
        "rotating-closes-without-its-lock",
        "threads.no-loss",
        "Its close takes the descriptor from a thread that is about to write.",
        *locked("""
    close = Unlocked.close
"""),
    ),
    mutant(
        "rotating-ends-the-line-outside-its-lock",
        "threads.whole-lines",
        "It writes the record under the lock, and its newline afterwards.",
        *locked("""
    def _write(self, line):
        super()._write(line[:-1])
        with self._unlocked():
            os.write(self._fd, line[-1:])
"""),
        example('        newline = b"\\n" if torn else b""', '        newline = b""'),
        example("len(newline + line) > self._cap", "len(line) >= self._cap"),
    ),
    mutant(
        "rotating-puts-a-record-aside-while-locked",
        "threads.order",
        "A thread that finds the lock taken leaves its record for close to write.",
        *locked("""
    def emit(self, record):
        if not self._lock.acquire(blocking=False):
            return self._aside.append(record)
        super().emit(record)
        self._lock.release()

    def _rotate(self):
        aside, self._aside = self._aside, []
        super()._rotate()
        self._aside += aside

    def close(self):
        with self._lock:
            while self._aside:
                super().emit(self._aside.pop(0))
            super().close()
"""),
    ),
    mutant(
        "rotating-leaves-pruning-to-another-thread",
        "threads.keep",
        "It removes no old file while another thread is removing one, by an older listing.",
        example(PRUNE, "        if self._pruning.locked():\n            return\n" + PRUNE),
        *locked(last_line="            with self._pruning, self._unlocked():\n    " + END_OF_THE_CLASS),
    ),
    mutant(
        "rotating-renames-outside-its-lock",
        "threads.newest",
        "It chooses the backup's name under the lock, and releases that for the rename.",
        *locked(),
        example(RENAME, "        with self._unlocked():\n    " + RENAME),
    ),
    mutant(
        "rotating-flushes-without-its-lock",
        "threads.no-throw",
        "Its flush looks for the file, which a rotation in another thread has just renamed.",
        *locked("""
    def flush(self):
        if self._fd is not None:
            os.stat(self._path)
"""),
    ),
    mutant(
        "rotating-keeps-its-lock-after-an-error",
        "threads.no-hang",
        "A failed write leaves the lock held. It is reentrant, so only other threads notice.",
        *locked("""
    def _write(self, line):
        self._lock.acquire()
        super()._write(line)
        self._lock.release()
"""),
    ),
    mutant(
        "sink-has-no-lock",
        "threads.cap",
        "It locks neither itself nor the directory.",
        sink("holding(self._lock,", "holding(threading.RLock(),"),
        sink(
            "        descriptors.lock(self._directory)\n",
            "        os.makedirs(self._directory, exist_ok=True)\n",
        ),
    ),
    mutant(
        "mirror-flushes-only-its-callers-events",
        "threads.flush",
        "Its flush returns at once unless the same thread has emitted the latest event.",
        mirror("        self._closed = False\n", "        self._closed = self._emitter = False\n"),
        mirror(
            "        self._handed_in += 1\n",
            "        self._handed_in += 1\n        self._emitter = threading.get_ident()\n",
        ),
        mirror(
            "        in_turn(self._call, self._flush)\n",
            "        if self._emitter == threading.get_ident():\n"
            "            in_turn(self._call, self._flush)\n",
        ),
    ),
    mutant(
        "mirror-counts-drops-for-each-thread",
        "threads.counts",
        "It keeps the count of drops in thread-local storage.",
        mirror(
            "    def flush(self) -> None:\n",
            """    _drops = property(
        lambda self: getattr(vars(self).setdefault("_own", threading.local()), "drops", NO_DROPS),
        lambda self, drops: setattr(vars(self).setdefault("_own", threading.local()), "drops", drops),
    )

    def flush(self) -> None:
""",
        ),
    ),
]
