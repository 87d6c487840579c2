"""Rotating loggers that are sound until someone else changes their files."""

from functools import partial

from tailproof.mutants import Patch, mutant
from tailproof.mutants.rotating_designs import ONE_FILE

example = partial(Patch, "example")

FOLLOW = "        if self._fd is not None and self._is_displaced(self._fd):  # outside.recovers\n"
MISSING = "        except FileNotFoundError:\n            return True\n"
START = "        self._errors = 0\n"
STATS = "    def stats(self)"
LISTED = "        numbers = sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())\n"
PRUNE = '            os.unlink(f"{self._path}.{number}")\n'
REMEMBER = [
    example(START, START + "        self._numbers = None\n"),
    example(LISTED, LISTED + "        numbers = self._numbers = self._numbers or numbers\n"),
]
OPENED = "os.O_APPEND | os.O_CREAT, 0o644)\n"
WRITTEN = "            data = data[os.write(fd, data) :]\n"


def told(*body: str) -> tuple[Patch, ...]:
    """It never looks at its path, and has a `reopen` with these lines."""
    method = "    def reopen(self):\n" + "".join(f"        {line}\n" for line in body)
    return example(FOLLOW, "        if False:\n"), example(STATS, f"{method}\n{STATS}")


MUTANTS = [
    mutant(
        "rotating-lacks-o-append",
        "outside.whole-lines",
        "It seeks to the end once, as it opens the file, and not at each write.",
        example(
            "os.O_APPEND | os.O_CREAT, 0o644)\n",
            "os.O_CREAT, 0o644)\n            os.lseek(self._fd, 0, os.SEEK_END)\n",
        ),
    ),
    mutant(
        "rotating-keeps-its-descriptor",
        "outside.recovers",
        "It writes on to a file that has been removed or moved.",
        example(FOLLOW, "        if False:\n"),
    ),
    mutant(
        "rotating-trusts-any-file-of-its-name",
        "outside.recovers",
        "It asks only whether its path exists, and so misses that the file is a new one.",
        example("os.stat(self._path).st_ino != os.fstat(fd).st_ino", "not os.stat(self._path)"),
    ),
    mutant(
        "rotating-reopen-only-flushes",
        "outside.recovers",
        "It offers `reopen`, which keeps the old descriptor.",
        *told("pass"),
    ),
    mutant(
        "rotating-notes-the-inode-after-writing",
        "outside.recovers",
        "It takes the inode from its path after a write, and misses a rotation just before that.",
        example(START, START + "        self._inode = None\n"),
        example("os.fstat(fd).st_ino", "self._inode"),
        example(WRITTEN, WRITTEN + "        self._inode = os.stat(self._path).st_ino\n"),
    ),
    mutant(
        "rotating-heeds-every-other-signal",
        "outside.recovers",
        "Its `reopen` flips a flag where it should set it.",
        example(START, START + "        self._is_due = False\n"),
        *told("self._is_due = not self._is_due", "if self._is_due:", "    self.close()"),
    ),
    mutant(
        "rotating-leaks-at-each-reopen",
        "outside.no-leak",
        "It forgets the old descriptor at `reopen`, and closes them all only at the end.",
        example(START, START + "        self._old = []\n"),
        *told("self._old += [self._fd] * (self._fd is not None)", "self._fd = None"),
        example(
            "        fd, self._fd = self._fd, None\n",
            "        while self._old:\n            os.close(self._old.pop())\n"
            "        fd, self._fd = self._fd, None\n",
        ),
        *ONE_FILE,
    ),
    mutant(
        "rotating-reopen-truncates",
        "outside.no-loss",
        "Its `reopen` expects a new file and empties it, so a second signal destroys records.",
        *told(
            "self.close()",
            "with suppress(OSError):",
            "    self._fd = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC, 0o644)",
        ),
    ),
    mutant(
        "rotating-drops-the-record-that-finds-a-new-file",
        "outside.no-loss",
        "On seeing that its file was moved, it closes it and returns without the record in hand.",
        example(
            "        fd = self._open()\n",
            "        if self._fd is not None and self._is_displaced(self._fd):\n"
            "            return self.close()\n        fd = self._open()\n",
        ),
    ),
    mutant(
        "rotating-repeats-its-last-record-at-reopen",
        "outside.whole-lines",
        "Its `reopen` writes out a buffer that it never emptied.",
        example(START, START + "        self._last = None\n"),
        example("        data = newline + line\n", "        data, self._last = newline + line, line\n"),
        *told(
            "was_moved = self._fd is not None and self._is_displaced(self._fd)",
            "self.close()",
            "if was_moved and self._last:",
            "    self.emit(self._last.decode().strip())",
        ),
        *ONE_FILE,
    ),
    mutant(
        "rotating-reopens-in-the-middle-of-a-record",
        "outside.whole-lines",
        "It writes a record in two halves, and looks for a new file before each.",
        example(WRITTEN, "            data = data[os.write(self._open(), data[: len(line) // 2 + 1]) :]\n"),
    ),
    mutant(
        "rotating-silent-without-its-directory",
        "outside.recovers",
        "If its directory is gone, it writes on to the removed file and tells nobody.",
        example(
            MISSING, "        except FileNotFoundError:\n            return os.path.isdir(self._directory)\n"
        ),
    ),
    mutant(
        "rotating-starts-by-measuring-a-log-that-may-go",
        "outside.no-throw",
        "As it starts, it asks whether its log exists and then for its size. A rotation may come in between.",
        example(
            START,
            START
            + "        try:\n            os.stat(self._path)\n        except OSError:\n            return\n"
            "        self._size = os.stat(self._path).st_size\n",
        ),
    ),
    mutant(
        "rotating-throws-when-its-file-is-gone",
        "outside.no-throw",
        "It takes a missing file for a bug, and raises.",
        example(MISSING, '        except FileNotFoundError:\n            raise RuntimeError("no log")\n'),
    ),
    mutant(
        "rotating-waits-for-its-file",
        "outside.no-hang",
        "It waits for someone to create the file that was taken away.",
        example("import os\n", "import os\nimport time\n"),
        example(
            MISSING,
            "        except FileNotFoundError:\n            while not os.path.exists(self._path):\n"
            "                time.sleep(0.05)\n            return True\n",
        ),
    ),
    mutant(
        "rotating-stops-rotating-after-a-move",
        "outside.cap",
        "Once its file has been moved, it leaves rotation to whoever did that.",
        example(START, START + "        self._managed = False\n"),
        example(FOLLOW, FOLLOW + "            self._managed = True\n"),
        example("if size and size +", "if size and not self._managed and size +"),
    ),
    mutant(
        "rotating-missing-backup-stops-pruning",
        "outside.keep",
        "It prunes from a list in memory, and never gets past a file that is gone.",
        *REMEMBER,
        example(
            PRUNE,
            "            try:\n    "
            + PRUNE
            + "            except FileNotFoundError:\n                break\n"
            "            numbers.remove(number)\n",
        ),
    ),
    mutant(
        "rotating-missing-backup-costs-a-record",
        "outside.recovers",
        "It prunes from a list in memory, and drops the record at hand if the file is gone.",
        *REMEMBER,
        example(PRUNE, "            numbers.remove(number)\n" + PRUNE),
    ),
]
