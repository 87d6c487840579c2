"""Correct loggers that rotate or prune by time, as patches of the example, and faulty ones built on them."""

from tailproof.mutants import Mutant, Patch, mutant
from tailproof.mutants.rotating_designs import EMIT, FULL, ROTATE, START, STORE, declaring, example


def methods(source: str) -> Patch:
    return example(ROTATE, source + "\n" + ROTATE)


def on_start(*lines: str) -> Patch:
    return example(START, START + "".join(f"        {line}\n" for line in lines))


def before_emit(*lines: str) -> Patch:
    return example(EMIT, EMIT + "".join(f"        {line}\n" for line in lines))


FORMAT = '"%Y-%m-%d"'
DUE = "self._label(os.fstat(fd).st_mtime) != self._label(time.time())"
UNIQUE = "while name(index) in backups:"
BACKUPS = 'sorted(each for each in os.listdir(self._directory) if each.startswith(NAME + "."))'
SURPLUS = "backups[: max(0, len(backups) - self._keep + 1)]"
MOVE = '        os.replace(self._path, f"{self._directory}/{name(index)}")\n'
PRUNE = "        self._prune()  # after the move\n"

# `app.log` becomes `app.log.2031-05-06.000` at the first record of a later day.
DAILY = (
    example("import os\n", "import os\nimport threading\nimport time\n"),
    declaring(cap="none", period="day"),
    example("keep: int) -> None:", "keep: int, max_age_ms: int = 0) -> None:"),
    on_start("self._max_age = max_age_ms / 1000"),
    example(FULL, "self._is_due(fd, size + len(newline + line))"),
    example("            self._rotate()\n", "            self._roll()\n"),
    methods(f"""\
    def _label(self, moment):
        return time.strftime({FORMAT}, time.localtime(moment))

    def _is_due(self, fd, size):
        return {DUE}

    def _backups(self):
        return {BACKUPS}

    def _roll(self):
        label, backups = self._label(os.stat(self._path).st_mtime), self._backups()
        index = max((int(each.split(".")[3]) for each in backups if f".{{label}}." in each), default=0)
        name = lambda index: f"{{NAME}}.{{label}}.{{index:03}}"
        {UNIQUE}
            index += 1
        self.close()
{MOVE}{PRUNE}
    def _prune(self):
        backups = self._backups()
        for each in {SURPLUS}:
            os.unlink(f"{{self._directory}}/{{each}}")
"""),
)

HOURLY = (*DAILY, example("'day'", "'hour'"), example(FORMAT, '"%Y-%m-%d-%H"'))
MONTHLY_IN_UTC = (
    *DAILY,
    declaring(period="month", zone="utc"),
    example(FORMAT + ", time.localtime", '"%Y-%m", time.gmtime'),
)
WEEKS_FROM_SUNDAY_NOON = (
    *DAILY,
    declaring(period="week", periodOffsetMs=(6 * 24 + 12) * 3_600_000, zone="utc"),
    example(FORMAT + ", time.localtime(moment)", '"%G-%V", time.gmtime(moment + 12 * 3600)'),
)
SIZE_AND_TIME = (*DAILY, declaring(cap="hard"), example(DUE, "size > self._cap or " + DUE))

# It has no `app.log`, and writes straight to the file of the day.
DATED = (
    *DAILY,
    example(
        "        fd = self._open()\n",
        """\
        path = f"{self._directory}/{NAME}.{self._label(time.time())}"
        if path != self._path:
            self.close()
            self._open_dated(path)
        fd = self._open()
""",
    ),
    methods("""\
    def _open_dated(self, path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644))
        self._path = path
        self._prune()
"""),
    example(DUE, "False"),
    example(
        SURPLUS, "[each for each in backups if not self._path.endswith(each)][: -self._keep + 1 or None]"
    ),
)

# A thread rotates at midnight in UTC, even a file without a record. A record checks the time only once.
REARM = "while not stopped.wait(86400 - time.time() % 86400):"
TIMER = (
    *DAILY,
    declaring(zone="utc"),
    example("time.localtime", "time.gmtime"),
    on_start(
        "self._stopped = threading.Event()",
        "threading.Thread(target=self._tick, args=[self._stopped]).start()",
    ),
    methods(f"""\
    def _tick(self, stopped):
        {REARM}
            try:
                if self._is_due(self._open(), 0):
                    self._roll()
                    self._open()
            except OSError:
                self._errors += 1
                self.close()
"""),
    example("class Logger:", "class _Logger:"),
    example(
        '            os.unlink(f"{self._path}.{number}")\n',
        """\
            os.unlink(f"{self._path}.{number}")

class Logger:
    def __init__(self, *arguments, **config):
        self._inner = _Logger(*arguments, **config)
        self.emit, self.stats = self._inner.emit, self._inner.stats

    def close(self):
        self._inner._stopped.set()
        self._inner.close()
""",
    ),
)

