"""Loggers with sessions, as patches of `tracer/example.py`: correct ones of each design, and faulty ones."""

from tailproof.mutants import Mutant, Patch
from tailproof.mutants.rotating_designs import declaring, example

BASE = "tailproof.mutants.tracer"

START = "        self._errors = 0\n"
STEM = "hashlib.sha256(session.encode()).hexdigest()[:16]"
TRY = "        try:\n            self._write("
REPORT = "            self._errors += 1  # rotating.reported\n"
OPEN = "        fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644)\n"
CLOSE = "        finally:\n            os.close(fd)\n"
FULL = "size + len(data) > self._cap"
IS_NEW = "        if not size:\n"
OVERFLOW = "        self._errors += 1  # a full session is a loss too\n"
PRUNE = "    def _prune(self, current: str) -> None:\n"
AGE = "-others[path].st_mtime_ns"
DOOMED = "newest_first[self._keep - 1 :]"


def remembering(**fields: str) -> Patch:
    return example(START, START + "".join(f"        self._{name} = {new}\n" for name, new in fields.items()))


def tracer(name: str, rule: str, fault: str, *patches: Patch) -> Mutant:
    return Mutant(f"rotating-sessions-{name}", rule, fault, patches, base=BASE)


MAKES_ROOM = example('    "full": "stop",\n', "")
CARRY = "int(lines.pop(0)[5:]) if lines[0].startswith(b'lost ') else 0"
TEMP = 'path + ".tmp"'
TRIMMING = (
    MAKES_ROOM,
    declaring(trims=True, marker={"pattern": r"^lost (?P<events>\d+)$", "counts": "total"}),
    example("len(line) > self._cap:", "len(line) > self._cap // 2:"),
    example(
        OVERFLOW,
        f"""\
        lines = (os.pread(fd, 2**21, 0) + data).splitlines(keepends=True)
        lost = {CARRY}
        while len(lines) > 1 and sum(map(len, lines)) > self._cap * 3 // 4:
            del lines[0]
            lost += 1
        temp = {TEMP}
        out = os.open(temp, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        try:
            _write_all(out, b"lost %d\\n" % lost + b"".join(lines))
            os.fsync(out)
        finally:
            os.close(out)
        os.replace(temp, path)
""",
    ),
    example(
        "                os.unlink(path)\n",
        '                os.unlink(path + ".tmp")\n'
        "            with suppress(FileNotFoundError):\n                os.unlink(path)\n",
    ),
)
EACH = (*TRIMMING, example("'total'", "'each'"), example(CARRY, f"0 * ({CARRY})"))

# A full file becomes the session's one backup.
BACKUP = (
    MAKES_ROOM,
    declaring(files=["*.log*"]),
    example(
        OVERFLOW,
        '        os.close(os.open(path + ".new", os.O_WRONLY | os.O_CREAT, 0o644))\n'
        '        os.replace(path, path + ".1")\n        os.replace(path + ".new", path)\n'
        '        self._write(path, data.lstrip(b"\\n"))\n',
    ),
    example(
        "                os.unlink(path)\n",
        '                os.unlink(path + ".1")\n'
        "            with suppress(FileNotFoundError):\n                os.unlink(path)\n",
    ),
)

# It tells of a full session in the file alone, once.
NOTICE = (
    example(FULL, f'{FULL} - 20 or os.pread(fd, 7, max(size - 7, 0)) == b"[full]\\n"'),
    example(
        OVERFLOW,
        "        size = os.fstat(fd).st_size\n"
        '        if os.pread(fd, 7, max(size - 7, 0)) != b"[full]\\n" and size + 8 <= self._cap:\n'
        '            _write_all(fd, b"\\n"[: data.startswith(b"\\n")] + b"[full]\\n")\n',
    ),
)

# A session that is refused a record counts as written.
TOUCHING = (
    remembering(asked="{}"),
    example(OPEN, "        self._asked[path] = len(self._asked) and max(self._asked.values()) + 1\n" + OPEN),
    example(AGE, f"-self._asked.get(path, -1), {AGE}"),
)

ROOM = "self._cap * self._keep - os.stat(current).st_size"
TOTAL = (
    declaring(total="all"),
    example(IS_NEW, "        if True:\n"),
    example(DOOMED, "self._beyond_total(current, newest_first, others)"),
    example(
        PRUNE,
        f"""\
    def _beyond_total(self, current, paths, others):
        room, sizes = {ROOM}, [others[path].st_size for path in paths]
        return [path for index, path in enumerate(paths) if sum(sizes[: index + 1]) > room]

"""
        + PRUNE,
    ),
)

