"""Daemons that mishandle their file."""

from tailproof.mutants import Patch, mutant

MUTANTS = [
    mutant(
        "daemon-short-write-unnoticed",
        "daemon.counters",
        "A short write leaves `writeErrors` at 0.",
        Patch(
            "daemon.file",
            "write_all(fd, ending + line)\n        self.kept += 1",
            "self.kept += os.write(fd, ending + line) == len(ending + line)",
        ),
    ),
    mutant(
        "daemon-gives-up-writing",
        "daemon.counters",
        "After one write error it never tries the file again.",
        Patch(
            "daemon.file",
            "def append(self, line: bytes) -> None:\n        try:\n",
            "broken = False\n"
            "\n"
            "    def append(self, line: bytes) -> None:\n"
            "        try:\n"
            "            if self.broken:\n"
            "                raise OSError\n",
        ),
        Patch(
            "daemon.file",
            "write_all(fd, ending + line)",
            "self.broken = True\n        write_all(fd, ending + line)\n        self.broken = False",
        ),
    ),
    mutant(
        "daemon-one-byte-over",
        "daemon.cap",
        "The file may pass the cap by one byte.",
        Patch("daemon.plan", "size + line <= cap", "size + line <= cap + 1"),
    ),
    mutant(
        "daemon-resets-early",
        "daemon.cap",
        "A line that fits exactly empties the file.",
        Patch("daemon.plan", "size + line <= cap", "size + line < cap"),
    ),
    mutant(
        "daemon-refuses-cap-sized-line",
        "daemon.cap",
        "A line exactly as large as the cap is refused.",
        Patch("daemon.plan", "line > cap", "line >= cap"),
    ),
    mutant(
        "daemon-writes-oversize",
        "daemon.cap",
        "A line larger than the cap is written.",
        Patch("daemon.plan", "line > cap", "False"),
    ),
    mutant(
        "daemon-oversize-empties",
        "daemon.cap",
        "A line larger than the cap empties the file before it is refused.",
        Patch(
            "daemon.file",
            "if plan == REFUSE:\n",
            "if plan == REFUSE:\n            os.ftruncate(fd, 0)\n            self.kept = 0\n",
        ),
    ),
    mutant(
        "daemon-reset-loses-line",
        "daemon.cap",
        "The line that empties the file is not written.",
        Patch("daemon.file", 'self.kept, ending = 0, b""', "self.kept = 0\n            return"),
    ),
    mutant(
        "daemon-cap-of-a-million",
        "common.defaults",
        "The default cap is 1,000,000 bytes.",
        Patch("daemon", "MAX_BYTES = 1024 * 1024", "MAX_BYTES = 1_000_000"),
    ),
    mutant(
        "daemon-world-readable",
        "daemon.private",
        "The file gets mode 0644.",
        Patch("daemon.file", "0o600", "0o644"),
    ),
    mutant(
        "daemon-inherits-mode",
        "daemon.private",
        "An inherited file keeps its mode.",
        Patch("daemon.file", "os.fchmod(fd, PRIVATE)", "pass"),
    ),
    mutant(
        "daemon-follows-symlink",
        "daemon.private",
        "A symlink at the path is followed.",
        Patch("daemon.file", " | os.O_NOFOLLOW", ""),
    ),
    mutant(
        "daemon-fifo-blocks",
        "daemon.special-files",
        "A FIFO at the path blocks the process.",
        Patch(
            "daemon.file",
            "fd = descriptors.open(",
            "os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, PRIVATE))\n"
            "        fd = descriptors.open(",
        ),
    ),
    mutant(
        "daemon-empties-hard-link",
        "daemon.special-files",
        "A hard link's other name is written to and emptied.",
        Patch("daemon.file", " or status.st_nlink > 1", ""),
    ),
    mutant(
        "daemon-glues-to-fragment",
        "common.torn-tail",
        "A span is glued to a fragment.",
        Patch("daemon.file", "ends_in_fragment(fd, status.st_size)", "False"),
    ),
    mutant(
        "daemon-repeats-short-write",
        "common.whole-lines",
        "It resumes a short write one byte early.",
        Patch(
            "daemon.file",
            "write_all(fd, ending + line)",
            "data = ending + line\n"
            "        if (done := os.write(fd, data)) < len(data):\n"
            '            write_all(fd, b"\\0" + data[done - 1 :])',
        ),
    ),
    mutant(
        "daemon-fills-a-short-write-with-nuls",
        "common.whole-lines",
        "After a short write, it extends the file to where the line would have ended.",
        Patch(
            "daemon.file",
            "write_all(fd, ending + line)",
            "data = ending + line\n"
            "        if (done := os.write(fd, data)) < len(data):\n"
            "            write_all(fd, bytes(len(data) - done))\n"
            "            raise OSError",
        ),
    ),
    mutant(
        "daemon-reset-leaves-a-hole",
        "daemon.cap",
        "After a reset it writes at the old offset, behind NULs.",
        Patch(
            "daemon.file",
            "os.ftruncate(fd, 0)",
            "os.ftruncate(fd, 0)\n            os.ftruncate(fd, status.st_size)",
        ),
    ),
    mutant(
        "daemon-throws-when-denied",
        "common.no-throw",
        "A read-only directory reaches the caller.",
        Patch(
            "daemon.file",
            "except OSError:\n            self.errors",
            "except PermissionError:\n            raise\n        except OSError:\n            self.errors",
        ),
    ),
    mutant(
        "daemon-retries-for-ever",
        "common.no-hang",
        "It retries a failed write for ever.",
        Patch(
            "daemon.file",
            "write_all(fd, ending + line)",
            "data = ending + line\n"
            "        while data:\n"
            "            with suppress(OSError):\n"
            "                data = data[os.write(fd, data) :]",
        ),
    ),
    mutant(
        "daemon-leaks-on-error",
        "common.no-leak",
        "The descriptor stays open when a write fails.",
        Patch("daemon.file", "descriptors.open(", "os.open("),
        Patch("daemon.file", "self.kept += 1", "self.kept += 1\n        os.close(fd)"),
    ),
    mutant(
        "daemon-ledger-forgets-resets",
        "common.ledger",
        "Spans that a reset wiped are not counted as lost.",
        Patch("daemon.file", 'self.kept, ending = 0, b""', 'ending = b""'),
    ),
]