COMPRESSING = (
    *DAILY,
    STORE,
    example("import os\n", "import gzip\nimport os\n"),
    example("{index:03}", "{index:03}.gz"),
    example(
        MOVE,
        '        temp = f"{self._directory}/.packing"\n'
        "        self._store(temp, gzip.compress(os.pread(self._open(), 2**21, 0), mtime=0))\n"
        "        self.close()\n" + MOVE.replace("self._path", "temp") + "        os.unlink(self._path)\n",
    ),
)

# A day is counted from the last rotation, and at first from the start or from the file's time.
FROM_START = (
    *DAILY,
    declaring(periodFrom="start"),
    on_start("self._began = time.time()"),
    example(DUE, "time.time() - self._began >= 86400"),
    example(MOVE, MOVE + "        self._began = time.time()\n"),
    example(FORMAT + ", time.localtime", FORMAT + ", time.gmtime"),
)
FILE_TIME = "self._began = self._began or os.fstat(fd).st_mtime"
FROM_FILE = (
    *FROM_START,
    example("'start'", "'file'"),
    example(
        "        self._began = time.time()\n        self._max_age",
        "        self._began = None\n        self._max_age",
    ),
    example("    def _is_due(self, fd, size):\n", f"    def _is_due(self, fd, size):\n        {FILE_TIME}\n"),
)

WRITTEN = 'os.stat(f"{self._directory}/{each}").st_mtime'
EXPIRED = f"[each for each in backups if time.time() - {WRITTEN} > self._max_age]"
BY_AGE = (declaring(retention="age"), example(SURPLUS, EXPIRED))
AGE_BY_WRITE = (*DAILY, *BY_AGE)
OLDEST_KEPT = "self._label(time.time() - self._max_age)"
AGE_BY_PERIOD = (
    *AGE_BY_WRITE,
    example(f"time.time() - {WRITTEN} > self._max_age", f'each.split(".")[2] < {OLDEST_KEPT}'),
)
AGE_WITHOUT_A_PERIOD = (
    *AGE_BY_WRITE,
    example("class Logger:", "DECLARES['cap'] = 'hard'\ndel DECLARES['period']\nclass Logger:"),
    example(DUE, "size > self._cap"),
)
PRUNES_AT_THE_START = before_emit(
    "if not hasattr(self, '_pruned'):",
    "    self._pruned = True",
    "    with suppress(OSError):",
    "        self._prune()",
)

# With no rule, as none may catch them.
DESIGNS = {
    name: Mutant(f"rotating-design-{name}", "", "", patches)
    for name, patches in {
        "daily": DAILY,
        "hourly": HOURLY,
        "monthly-in-utc": MONTHLY_IN_UTC,
        "weeks-from-sunday-noon": WEEKS_FROM_SUNDAY_NOON,
        "size-and-time": SIZE_AND_TIME,
        "dated": DATED,
        "timer": TIMER,
        "from-start": FROM_START,
        "from-file": FROM_FILE,
        "age-by-write": (*AGE_BY_WRITE, PRUNES_AT_THE_START),
        "age-by-period": AGE_BY_PERIOD,
        "age-of-archives": (*COMPRESSING, *BY_AGE),
        "age-without-a-period": AGE_WITHOUT_A_PERIOD,
    }.items()
}

NEXT_MIDNIGHT = "time.mktime((*time.localtime(moment)[:2], time.localtime(moment)[2] + 1, 0, 0, 0, 0, 0, -1))"
DEADLINE = (
    *DAILY,
    on_start("self._deadline = None"),
    methods(f"    def _midnight_after(self, moment):\n        return {NEXT_MIDNIGHT}\n"),
    example(
        f"        return {DUE}\n",
        "        self._deadline = self._deadline or self._midnight_after(os.fstat(fd).st_mtime)\n"
        "        return time.time() >= self._deadline\n",
    ),
)
OVERWRITES = example(UNIQUE, "while False:")


def _advancing(deadline: str, before_the_move: bool = False) -> tuple[Patch, ...]:
    """A daily logger that remembers when its file is due, and gets the next such time in this way."""
    line = f"        self._deadline = {deadline}\n"
    return *DEADLINE, example(MOVE, line + MOVE if before_the_move else MOVE + line)


