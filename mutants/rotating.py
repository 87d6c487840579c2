"""Faulty rotating loggers."""

from tailproof.mutants import mutant, rotating_designs, sessions
from tailproof.mutants.rotating_designs import DOOMED, EMIT, FULL, RENAME, START, example

SIZE = "        size = os.fstat(fd).st_size\n"
WRITE = "        while data:\n            data = data[os.write(fd, data) :]\n"
REPORT = "            self._errors += 1  # rotating.reported\n"
NEXT_NUMBER = "        numbers.append(max(numbers, default=0) + 1)\n"

MUTANTS = [
    mutant(
        "rotating-counts-characters",
        "rotating.cap",
        "It measures a record in characters.",
        example(FULL, "size + len((newline + line).decode()) > self._cap"),
    ),
    mutant(
        "rotating-forgets-the-newline",
        "rotating.cap",
        "It does not count a record's newline.",
        example(FULL, "size + len(newline + line) - 1 > self._cap"),
    ),
    mutant(
        "rotating-ends-a-fragment-for-free",
        "rotating.cap",
        "It does not count the newline that ends a fragment.",
        example(FULL, "size + len(line) > self._cap"),
    ),
    mutant(
        "rotating-restart-forgets-the-size",
        "rotating.cap",
        "It counts only the bytes that this instance has written.",
        example(START, START + "        self._found = None\n"),
        example(
            SIZE, SIZE + "        self._found = size if self._found is None else min(size, self._found)\n"
        ),
        example(FULL, "size - self._found + len(newline + line) > self._cap"),
    ),
    mutant(
        "rotating-grows-undeclared",
        "rotating.cap",
        "When it cannot rotate it writes on, though it declares `drop`.",
        example(
            "            self._rotate()\n",
            "            with suppress(OSError):\n                self._rotate()\n",
        ),
    ),
    mutant(
        "rotating-counts-in-one-byte",
        "rotating.newest",
        "Its numbers wrap at 256, so from then on each new backup counts as the oldest.",
        example(NEXT_NUMBER, "        numbers.append((max(numbers, default=0) + 1) % 256)\n"),
        example("in numbers[: max", "in sorted(numbers)[: max"),
    ),
    mutant(
        "rotating-restart-in-a-half-filled-directory-overwrites",
        "rotating.newest",
        "With room for two more backups, a new instance's first rotation takes the last one's number.",
        example(START, START + "        self._rotated = False\n"),
        example(
            NEXT_NUMBER,
            "        if self._rotated or numbers != [1, 2] or self._keep != 5:\n    "
            + NEXT_NUMBER
            + "        self._rotated = True\n",
        ),
    ),
    mutant(
        "rotating-keeps-one-more",
        "rotating.keep",
        "It does not count the active file.",
        example("self._keep + 1)]", "self._keep)]"),
    ),
    mutant(
        "rotating-keeps-one-fewer",
        "rotating.newest",
        "It deletes a file before `keep` exist.",
        example("self._keep + 1)]", "self._keep + 2)]"),
    ),
    mutant(
        "rotating-keeps-nine-at-most",
        "rotating.newest",
        "It keeps no more than nine files.",
        example("self._keep + 1)]", "min(self._keep, 9) + 1)]"),
    ),
    mutant(
        "rotating-sorts-numbers-as-text",
        "rotating.newest",
        "It takes `app.log.10` to be older than `app.log.9`.",
        example(DOOMED, "sorted(numbers, key=str)[: max(0, len(numbers) - self._keep + 1)]"),
    ),
    mutant(
        "rotating-restart-empties-the-file",
        "rotating.newest",
        "It opens the active file with O_TRUNC.",
        example("os.O_APPEND | os.O_CREAT", "os.O_APPEND | os.O_CREAT | os.O_TRUNC"),
    ),
    mutant(
        "rotating-close-forgets-the-buffer",
        "rotating.closed",
        "It holds back one record, which `close` does not write.",
        example(START, START + "        self._held = None\n"),
        example(
            EMIT,
            EMIT
            + "        record, self._held = self._held, record\n        if not record:\n            return\n",
        ),
    ),
    mutant(
        "rotating-loses-the-rotating-record",
        "rotating.closed",
        "The record that causes a rotation is not written.",
        example('fd, newline = self._open(), b""', 'fd, newline, line = self._open(), b"", b""'),
    ),
    mutant("rotating-fails-silently", "rotating.reported", "It reports no failure.", example(REPORT, "")),
    mutant(
        "rotating-ignores-a-short-write",
        "rotating.reported",
        "It takes a short write for a whole one.",
        example(WRITE, "        os.write(fd, data)\n"),
    ),
    mutant(
        "rotating-hushes-a-full-quota",
        "rotating.reported",
        "It reports every failure but EDQUOT.",
        example("import os\n", "import errno\nimport os\n"),
        example(
            "except OSError:\n" + REPORT,
            "except OSError as error:\n            self._errors += error.errno != errno.EDQUOT\n",
        ),
    ),
    mutant(
        "rotating-gives-up-in-a-long-outage",
        "rotating.recovers",
        "After a hundred failures it writes no more.",
        example(EMIT, EMIT + "        if self._errors >= 100:\n            return\n"),
    ),
    mutant(
        "rotating-mute-after-a-failure",
        "rotating.recovers",
        "After one failure it writes no more, though it declares `drop`.",
        example(EMIT, EMIT + "        if self._errors:\n            return\n"),
    ),
    mutant(
        "rotating-deletes-before-each-attempt",
        "rotating.keeps-data",
        "It deletes a backup before each rename, so failing renames delete them all.",
        example(
            RENAME,
            "        if len(numbers) > 1 and (self._errors or len(numbers) >= self._keep):\n"
            '            os.unlink(f"{self._path}.{numbers.pop(0)}")\n' + RENAME,
        ),
    ),
    mutant(
        "rotating-empties-the-file-to-make-room",
        "rotating.keeps-data",
        "When a write fails it empties the active file.",
        example(
            REPORT,
            REPORT
            + "            with suppress(OSError, TypeError):\n                os.ftruncate(self._fd, 0)\n",
        ),
    ),
    mutant(
        "rotating-deletes-before-it-compresses",
        "rotating.keeps-data",
        "It makes room before it compresses, so on a full disk each record costs a backup.",
        example("import os\n", "import gzip\nimport os\n"),
        example(
            RENAME,
            f"        for number in {DOOMED}[: len(numbers) - 1]:\n"
            '            os.unlink(f"{self._path}.{numbers.pop(0)}")\n'
            "        data = gzip.compress(os.pread(self._open(), 2**21, 0), mtime=0)\n"
            "        self.close()\n"
            '        fd = self._fd = os.open(f"{self._path}.{numbers[-1]}", os.O_WRONLY | os.O_CREAT)\n'
            + WRITE
            + "        self.close()\n        os.unlink(self._path)\n",
        ),
    ),
    mutant(
        "rotating-writes-behind-a-hole",
        "rotating.cap",
        "After a rotation it writes on at its old offset, behind a hole that it does not count.",
        example(START, START + "        self._hole = 0\n"),
        example(FULL, "size - self._hole + len(newline + line) > self._cap"),
        example(
            'fd, newline = self._open(), b""',
            "fd, newline, self._hole = self._open(), bytes(size), size",
        ),
    ),
    mutant(
        "rotating-fills-what-a-failed-write-left",
        "common.whole-lines",
        "It moves on by the length of a write that failed, which leaves NULs before the next record.",
        example(START, START + "        self._skipped = 0\n"),
        example(
            'newline = b"\\n" if torn else b""', 'newline = (b"\\n" if torn else b"") + bytes(self._skipped)'
        ),
        example(WRITE, "        self._skipped = len(line)\n" + WRITE + "        self._skipped = 0\n"),
    ),
    mutant(
        "rotating-splits-at-the-cap",
        "common.whole-lines",
        "It fills the file to the cap, and puts the rest of the record in the next one.",
        example(
            "            self._rotate()\n",
            "            line = line[os.write(fd, line[: max(0, self._cap - size)]) :]\n"
            "            self._rotate()\n",
        ),
    ),
    mutant(
        "rotating-cuts-long-records",
        "common.whole-lines",
        "It cuts a record at 64 KiB.",
        example("record.encode() +", "record.encode()[:65536] +"),
    ),
    mutant(
        "rotating-glues-to-a-fragment",
        "common.torn-tail",
        "It appends to a fragment.",
        example('b"\\n" if torn else b""', 'b""'),
    ),
    mutant(
        "rotating-emit-throws",
        "common.no-throw",
        "A failure reaches the caller of `emit`.",
        example(REPORT, "            raise\n"),
    ),
    *rotating_designs.MUTANTS,
    *sessions.MUTANTS,
]