EXPIRED = "others[path].st_mtime < time.time() - self._max_age"
BY_AGE = (
    declaring(retention="age"),
    example("import os\n", "import os\nimport time\n"),
    example("keep: int) -> None:", "keep: int, max_age_ms: int) -> None:"),
    remembering(max_age="max_age_ms / 1000"),
    example(DOOMED, f"[path for path in others if {EXPIRED}]"),
)

UNBOUNDED = (
    MAKES_ROOM,
    declaring(cap="none", retention="none", oversize="whole"),
    example(DOOMED, "[]"),
    example(FULL, "False"),
    example("len(line) > self._cap:", "False:"),
)

FORGET = "            self._forget(path)\n"
CACHING = (
    remembering(open="{}"),
    example(
        OPEN,
        "        fd = self._open.pop(path, None) or "
        + OPEN.removeprefix("        fd = ")
        + "        self._open[path] = fd\n",
    ),
    example(
        CLOSE,
        "        finally:\n            for idle in list(self._open)[:-8]:\n"
        "                self._forget(idle)\n",
    ),
    example("  # rotating.keep\n", "\n" + FORGET),
    example(
        PRUNE,
        """\
    def _forget(self, path):
        if path in self._open:
            os.close(self._open.pop(path))

    def close(self):
        for path in list(self._open):
            self._forget(path)

"""
        + PRUNE,
    ),
)

# With no rule, as none may catch them.
DESIGNS = {
    name: tracer(f"design-{name}", "", "", *patches)
    for name, patches in {
        "stopping": (),
        "trimming": TRIMMING,
        "each": EACH,
        "backup": BACKUP,
        "notice": NOTICE,
        "touching": TOUCHING,
        "total": TOTAL,
        "trimming-total": (*TRIMMING, *TOTAL),
        "by-age": BY_AGE,
        "unbounded": UNBOUNDED,
        "caching": CACHING,
    }.items()
}

