"""Writers that are sound until the power fails."""

from functools import partial

from tailproof.mutants import Mutant, Patch, mutant, rotating_designs

sink, mirror, daemon = partial(Patch, "sink"), partial(Patch, "mirror"), partial(Patch, "daemon.file")
lines, example = partial(Patch, "lines"), partial(Patch, "example")

SYNC_THE_TRIM = "    os.fsync(fd)  # power.keeps-data"
NO_SYNC = sink(SYNC_THE_TRIM, "    pass  #")
APPEND = "            _write_line(fd, ending + line)\n"
RENAME = "        os.replace(temp, path)\n"
MEND = "        if ends_in_fragment(fd, size):  # common.torn-tail\n"
NUL_ENDS_A_LINE = lines('size - 1) != b"\\n"', 'size - 1) not in b"\\n\\0"')
RESUME = "            size = status.st_size\n"


def declaring(request: str) -> Patch:
    start = "    def __init__("
    return sink(start, f'    declares = {{"durable": "{request}"}}\n\n{start}')


def sync(path: str, indent: int) -> str:
    steps = f"other = os.open({path}, os.O_RDONLY)", "try: os.fsync(other)", "finally: os.close(other)"
    return "".join(" " * indent + step + "\n" for step in steps)


# With all three, a sink is durable at each emit.
SYNC_EACH_APPEND = sink(APPEND, APPEND + "            os.fdatasync(fd)\n")
SYNC_THE_NAME = sink(MEND, sync("os.path.dirname(path)", indent=8) + MEND)
SYNC_THE_RENAME = sink(RENAME, RENAME + sync("os.path.dirname(path)", indent=8))

SYNC_THE_ARCHIVE = "            os.fsync(fd)\n"
SYNC_AGAIN = "try: os.fsync(fd)\n{0}except OSError: os.fsync(fd)\n"
WRITE_THE_RECORD = "        while data:\n            data = data[os.write(fd, data) :]\n"

