"""Writers that are sound until their disk has been down for long."""

from tailproof.mutants import Patch, mutant

START = "        self._errors = 0\n"


def _with_backlog(then: str) -> tuple[Patch, ...]:
    """From its first failure on, it queues records, and tries the disk again only now and then."""
    attempt = '        try:\n            self._write(record.encode() + b"\\n")\n'
    queue = (
        "        if self._errors:\n"
        "            self._backlog.append(record)\n"
        f"{then}"
        "            if len(self._backlog) > 100 and len(self._backlog) % 1000:\n"
        "                return\n"
    )
    return (
        Patch("example", "import os\n", "import os\nimport time\n"),
        Patch("example", START, START + "        self._backlog = []\n"),
        Patch("example", attempt, queue + attempt),
    )


MUTANTS = [
    mutant(
        "rotating-backlog-has-no-bound",
        "memory.bounded",
        "It keeps every record that it could not write.",
        *_with_backlog(""),
    ),
    mutant(
        "rotating-offers-its-whole-backlog-each-time",
        "memory.bounded",
        "It keeps all that it could not write in one buffer, and tries to write that with each record.",
        Patch("example", START, START + "        self._backlog = bytearray()\n"),
        Patch(
            "example",
            '            self._write(record.encode() + b"\\n")\n',
            "            if self._errors:\n"
            '                self._backlog += record.encode() + b"\\n"\n'
            "                del self._backlog[: os.write(self._open(), self._backlog)]\n"
            "            else:\n"
            '                self._write(record.encode() + b"\\n")\n',
        ),
    ),
    mutant(
        "rotating-full-backlog-blocks",
        "memory.no-hang",
        "It declares `drop`, but waits for room once 200 records are queued.",
        *_with_backlog("            while len(self._backlog) > 200:\n                time.sleep(1)\n"),
    ),
    mutant(
        "rotating-full-backlog-throws",
        "memory.no-throw",
        "It raises once 200 records are queued.",
        *_with_backlog("            if len(self._backlog) > 200:\n                raise OverflowError\n"),
    ),
    mutant(
        "mirror-keeps-what-it-drops",
        "memory.bounded",
        "It counts its drops rightly, but holds on to their lines.",
        Patch(
            "mirror",
            "        self._drops = plan.drops\n",
            "        self._drops = plan.drops\n"
            '        vars(self).setdefault("dropped", []).extend([] if plan.accept else [line])\n',
        ),
    ),
    mutant(
        "daemon-keeps-unwritten-spans",
        "memory.bounded",
        "After a failed write it keeps spans for a retry that never comes.",
        Patch(
            "daemon",
            "        self._file.append(encode(span))\n",
            "        if self._file.errors > 1000:\n"
            '            vars(self).setdefault("unwritten", []).append(span)\n'
            "        else:\n"
            "            self._file.append(encode(span))\n",
        ),
    ),
]