MUTANTS = [
    tracer(
        "id-is-the-path",
        "rotating.confined",
        "It takes the id for the file's name.",
        example(STEM, "session"),
    ),
    tracer(
        "ignores-case",
        "rotating.apart",
        "It puts ids in lower case.",
        example("session.en", "session.lower().en"),
    ),
    tracer(
        "shortens-ids",
        "rotating.apart",
        "It looks at the first 200 characters of an id.",
        example("session.en", "session[:200].en"),
    ),
    tracer(
        "hides-dotted-ids",
        "rotating.closed",
        "An id that begins with a dot gets a hidden file, which `files` does not match.",
        example(STEM, f'"." * (session[0] == ".") + {STEM}'),
    ),
    tracer(
        "one-full-session-stops-all",
        "rotating.closed",
        "Once any session is full, it writes no more.",
        remembering(full="False"),
        example(OVERFLOW, OVERFLOW + "        self._full = True\n"),
        example(FULL, f"self._full or {FULL}"),
    ),
    tracer(
        "stays-full-when-removed",
        "rotating.closed",
        "It still takes a session for full after it has removed its file.",
        remembering(full="set()"),
        example(OVERFLOW, OVERFLOW + "        self._full.add(path)\n"),
        example(FULL, f"path in self._full or {FULL}"),
    ),
    tracer(
        "writes-to-a-removed-file",
        "rotating.closed",
        "It keeps the descriptor of a session that it has removed, and writes to that.",
        *CACHING,
        example("keep - 1 :]:\n" + FORGET, "keep - 1 :]:\n"),
    ),
    tracer(
        "full-in-silence",
        "rotating.reported",
        "It tells nobody of a full session.",
        example(OVERFLOW, "        pass\n"),
    ),
    tracer(
        "restart-forgets-the-size",
        "rotating.cap",
        "It counts only the bytes that this instance has written to a session.",
        remembering(found="{}"),
        example(FULL, "size - self._found.setdefault(path, size) + len(data) > self._cap"),
    ),
    tracer(
        "a-file-for-each-run",
        "rotating.cap",
        "Each instance gives a session a new file, with a cap of its own.",
        remembering(run="os.urandom(4).hex()"),
        example("{stem}{SUFFIX}", "{stem}-{self._run}{SUFFIX}"),
    ),
    tracer(
        "keeps-one-more",
        "rotating.keep",
        "It does not count the new session.",
        example("keep - 1 :]", "keep :]"),
    ),
    tracer(
        "removes-one-at-a-time",
        "rotating.keep",
        "It removes one session for each new one, so a lower `keep` never takes effect.",
        example(DOOMED, DOOMED + "[-1:]"),
    ),
    tracer(
        "empties-old-sessions",
        "rotating.keep",
        "It empties the file of an old session, and never removes it.",
        example("os.unlink(path)", "os.truncate(path, 0)"),
    ),
    tracer(
        "keeps-one-fewer",
        "rotating.newest",
        "It removes a session before `keep` exist.",
        example("self._keep - 1 :]", "max(self._keep - 2, 0) :]"),
    ),
    tracer(
        "prunes-by-name", "rotating.newest", "It takes the first name for the oldest.", example(AGE, "path")
    ),
    tracer(
        "prunes-by-creation",
        "rotating.newest",
        "It removes the session that began first, even if that is still being written.",
        example(AGE, "-others[path].st_ino"),
    ),
    tracer(
        "restart-forgets-the-order",
        "rotating.newest",
        "It knows the order of its own sessions, and sorts those of earlier runs by name.",
        *TOUCHING,
        example(AGE, "path"),
    ),
    tracer(
        "total-is-one-cap",
        "rotating.newest",
        "It takes the cap on one file for the total.",
        *TOTAL,
        example("self._cap * self._keep -", "self._cap -"),
    ),
    tracer(
        "total-only-for-new-sessions",
        "rotating.total",
        "It looks at the total only when a session begins, and not as one grows.",
        *TOTAL,
        example("        if True:\n", IS_NEW),
    ),
    tracer(
        "age-in-the-wrong-unit",
        "rotating.newest",
        "It removes sessions a thousand times too early.",
        *BY_AGE,
        example("max_age_ms / 1000", "max_age_ms / 1000_000"),
    ),
    tracer(
        "age-never-comes",
        "rotating.keep",
        "It takes milliseconds for seconds, so that no session is ever old enough.",
        *BY_AGE,
        example("max_age_ms / 1000", "max_age_ms"),
    ),
    tracer(
        "one-failure-pauses-all",
        "rotating.isolation",
        "After a failure it drops the next record too, whichever session that is for.",
        remembering(pause="False"),
        example(REPORT, REPORT + "            self._pause = True\n"),
        example(TRY, "        if self._pause:\n            self._pause = False\n            return\n" + TRY),
    ),
    tracer(
        "makes-room-at-each-attempt",
        "rotating.isolation",
        "Each time that it fails to write a session, it removes another to make room.",
        example(
            REPORT,
            REPORT + "            keep, self._keep = self._keep, max(self._keep - self._errors, 1)\n"
            "            with suppress(OSError):\n"
            '                self._prune(f"{self._directory}/{stem}{SUFFIX}")\n'
            "            self._keep = keep\n",
        ),
    ),
    tracer(
        "gives-a-session-up",
        "rotating.recovers",
        "After one failure it writes that session no more, though it declares `drop`.",
        remembering(failed="set()"),
        example(REPORT, REPORT + "            self._failed.add(stem)\n"),
        example(TRY, "        if stem in self._failed:\n            return\n" + TRY),
    ),
    tracer(
        "empty-files-push-sessions-out",
        "rotating.keeps-data",
        "It prunes before it writes, so on a full disk each new session costs an old one.",
        example("not others[path].st_size, ", ""),
        example(
            "            torn = ",
            "            if not size:\n                self._prune(path)\n            torn = ",
        ),
    ),
    tracer(
        "keeps-every-file-open",
        "rotating.descriptors",
        "It has a descriptor for each session that it keeps.",
        *CACHING,
        example("list(self._open)[:-8]", "[]"),
    ),
    tracer(
        "trims-in-place",
        "rotating.atomic",
        "It empties a session's file and writes the tail back.",
        *TRIMMING,
        example(f"temp = {TEMP}", "temp = path"),
    ),
    tracer(
        "one-count-for-all",
        "rotating.marker",
        "Each marker counts what has been cut from any session.",
        *TRIMMING,
        remembering(lost="0"),
        example(f"lost = {CARRY}", f"lost = max(self._lost, {CARRY})"),
        example("        temp = ", "        self._lost = lost\n        temp = "),
    ),
    tracer(
        "removes-a-session-but-not-its-temp-file",
        "rotating.leftovers",
        "What a kill has left of a cut stays when its session goes.",
        *TRIMMING,
        example('os.unlink(path + ".tmp")', "pass"),
    ),
]
