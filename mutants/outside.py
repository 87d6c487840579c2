"""Rotating loggers that are sound until someone else changes their files."""

from functools import partial

from tailproof.mutants import Patch, mutant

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
        example(FOLLOW, "        if False:\n"),
        example(STATS, "    def reopen(self):\n        pass\n\n" + STATS),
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