def _comparing(field: str, operator: str) -> tuple[Patch, ...]:
    due = f"time.localtime(time.time()).{field} {operator} time.localtime(os.fstat(fd).st_mtime).{field}"
    return *DAILY, example(DUE, due)


MUTANTS = [
    mutant(
        "rotating-takes-any-file-for-todays",
        "rotating.period",
        "At a start it does not look at the time of the file that it finds.",
        *_advancing("self._midnight_after(time.time())"),
        example("self._deadline = None", "self._deadline = self._midnight_after(time.time())"),
    ),
    mutant(
        "rotating-ends-a-fragment-before-it-dates-the-file",
        "rotating.period",
        "The newline that it adds to a torn line makes an old file pass for today's.",
        *DAILY,
        example('newline = b"\\n" if torn else b""', 'newline = b""; torn and os.write(fd, b"\\n")'),
    ),
    mutant(
        "rotating-goes-by-utc",
        "rotating.period",
        "It declares local days, and rotates at midnight in UTC.",
        *DAILY,
        example("time.localtime", "time.gmtime"),
    ),
    mutant(
        "rotating-compares-weekdays",
        "rotating.period",
        "A file that is exactly a week old passes for today's.",
        *_comparing("tm_wday", "!="),
    ),
    mutant(
        "rotating-drifts-from-midnight",
        "rotating.period",
        "Its next rotation is due 24 hours after the last one was made.",
        *_advancing("time.time() + 86400"),
    ),
    mutant(
        "rotating-gives-up-for-the-day",
        "rotating.period",
        "After a failed rotation it goes on in the old file, although it declares `drop`.",
        *_advancing("self._midnight_after(time.time())", before_the_move=True),
    ),
    mutant(
        "rotating-timer-fires-once",
        "rotating.period",
        "It leaves rotation to a timer, which is not set again.",
        *TIMER,
        example(REARM, REARM.replace("while", "if")),
        example("if size and self._is_due(", "if size and not self._has_written and self._is_due("),
        on_start("self._has_written = False"),
        example(
            "        data = newline + line\n", "        data, self._has_written = newline + line, True\n"
        ),
    ),
    mutant(
        "rotating-counts-from-each-start",
        "rotating.period",
        "It declares that it counts from the file's time, and counts from its own start.",
        *FROM_START,
        example("'start'", "'file'"),
    ),
    mutant(
        "rotating-catches-up-day-by-day",
        "rotating.early",
        "After idle days it rotates at each record, until it has made up for them all.",
        *_advancing("self._midnight_after(self._deadline)"),
    ),
    mutant(
        "rotating-rotates-onto-todays-backup",
        "rotating.newest",
        "It rotates at each start too, and the second backup of a day replaces the first.",
        *DAILY,
        OVERWRITES,
        on_start("self._fresh = True"),
        example(DUE, "self._fresh or " + DUE),
        example("        data = newline + line\n", "        data, self._fresh = newline + line, False\n"),
    ),
    mutant(
        "rotating-empties-the-file-of-the-day",
        "rotating.newest",
        "A new instance truncates the day's file.",
        *DATED,
        example("os.O_WRONLY | os.O_CREAT,", "os.O_WRONLY | os.O_CREAT | os.O_TRUNC,"),
    ),
    mutant(
        "rotating-sorts-unpadded-dates",
        "rotating.newest",
        "The backup of the 10th sorts before that of the 9th.",
        *DAILY,
        example(
            f"time.strftime({FORMAT}, time.localtime(moment))", '"%d-%d-%d" % time.localtime(moment)[:3]'
        ),
    ),
    mutant(
        "rotating-sorts-the-files-of-a-day-as-text",
        "rotating.newest",
        "Within a day, backup 10 sorts before backup 9.",
        *SIZE_AND_TIME,
        example("{index:03}", "{index}"),
    ),
    mutant(
        "rotating-prunes-one-date",
        "rotating.keep",
        "It removes only the backup of `keep` days ago, and so misses those before idle days.",
        *DAILY,
        example(
            SURPLUS, "[each for each in backups if self._label(time.time() - self._keep * 86400) in each]"
        ),
    ),
    mutant(
        "rotating-ages-from-the-start-of-the-day",
        "rotating.age",
        "It removes a file when its first record has reached the age, and with it the later ones.",
        *AGE_BY_PERIOD,
        example(f"< {OLDEST_KEPT}", f"<= {OLDEST_KEPT}"),
    ),
    mutant(
        "rotating-counts-files-for-days",
        "rotating.age",
        "It keeps as many files as the age has days, although a day may fill several.",
        *SIZE_AND_TIME,
        declaring(retention="age"),
        example(SURPLUS, "backups[: -int(self._max_age // 86400)]"),
    ),
    mutant(
        "rotating-takes-milliseconds-for-seconds",
        "rotating.expiry",
        "It keeps its files a thousand times too long.",
        *AGE_BY_WRITE,
        example("max_age_ms / 1000", "max_age_ms"),
    ),
    mutant(
        "rotating-expires-one-file-at-a-time",
        "rotating.expiry",
        "Each rotation removes one expired file at most.",
        *AGE_BY_WRITE,
        example(EXPIRED, EXPIRED + "[:1]"),
    ),
    mutant(
        "rotating-prunes-only-at-a-start",
        "rotating.prompt-expiry",
        "Expired files stay for as long as it runs.",
        *AGE_BY_WRITE,
        example(PRUNE, ""),
        PRUNES_AT_THE_START,
    ),
    mutant(
        "rotating-each-peer-rotates-at-midnight",
        "peers.newest",
        "Each process rotates when its own file is due, and the second replaces the backup of the first.",
        *_advancing("self._midnight_after(time.time())"),
        OVERWRITES,
        example("self._label(os.stat(self._path).st_mtime)", "self._label(self._deadline - 1)"),
    ),
    mutant(
        "rotating-has-days-of-24-hours",
        "clock.period",
        "Its midnight moves by an hour when daylight saving begins or ends.",
        *_advancing("self._deadline + (time.time() - self._deadline) // 86400 * 86400 + 86400"),
    ),
    mutant(
        "rotating-has-no-day-of-25-hours",
        "clock.period",
        "When daylight saving ends, it begins a new file at 23:00, and another at midnight.",
        *_advancing("self._midnight_after(time.time())"),
        example(
            "self._deadline = self._midnight_after(time.time())\n",
            "self._deadline = self._midnight_after(time.time())\n"
            "        in_24_hours = time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1)) + 86400\n"
            "        if time.time() < in_24_hours < self._deadline:\n"
            "            self._deadline = in_24_hours\n",
        ),
    ),
    mutant(
        "rotating-waits-for-a-later-day-of-the-year",
        "clock.period",
        "It rotates only when the day of the year has risen, and so not on 1 January.",
        *_comparing("tm_yday", ">"),
    ),
    mutant(
        "rotating-names-by-the-year-of-the-week",
        "clock.newest",
        "The last days of December get next year's number, so their backups outlast January's.",
        *DAILY,
        example(FORMAT, '"%G-%m-%d"'),
    ),
    mutant(
        "rotating-names-by-a-clock-of-12-hours",
        "clock.newest",
        "The backup of 1 p.m. sorts before that of noon.",
        *HOURLY,
        example("%H", "%I"),
    ),
    mutant(
        "rotating-lives-a-day-twice",
        "clock.newest",
        "After the clock was set back, a backup replaces the earlier one of the same date.",
        *DAILY,
        OVERWRITES,
    ),
    mutant(
        "rotating-prunes-only-this-month",
        "clock.keep",
        "It looks for backups by a pattern that has the current month.",
        *DAILY,
        example(BACKUPS, BACKUPS.replace('NAME + "."', 'NAME + "." + self._label(time.time())[:7]')),
    ),
    mutant(
        "rotating-checks-its-size-once-a-moment",
        "clock.cap",
        "It does not look at the size again until the time of its last look has passed.",
        *SIZE_AND_TIME,
        on_start("self._looked = 0"),
        example(
            "    def _is_due(self, fd, size):\n",
            "    def _is_due(self, fd, size):\n        if time.time() < self._looked:\n"
            "            return False\n        self._looked = time.time()\n",
        ),
    ),
    mutant(
        "rotating-drops-records-from-the-past",
        "clock.no-loss",
        "It leaves out a record whose time is before that of the last one.",
        *DAILY,
        on_start("self._latest = 0"),
        before_emit("if time.time() < self._latest:", "    return", "self._latest = time.time()"),
    ),
    mutant(
        "rotating-has-no-leap-day",
        "clock.no-throw",
        "It works out the same date of last year, which 29 February does not have.",
        *DAILY,
        example("import os\n", "import datetime\nimport os\n"),
        before_emit(
            "today = datetime.date(*time.localtime(time.time())[:3])", "today.replace(today.year - 1)"
        ),
    ),
    mutant(
        "rotating-waits-for-the-clock",
        "clock.no-hang",
        "To keep its times in order, it waits until a clock that was set back has caught up.",
        *DAILY,
        on_start("self._latest = 0"),
        before_emit("time.sleep(max(0, self._latest - time.time()))", "self._latest = time.time()"),
    ),
]
