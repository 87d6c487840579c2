"""Writers that are right on their own, and wrong beside another process."""

from functools import partial

from tailproof.mutants import Patch, mutant

sink = partial(Patch, "sink")

LOCK = "        descriptors.lock(self._directory)\n"
APPEND = "            _write_line(fd, ending + line)\n"
TRIM = "        trim = _trimmed("
START = "        self._lost = 0\n"
STORE = "        return with_descriptors(self._append, session, line)\n"
LET_GO = "fcntl.flock(descriptors._locked[0], fcntl.LOCK_UN)\n"
MAKE_THE_DIRECTORY = "        os.makedirs(self._directory, exist_ok=True)\n"
IMPORT_FCNTL = sink("import io\n", "import fcntl\nimport io\n")


def when_the_lock_is_taken(*lines: str) -> tuple[Patch, Patch]:
    body = "".join(f"            {line}\n" for line in lines)
    return IMPORT_FCNTL, sink(
        LOCK,
        MAKE_THE_DIRECTORY + "        directory = descriptors.open(self._directory, os.O_RDONLY)\n"
        "        try:\n"
        "            fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
        "        except BlockingIOError:\n" + body,
    )


MUTANTS = [
    mutant(
        "sink-reads-the-size-before-the-lock",
        "peers.cap",
        "It goes by the size that the file had just before it took the lock.",
        sink(
            LOCK,
            """        try:
            self._size = os.stat(path).st_size
        except FileNotFoundError:
            self._size = 0
"""
            + LOCK,
        ),
        sink("if fits(size ", "if fits(min(size, self._size) "),
    ),
    mutant(
        "sink-writes-after-the-unlock",
        "peers.no-loss",
        "It releases the lock just before it appends.",
        IMPORT_FCNTL,
        sink(APPEND, "            " + LET_GO + APPEND),
    ),
    mutant(
        "sink-trims-outside-the-lock",
        "peers.newest",
        "It releases the lock for a trim.",
        IMPORT_FCNTL,
        sink(TRIM, "        " + LET_GO + TRIM),
    ),
    mutant(
        "sink-locks-the-file-that-a-trim-replaces",
        "peers.cap",
        "It locks the session's file, and does not check that a trim has not replaced it meanwhile.",
        IMPORT_FCNTL,
        sink(
            LOCK,
            MAKE_THE_DIRECTORY
            + "        fcntl.flock(descriptors.open(path, FILE_FLAGS, FILE_MODE), fcntl.LOCK_EX)\n",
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
        IMPORT_FCNTL,
        sink(
            APPEND,
            "            write_all(fd, ending + line[:40])\n"
            f"            {LET_GO}"
            "            fcntl.flock(descriptors._locked[0], fcntl.LOCK_EX)\n"
            "            write_all(fd, line[40:])\n",
        ),
    ),
    mutant(
        "sink-puts-an-event-off",
        "peers.order",
        "An event that finds the lock taken is written behind the next one.",
        sink(START, START + "        self._later = []\n"),
        *when_the_lock_is_taken("self._later.append((session, line))", "return None"),
        sink(
            STORE,
            """        waiting = len(self._later)
        problem = with_descriptors(self._append, session, line)
        if len(self._later) == waiting:
            later, self._later = self._later, []
            for each in later:
                with_descriptors(self._append, *each)
        return problem
""",
        ),
    ),
    mutant(
        "sink-leaves-a-note-when-it-waits",
        "peers.keep",
        "When it finds the lock taken it makes a file to say so, and never removes it.",
        *when_the_lock_is_taken(
            'descriptors.open(f"{self._directory}/waiting", FILE_FLAGS)',
            "fcntl.flock(directory, fcntl.LOCK_EX)",
        ),
    ),
    mutant(
        "sink-throws-at-a-taken-lock",
        "peers.no-throw",
        "It throws when another process holds the lock.",
        *when_the_lock_is_taken('raise RuntimeError("the directory is in use") from None'),
    ),
    mutant(
        "sink-waits-for-a-dead-writers-lock-file",
        "peers.no-hang",
        "Its lock is a file, which stays for good when its holder is killed.",
        sink(LOCK, ""),
        sink(
            STORE,
            MAKE_THE_DIRECTORY
            + """        while True:
            with suppress(FileExistsError):
                os.close(os.open(self._directory + "/lock", os.O_CREAT | os.O_EXCL))
                break
            time.sleep(0.01)
        problem = with_descriptors(self._append, session, line)
        os.unlink(self._directory + "/lock")
        return problem
""",
        ),
    ),
    mutant(
        "sink-takes-two-locks-in-either-order",
        "peers.no-hang",
        "Every other event takes a second lock before the first, so two writers can deadlock.",
        sink(START, START + "        self._turned = False\n"),
        IMPORT_FCNTL,
        sink(
            LOCK,
            MAKE_THE_DIRECTORY
            + """        both = [descriptors.open(self._directory + up, os.O_RDONLY) for up in ("", "/..")]
        self._turned = not self._turned
        for each in reversed(both) if self._turned else both:
            fcntl.flock(each, fcntl.LOCK_EX)
""",
        ),
    ),
]
