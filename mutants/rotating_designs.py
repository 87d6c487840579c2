"""Correct loggers of other designs, as patches of the example, and the faulty ones that build on them."""

from functools import partial

from tailproof.mutants import Mutant, Patch, mutant

example = partial(Patch, "example")

START = "        self._errors = 0\n"
EMIT = "    def emit(self, record: str) -> None:\n"
ROTATE = "    def _rotate(self) -> None:\n"
RENAME = '        os.replace(self._path, f"{self._path}.{numbers[-1]}")\n'
DOOMED = "numbers[: max(0, len(numbers) - self._keep + 1)]"
FULL = "size + len(newline + line) > self._cap"


def declaring(**declares: object) -> Patch:
    return example("class Logger:", f"DECLARES |= {declares!r}\nclass Logger:")


STORE = example(
    ROTATE,
    """\
    def _store(self, path, data):
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        try:
            while data:
                data = data[os.write(fd, data) :]
            os.fsync(fd)
        finally:
            os.close(fd)

"""
    + ROTATE,
)

READ = "os.pread(self._open(), 2**21, 0)"
SWAP = '        self._store(temp, b"".join(lines))\n        os.replace(temp, self._path)\n'
TEMP = 'f"{self._directory}/.cut"'
MARK = '        lines.insert(0, b"lost %d\\n" % lost)\n'
CARRY = "lost = int(lines.pop(0)[5:])"
TRIMMING = (
    STORE,
    declaring(
        trims=True, oversize="dropped", marker={"pattern": r"^lost (?P<events>\d+)$", "counts": "total"}
    ),
    example(EMIT, EMIT + "        if len(record.encode()) + 1 > self._cap // 2:\n            return\n"),
    example("            self._rotate()\n", "            self._trim()\n"),
    example(
        ROTATE,
        f"""\
    def _trim(self):
        lines, lost = [line + b"\\n" for line in {READ}.splitlines()], 0
        if lines[0].startswith(b"lost "):
            {CARRY}
        size = sum(map(len, lines))
        while size > self._cap // 2 - 20:
            size -= len(lines.pop(0))
            lost += 1
{MARK}\
        self.close()
        temp = {TEMP}
{SWAP}
"""
        + ROTATE,
    ),
)
EACH = (*TRIMMING, example("'total'", "'each'"), example(CARRY, "lines.pop(0)"))

BUDGET = "self._cap * (self._keep - 1)"
TOTAL = (
    declaring(total="backups"),
    example(DOOMED, "self._beyond_total(numbers)"),
    example(
        ROTATE,
        f"""\
    def _beyond_total(self, numbers):
        sizes = [os.stat(f"{{self._path}}.{{number}}").st_size for number in numbers]
        return [number for index, number in enumerate(numbers) if sum(sizes[index:]) > {BUDGET}]

"""
        + ROTATE,
    ),
)

PACK = f"gzip.compress({READ}, mtime=0)"
PUBLISH = '        self._store(temp, packed)\n        os.replace(temp, f"{self._path}.{numbers[-1]}.gz")\n'
GZIP = (
    STORE,
    example("import os\n", "import gzip\nimport os\n"),
    example('name.removeprefix(NAME + ".")', 'name.removeprefix(NAME + ".").removesuffix(".gz")'),
    example(
        RENAME,
        f'        packed, temp = {PACK}, f"{{self._directory}}/.packing"\n        self.close()\n'
        + PUBLISH
        + "        os.unlink(self._path)\n",
    ),
    example('os.unlink(f"{self._path}.{number}")', 'os.unlink(f"{self._path}.{number}.gz")'),
)

LINK = RENAME.replace("os.replace", "os.link")
LINKING = (example(RENAME, LINK + "        os.unlink(self._path)\n"),)

ONE_FILE = (declaring(cap="none", retention="none"), example(FULL, "False"))
BZIP2 = tuple(
    example(patch.old, patch.new.replace(", mtime=0", "").replace("gzip", "bz2").replace(".gz", ".bz2"))
    for patch in GZIP
)

SLACK = (
    declaring(slack={"bytes": 100, "files": 1}),
    example(FULL, FULL + " + 100"),
    example("self._keep + 1)]", "self._keep)]"),
)
ONE_WRITE = (declaring(cap="one-write"), example(FULL, "size >= self._cap"))
# It declares its smallest cap, and raises any smaller one in silence.
SMALLEST = (declaring(smallestCap=5000), example(START, START + "        self._cap = max(max_bytes, 5000)\n"))
# It declares nothing, and refuses.
KIBIBYTES = (
    example(
        START, START + "        if max_bytes % 1024 or max_bytes < 3072:\n            raise ValueError\n"
    ),
)

