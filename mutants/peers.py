"""Writers that are right on their own, and wrong beside another process."""

from functools import partial

from tailproof.mutants import Patch, mutant

sink = partial(Patch, "sink")

LOCK = "            _flock(directory, fcntl.LOCK_EX)\n"
UNLOCK = "_flock(directory, fcntl.LOCK_UN)"
OPEN_DIRECTORY = "        directory = self._open_directory()\n"
APPEND = "                write_all(fd, line)\n"
TRIM = "        trim = _trimmed("
START = "        self._lost = 0\n"
REMEMBER_THE_LOCK = sink(LOCK, LOCK + "            self._held = directory\n")
LET_GO = "_flock(self._held, fcntl.LOCK_UN)\n"


def when_the_lock_is_taken(*lines: str) -> Patch:
    body = "".join(f"                {line}\n" for line in lines)
    return sink(
        LOCK,
        "            try:\n"
        "                fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
        "            except BlockingIOError:\n" + body,
    )


MUTANTS = [
    mutant(
        "sink-reads-the-size-before-the-lock",
        "peers.cap",
        "It goes by the size that the file had just before it took the lock.",
        sink(
            LOCK,
            """            try:
                self._size = os.stat(f"{self._directory}/{session}.ndjson").st_size
            except FileNotFoundError:
                self._size = 0
"""
            + LOCK,
        ),
        sink("if fits(size, ", "if fits(min(size, self._size), "),
    ),
    mutant(
        "sink-writes-after-the-unlock",
        "peers.no-loss",
        "It releases the lock just before it appends.",
        REMEMBER_THE_LOCK,
        sink(APPEND, "                " + LET_GO + APPEND),
    ),
    mutant(
        "sink-trims-outside-the-lock",
        "peers.newest",
        "It releases the lock for a trim.",
        REMEMBER_THE_LOCK,
        sink(TRIM, "        " + LET_GO + TRIM),
    ),
    mutant(
        "sink-locks-the-file-that-a-trim-replaces",
        "peers.cap",
        "It locks the session's file, and does not check that a trim has not replaced it meanwhile.",
        sink(
            OPEN_DIRECTORY,
            "        os.close(self._open_directory())\n"
            '        directory = self._open(f"{self._directory}/{session}.ndjson")\n',
        ),
    ),
    mutant(
        "sink-remembers-its-own-marker",
        "peers.counts",
        "A trim adds to the counts of this instance's last marker, not to those in the file.",
        sink(START, START + "        self._markers = {}\n"),
        sink(
            TRIM,
            """        if session in self._markers:
            content = re.sub(rb'(?m)^{"type":"trace_truncated".*', self._markers[session], content, count=1)
"""
            + TRIM,
        ),
        sink(
            "        self._cleaned.add(session)\n",
            "        self._cleaned.add(session)\n"
            """        self._markers[session] = re.search(rb'(?m)^{"type":"trace_truncated".*', kept)[0]\n""",
        ),
    ),
    mutant(
        "sink-unlocks-within-a-line",
        "peers.whole-lines",
        "It takes the lock anew for the second half of each line.",
        REMEMBER_THE_LOCK,
        sink(
            APPEND,
            "                write_all(fd, line[:40])\n"
            f"                {LET_GO}"
            "                _flock(self._held, fcntl.LOCK_EX)\n"
            "                write_all(fd, line[40:])\n",
        ),
    ),
    mutant(
        "sink-puts-an-event-off",
        "peers.order",
        "An event that finds the lock taken is written behind the next one.",
        sink(START, START + "        self._later = []\n"),
        when_the_lock_is_taken("self._later.append((session, line))", "return None"),
        sink(
            "            return self._append(session, line)\n",
            """            problem = self._append(session, line)
            while self._later:
                self._append(*self._later.pop(0))
            return problem
""",
        ),
    ),
    mutant(
        "sink-leaves-a-note-when-it-waits",
        "peers.keep",
        "When it finds the lock taken it makes a file to say so, and never removes it.",
        when_the_lock_is_taken('os.close(self._open(f"{self._directory}/waiting"))', LOCK.strip()),
    ),
    mutant(
        "sink-throws-at-a-taken-lock",
        "peers.no-throw",
        "It throws when another process holds the lock.",
        when_the_lock_is_taken('raise RuntimeError("the directory is in use") from None'),
    ),
    mutant(
        "sink-waits-for-a-dead-writers-lock-file",
        "peers.no-hang",
        "Its lock is a file, which stays for good when its holder is killed.",
        sink("import threading\n", "import threading\nimport time\n"),
        sink(
            LOCK,
            """            while True:
                try:
                    os.close(os.open(self._directory + "/lock", os.O_CREAT | os.O_EXCL))
                    break
                except FileExistsError:
                    time.sleep(0.01)
""",
        ),
        sink(UNLOCK, 'os.unlink(self._directory + "/lock")'),
    ),
    mutant(
        "sink-takes-two-locks-in-either-order",
        "peers.no-hang",
        "Every other event takes a second lock before the first, so two writers can deadlock.",
        sink(START, START + "        self._turned = False\n"),
        sink(
            LOCK + "            return self._append(session, line)\n",
            """            second = os.open(self._directory + "/..", os.O_RDONLY)
            self._turned = not self._turned
            try:
                for each in (second, directory) if self._turned else (directory, second):
                    _flock(each, fcntl.LOCK_EX)
                return self._append(session, line)
            finally:
                os.close(second)
""",
        ),
    ),
]