MUTANTS = [
    Mutant(
        "sink-skips-the-sync-beside-a-peer",
        "power.keeps-data",
        "To hold the lock for less time, a trim is not synced if another writer has used the file.",
        (
            sink("        self._lost = 0\n", "        self._lost, self._ends = 0, {}\n"),
            sink(MEND, "        beside_a_peer = self._ends.pop(path, size) != size\n" + MEND),
            sink(APPEND, APPEND + "            self._ends[path] = size + len(ending + line)\n"),
            sink(
                "        kept, cut = trim\n",
                "        kept, cut = trim\n        Sink.syncs = not beside_a_peer\n",
            ),
            sink(SYNC_THE_TRIM, "    Sink.syncs and os.fsync(fd)  #"),
        ),
        also_needs=("peers",),
    ),
    mutant("sink-renames-before-it-syncs", "power.keeps-data", "A trim never syncs its temp file.", NO_SYNC),
    mutant(
        "sink-syncs-after-the-rename",
        "power.keeps-data",
        "A trim syncs the new file one call too late.",
        NO_SYNC,
        sink(RENAME, RENAME + sync("path", indent=8)),
    ),
    mutant(
        "sink-ignores-a-failed-sync",
        "power.keeps-data",
        "A trim renames its temp file although it could not be synced.",
        sink(SYNC_THE_TRIM, "    with suppress(OSError): os.fsync(fd)  #"),
    ),
    mutant(
        "rotating-truncates-before-its-copy-has-a-safe-name",
        "power.keeps-data",
        "It copies the file and syncs the copy, but truncates the file before it syncs the directory.",
        example(
            """        os.replace(self._path, f"{self._path}.{numbers[-1]}")\n""",
            """        source = self._open()
        copy = os.open(f"{self._path}.{numbers[-1]}", os.O_WRONLY | os.O_CREAT | os.O_SYNC)
        try: os.write(copy, os.pread(source, os.fstat(source).st_size, 0))
        finally: os.close(copy)
        os.ftruncate(source, 0)
""",
        ),
    ),
    mutant(
        "daemon-empties-a-file-with-nuls",
        "power.keeps-data",
        "It takes a file that ends in a NUL for corrupt, and empties it.",
        daemon(
            "        if plan == RESET:\n",
            '        if plan == RESET or (ending and os.pread(fd, 1, status.st_size - 1) == b"\\0"):\n',
        ),
    ),
    mutant(
        "sink-flush-syncs-nothing",
        "power.durable",
        "It declares that flush makes events safe, and only a trim syncs.",
        declaring("flush"),
    ),
    mutant(
        "sink-never-syncs-a-new-name",
        "power.durable",
        "It syncs each event, but not the directory in which it has created the file.",
        declaring("emit"),
        SYNC_EACH_APPEND,
        SYNC_THE_RENAME,
    ),
    mutant(
        "sink-never-syncs-a-rename",
        "power.durable",
        "It acknowledges the event that caused a trim before the rename is safe.",
        declaring("emit"),
        SYNC_EACH_APPEND,
        SYNC_THE_NAME,
    ),
    mutant(
        "mirror-chokes-on-nuls",
        "power.no-throw",
        "It throws if the file that it finds ends in a NUL.",
        mirror(RESUME, RESUME + '            assert not size or os.pread(fd, 1, size - 1) != b"\\0"\n'),
    ),
    mutant(
        "mirror-stays-off-behind-nuls",
        "power.recovers",
        "It takes a file that starts with a NUL for a failed one.",
        mirror(RESUME, RESUME + '            if os.pread(fd, 1, 0) == b"\\0": raise OSError\n'),
    ),
    mutant(
        "daemon-takes-a-nul-for-a-line-end",
        "power.own-lines",
        "It ends a fragment, but writes directly behind NULs.",
        NUL_ENDS_A_LINE,
    ),
    mutant(
        "sink-trusts-its-syncs-to-leave-whole-lines",
        "power.own-lines",
        "It syncs each event, and so does not expect NULs. But the power can fail before the sync.",
        declaring("emit"),
        SYNC_EACH_APPEND,
        SYNC_THE_NAME,
        SYNC_THE_RENAME,
        NUL_ENDS_A_LINE,
    ),
    mutant(
        "mirror-does-not-count-nuls",
        "power.cap",
        "It leaves NULs out of the size of the file that it finds.",
        mirror(
            "            if size < self._cap and ends_in_fragment(fd, size):  # common.torn-tail\n",
            """            torn = ends_in_fragment(fd, size)
            size -= os.pread(fd, size, 0).count(0) if torn else 0
            if size < self._cap and torn:
""",
        ),
    ),
    mutant(
        "rotating-ignores-a-failed-sync",
        "power.keeps-data",
        "It removes the original although its archive could not be synced.",
        *rotating_designs.GZIP,
        example(SYNC_THE_ARCHIVE, "            with suppress(OSError): os.fsync(fd)\n"),
    ),
    mutant(
        "rotating-repeats-a-failed-sync",
        "power.keeps-data",
        "It syncs its archive again after a failure, and trusts the second sync.",
        *rotating_designs.GZIP,
        example(SYNC_THE_ARCHIVE, " " * 12 + SYNC_AGAIN.format(" " * 12)),
    ),
    mutant(
        "rotating-acknowledges-after-a-failed-sync",
        "power.durable",
        "It syncs a record again after a failure, and reports nothing.",
        rotating_designs.declaring(durable="emit"),
        example(
            WRITE_THE_RECORD,
            WRITE_THE_RECORD + " " * 8 + SYNC_AGAIN.format(" " * 8) + sync("self._directory", indent=8),
        ),
    ),
    mutant(
        "rotating-syncs-only-the-end-of-an-archive",
        "power.keeps-data",
        "It takes an O_DSYNC write of an archive's last byte for a sync of the whole file.",
        *rotating_designs.GZIP,
        example("self._store(temp, packed)", "self._store(temp, packed[:-1])"),
        example(SYNC_THE_ARCHIVE, ""),
        example(
            "        os.replace(temp",
            """        fd = os.open(temp, os.O_WRONLY | os.O_APPEND | os.O_DSYNC)
        try: os.write(fd, packed[-1:])
        finally: os.close(fd)
        os.replace(temp""",
        ),
    ),
]