# With no rule, as none may catch them.
DESIGNS = {
    name: Mutant(f"rotating-design-{name}", "", "", patches)
    for name, patches in {
        "trimming": TRIMMING,
        "each": EACH,
        "total": TOTAL,
        "gzip": GZIP,
        "bzip2": BZIP2,
        "one-file": ONE_FILE,
        "slack": SLACK,
        "one-write": ONE_WRITE,
        "smallest": SMALLEST,
        "kibibytes": KIBIBYTES,
    }.items()
}

ONE_BYTE_OVER = example("size + len(newline + line)", "size - 1 + len(newline + line)")
TAIL = "self._cap // 2 - 20"

MUTANTS = [
    mutant(
        "rotating-trims-in-place",
        "rotating.atomic",
        "It empties the file and writes the tail back.",
        *TRIMMING,
        example(SWAP, '        self._store(self._path, b"".join(lines))\n'),
    ),
    mutant(
        "rotating-overwrites-the-head",
        "rotating.atomic",
        "It writes the tail over the head, and then truncates.",
        *TRIMMING,
        example(
            SWAP,
            "        self._fd = os.open(self._path, os.O_WRONLY)\n"
            '        os.ftruncate(self._fd, os.write(self._fd, b"".join(lines)))\n        self.close()\n',
        ),
    ),
    mutant(
        "rotating-unlinks-before-the-swap",
        "rotating.atomic",
        "It removes the file before it renames the trimmed one.",
        *TRIMMING,
        example("        os.replace(temp", "        os.unlink(self._path)\n        os.replace(temp"),
    ),
    mutant(
        "rotating-trims-the-tail",
        "rotating.newest",
        "It cuts the newest records.",
        *TRIMMING,
        example("len(lines.pop(0))", "len(lines.pop())"),
    ),
    mutant(
        "rotating-trims-everything",
        "rotating.newest",
        "A cut keeps no record.",
        *TRIMMING,
        example(TAIL, "0"),
    ),
    mutant(
        "rotating-trims-without-room-for-the-marker",
        "rotating.cap",
        "The tail may take half the cap, the next record the other half, and the marker comes on top.",
        *TRIMMING,
        example(TAIL, "self._cap // 2"),
    ),
    mutant(
        "rotating-swaps-in-a-short-copy",
        "rotating.keeps-data",
        "It takes a short write of the trimmed file for a whole one.",
        *TRIMMING,
        example(
            "                data = data[os.write(fd, data) :]\n",
            "                data = os.write(fd, data) * b''\n",
        ),
    ),
    mutant(
        "rotating-takes-a-failed-read-for-an-empty-file",
        "rotating.keeps-data",
        "If it cannot read the tail, it cuts everything.",
        *TRIMMING,
        example(f"{READ}.splitlines()", "self._lines()"),
        example('size and os.pread(fd, 1, size - 1) != b"\\n"', "False"),
        example(
            ROTATE,
            "    def _lines(self):\n        with suppress(OSError):\n"
            f"            return {READ}.splitlines()\n"
            '        return [b"lost 0"]\n\n' + ROTATE,
        ),
    ),
    mutant(
        "rotating-refuses-a-third-of-the-cap",
        "rotating.closed",
        "It refuses records that are not over half the cap.",
        *TRIMMING,
        example("+ 1 > self._cap // 2:", "+ 1 > self._cap // 3:"),
    ),
    mutant(
        "rotating-total-starts-afresh",
        "rotating.marker",
        "Its marker counts only the latest cut, though it declares `total`.",
        *TRIMMING,
        example(CARRY, "lines.pop(0)"),
    ),
    mutant(
        "rotating-restart-forgets-the-count",
        "rotating.marker",
        "It keeps the count in memory.",
        *TRIMMING,
        example(START, START + "        self._lost = 0\n"),
        example(CARRY, "lost = lines.pop(0) and self._lost"),
        example(MARK, MARK + "        self._lost = lost\n"),
    ),
    mutant(
        "rotating-two-markers",
        "rotating.marker",
        "It keeps the last marker behind the new one.",
        *TRIMMING,
        example(MARK, MARK + '        lines.insert(1, b"lost 0\\n")\n'),
    ),
    mutant(
        "rotating-counts-the-marker-as-a-record",
        "rotating.marker",
        "Each marker counts the one before it as a dropped record.",
        *EACH,
        example("            lines.pop(0)\n", "            lost = bool(lines.pop(0))\n"),
    ),
    mutant(
        "rotating-total-forgets-the-newest-backup",
        "rotating.total",
        "It adds up the backups without the one that it has just made.",
        *TOTAL,
        example("sizes[index:]", "sizes[index:-1]"),
    ),
    mutant(
        "rotating-total-of-all-forgets-the-active-file",
        "rotating.total",
        "It declares a total of all files, and gives all of it to the backups.",
        *TOTAL,
        example("'backups'", "'all'"),
        example(BUDGET, "self._cap * self._keep"),
    ),
    mutant(
        "rotating-total-is-one-cap",
        "rotating.newest",
        "It takes the cap on one file for the total.",
        *TOTAL,
        example(BUDGET, "self._cap * (self._keep > 1)"),
    ),
    mutant(
        "rotating-passes-its-slack",
        "rotating.cap",
        "It passes the cap by more than it declares.",
        *SLACK,
        example("self._cap + 100", "self._cap + 200"),
    ),
    mutant(
        "rotating-passes-the-cap-by-two-writes",
        "rotating.cap",
        "It writes once more to a file that is over the cap.",
        *ONE_WRITE,
        example("size >= self._cap", "size - len(line) >= self._cap"),
    ),
    mutant(
        "rotating-keeps-more-than-its-slack",
        "rotating.keep",
        "It keeps two files more, and declares one.",
        *SLACK,
        example("self._keep)]", "self._keep - 1)]"),
    ),
    mutant(
        "rotating-one-byte-over-a-declared-smallest-cap",
        "rotating.cap",
        "It declares a smallest cap, and misses any by a byte.",
        *SMALLEST,
        ONE_BYTE_OVER,
    ),
    mutant(
        "rotating-one-byte-over-in-kibibytes",
        "rotating.cap",
        "It takes only whole KiB from 3 up, and misses them by a byte.",
        *KIBIBYTES,
        ONE_BYTE_OVER,
    ),
    mutant(
        "rotating-archive-lacks-its-trailer",
        "rotating.archives",
        "It never finishes the gzip stream.",
        *GZIP,
        example(PACK, PACK + "[:-8]"),
    ),
    mutant(
        "rotating-archive-is-plain-text",
        "rotating.archives",
        "It names a backup `.gz` without compressing it.",
        *GZIP,
        example(PACK, READ),
    ),
    mutant(
        "rotating-compresses-under-the-final-name",
        "rotating.archives",
        "A fault or a kill leaves half an archive.",
        *GZIP,
        example(PUBLISH, '        self._store(f"{self._path}.{numbers[-1]}.gz", packed)\n'),
    ),
    mutant(
        "rotating-prunes-by-the-stem",
        "rotating.bystanders",
        "A rotation removes files that only share the log's stem.",
        example(
            RENAME,
            RENAME + "        for name in os.listdir(self._directory):\n"
            '            if name.startswith("app") and not name.startswith(NAME):\n'
            '                os.unlink(f"{self._directory}/{name}")\n',
        ),
    ),
    mutant(
        "rotating-leaves-a-temp-file-for-ever",
        "rotating.leftovers",
        "Each cut has a temp file of a new name, and nothing removes one that a kill has left.",
        *TRIMMING,
        example(TEMP, 'f"{self._directory}/.cut-{os.urandom(4).hex()}"'),
    ),
    mutant(
        "rotating-leaves-a-half-made-archive",
        "rotating.leftovers",
        "What it was compressing when it was killed stays for ever.",
        *GZIP,
        example('/.packing"', '/.packing-{os.urandom(4).hex()}"'),
    ),
    mutant(
        "rotating-rotates-at-every-start",
        "rotating.empty-rotation",
        "It rotates as it opens, even an empty file.",
        example(
            START,
            START
            + "        with suppress(OSError):\n            self._rotate()\n"
            + "        with suppress(OSError):\n            self._open()\n",
        ),
    ),
    mutant(
        "rotating-throws-if-a-link-fails",
        "common.no-throw",
        "It rotates by link and unlink, and lets a failure of the link reach the caller.",
        *LINKING,
        example(LINK, f"        try: {LINK.strip()}\n        except OSError: raise RuntimeError\n"),
    ),
    mutant(
        "rotating-publishes-a-short-archive",
        "rotating.archives",
        "It ignores errors as it writes its temporary archive, and then removes the original.",
        *GZIP,
        example("self._store(temp, packed)", "with suppress(OSError): self._store(temp, packed)"),
    ),
    mutant(
        "rotating-bzip2-leaves-out-the-last-record",
        "rotating.newest",
        "Its archive lacks the last line of the file.",
        *BZIP2,
        example(f"bz2.compress({READ})", f'bz2.compress(b"".join({READ}.splitlines(True)[:-1]))'),
    ),
    mutant(
        "rotating-one-file-is-emptied-at-each-start",
        "rotating.newest",
        "It declares that it deletes nothing, and opens its one file with O_TRUNC.",
        *ONE_FILE,
        example("os.O_APPEND | os.O_CREAT", "os.O_APPEND | os.O_CREAT | os.O_TRUNC"),
    ),
]
