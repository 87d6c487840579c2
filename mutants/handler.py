"""Logging handlers that are right on their own, and wrong beside another process."""

from functools import partial

from tailproof.mutants import Patch, mutant

handlers = partial(Patch, "handlers")

HANDLER_BEGINS = "        self._busy = True\n"
HANDLER_APPENDS = "                self._append(line)\n            finally:"
HANDLER_ENDS = "        self._busy = False\n"
HANDLER_UNLOCKS = "fcntl.flock(self._lock_fd, fcntl.LOCK_UN)\n"
REMOVE_THE_LOCK_FILE = "with suppress(OSError): os.unlink(self._lock_path)\n"
HANDLER_WRITES = "            self._end = None\n"
HANDLER_ROTATES = "            self._rotate()\n            self._append(line)\n"

MUTANTS = [
    mutant(
        "rotating-reads-the-size-before-the-lock",
        "peers.cap",
        "It goes by the size that the file had just before it took the lock.",
        handlers(HANDLER_BEGINS, HANDLER_BEGINS + "        self._size = self._follow_path()[1]\n"),
        handlers("plan_write(start, len", "plan_write(min(start, self._size + len(data) - len(line)), len"),
    ),
    mutant(
        "rotating-writes-after-the-unlock",
        "peers.cap",
        "It releases the lock just before it appends.",
        handlers(HANDLER_WRITES, f"{HANDLER_WRITES}            {HANDLER_UNLOCKS}"),
    ),
    mutant(
        "rotating-rotates-outside-the-lock",
        "peers.no-loss",
        "It releases the lock for a rotation, and takes it again for the write.",
        handlers(
            HANDLER_ROTATES,
            """            self._end_turn()
            self._rotate()
            self._begin_turn()
            self._append(line)
""",
        ),
    ),
    mutant(
        "rotating-locks-the-file-that-it-renames",
        "peers.cap",
        "For each record it locks the log itself, which a rotation takes away with the lock on it.",
        handlers('os.path.join(self._directory, f".{name}.lock")', "self.baseFilename"),
        handlers(HANDLER_ENDS, HANDLER_ENDS + "        self._close_lock()\n"),
    ),
    mutant(
        "rotating-removes-its-lock-file-before-the-unlock",
        "peers.cap",
        "It removes its lock file after each record, so a waiter gets the lock on a file with no name.",
        handlers(HANDLER_UNLOCKS, REMOVE_THE_LOCK_FILE + "                self._close_lock()\n"),
    ),
    mutant(
        "rotating-removes-its-lock-file-after-the-unlock",
        "peers.cap",
        "It checks that the file which it has locked has a name, but removes it when another may hold it.",
        handlers(HANDLER_UNLOCKS, "self._close_lock()\n                " + REMOVE_THE_LOCK_FILE),
        handlers(
            HANDLER_APPENDS,
            """                while not os.fstat(self._lock_fd).st_nlink:
                    self._renew_lock()
                    _wait_for_lock(self._lock_fd)
"""
            + HANDLER_APPENDS,
        ),
    ),
]
