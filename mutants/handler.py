"""Logging handlers that are right on their own, and wrong beside another process."""

from functools import partial

from tailproof.mutants import Patch, mutant

following, lock, taking_turns, writing = (
    partial(Patch, f"handlers.{module}") for module in ("following", "lock", "taking_turns", "writing")
)

# Every record then goes through `_append_in_turn`, so that a fault needs to be put in only one place.
NO_QUICK_TURNS = lock('sys.platform == "linux"', "False")

LOCKS = "            file.may_rotate = lock.acquire()\n"
HAS_LOCKED = "            self._has_locked = True\n"
BEGINS_A_TURN = "    def _take_turn(self, action: Callable[[], None]) -> None:\n"
WRITES = "            self._write_directly(file, gap + line)\n"
MOVES_THE_FILES = "                self._move_files()  #"
UNLOCKS = "                self._call(fcntl.LOCK_UN)\n"
HAS_THE_LOCK = "            self._gave_up_on = None\n"
WITH_A_LOCK_FILE = lock(
    "fd = os.open(path, access | os.O_APPEND | os.O_NONBLOCK)",
    "self._log, self._path = path, os.path.dirname(path) + '/.lock'\n"
    "                fd = os.open(self._path, access | os.O_CREAT, 0o666)",
)
REMOVE_THE_LOCK_FILE = "                os.unlink(self._path)\n"

MUTANTS = [
    mutant(
        "rotating-reads-the-size-before-the-lock",
        "peers.cap",
        "It goes by the size that the file had just before it took the lock.",
        NO_QUICK_TURNS,
        following(LOCKS, "            early = os.fstat(file.fd).st_size\n" + LOCKS),
        following("file.size = status.st_size", "file.size = early"),
    ),
    mutant(
        "rotating-writes-after-the-unlock",
        "peers.cap",
        "It releases the lock just before it appends.",
        NO_QUICK_TURNS,
        writing(WRITES, "            self._log_lock.release()\n" + WRITES),
    ),
    mutant(
        "rotating-rotates-outside-the-lock",
        "peers.newest",
        "It releases the lock for a rotation, and takes it again for the write.",
        writing(MOVES_THE_FILES, "                self._log_lock.release()\n" + MOVES_THE_FILES),
    ),
    mutant(
        "rotating-locks-the-file-that-it-renames",
        "peers.cap",
        "It locks once in each turn, so a rotation takes the log away with the lock on it.",
        NO_QUICK_TURNS,
        following(LOCKS, "            file.may_rotate = self._has_locked or lock.acquire()\n" + HAS_LOCKED),
        taking_turns(BEGINS_A_TURN, BEGINS_A_TURN + "        self._has_locked = False\n"),
    ),
    mutant(
        "rotating-removes-its-lock-file-before-the-unlock",
        "peers.cap",
        "It removes its lock file after each record, so a waiter gets the lock on a file with no name.",
        WITH_A_LOCK_FILE,
        lock(UNLOCKS, "                with suppress(OSError): " + REMOVE_THE_LOCK_FILE + UNLOCKS),
    ),
    mutant(
        "rotating-removes-its-lock-file-after-the-unlock",
        "peers.cap",
        "It checks that the file which it has locked has a name, but removes it when another may hold it.",
        WITH_A_LOCK_FILE,
        lock(UNLOCKS, UNLOCKS + REMOVE_THE_LOCK_FILE),
        lock(
            HAS_THE_LOCK,
            """            if not os.fstat(self.fd).st_nlink:
                self.held = False
                self.open(self._log)
                return self.acquire()
"""
            + HAS_THE_LOCK,
        ),
    ),
]
