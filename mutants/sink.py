"""Faulty sinks."""

from functools import partial

from tailproof.mutants import Patch, mutant

sink, plan, lines = (partial(Patch, module) for module in ("sink", "sink_plan", "lines"))

READ_FOR_TRIM = "        content = _read(fd, size) + ending\n"
OVERSIZE = "        if len(line) > self._cap:  # sink.oversize\n            return TOO_LARGE\n"
REPLACE = "        if not _replace(path, kept, status.st_mode):\n"
WAITS_TO_RETRY = "session in self._retry_at and time.monotonic() < self._retry_at[session]"
HELPS = "tail_budget(header, cap) >= 0 and 2 * line <= cap"
TRIM_FOR_ANY_SIZE = plan(HELPS, "tail_budget(header, cap) >= 0")
TRIM_WITHOUT_ROOM = plan(HELPS, "2 * line <= cap")
MEND_FRAGMENT = "if ends_in_fragment(fd, size):"

MUTE_AT_THE_CAP = sink(
    READ_FOR_TRIM,
    """        marker = {"type": MARKER, "seq": 0, "sessionId": session, "ts": 0, "reason": "full"}
        write_all(fd, ending + encode(marker))
        self._retry_at[session] = float("inf")
        return TRIM_FAILED
""",
)

MUTANTS = [
    mutant(
        "sink-mute-at-the-cap",
        "sink.tail",
        "At the cap it appends a marker and falls silent.",
        MUTE_AT_THE_CAP,
    ),
    mutant("sink-marker-overshoots", "sink.cap", "Its last-gasp marker passes the cap.", MUTE_AT_THE_CAP),
    mutant(
        "sink-trims-then-refuses",
        "sink.oversize",
        "It trims for an event larger than the cap, and then refuses the event.",
        sink(OVERSIZE, ""),
        TRIM_FOR_ANY_SIZE,
        sink(
            REPLACE,
            """        too_large = len(kept) > self._cap
        if too_large and len(content) <= self._cap // 2:
            return TOO_LARGE
        if too_large and _replace(path, kept[: -len(line)], status.st_mode):
            self._lost += cut
            return TOO_LARGE
        if too_large or not _replace(path, kept, status.st_mode):
""",
        ),
    ),
    mutant(
        "sink-two-markers",
        "sink.legacy",
        "A legacy marker among the newest lines survives the trim.",
        sink(
            'elif value.get("type") == MARKER:',
            'elif value.get("type") == MARKER and "droppedEvents" in value:',
        ),
    ),
    mutant(
        "sink-cleanup-throws",
        "common.no-throw",
        "When the rename fails and so does removing the temp file, the second error escapes.",
        sink(
            "        with suppress(OSError):\n            os.unlink(temp)\n",
            """        try:
            os.unlink(temp)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise RuntimeError(error) from error
""",
        ),
    ),
    mutant(
        "sink-large-header-overshoots",
        "sink.cap",
        "It trims although header and marker leave no room, and appends regardless.",
        TRIM_WITHOUT_ROOM,
    ),
    mutant(
        "sink-rewrites-every-event",
        "sink.amortised",
        "Under a small cap it rewrites the file for nearly every event.",
        TRIM_WITHOUT_ROOM,
        sink(
            REPLACE,
            "        if len(kept) > self._cap:\n            return TOO_LARGE\n" + REPLACE,
        ),
    ),
    mutant(
        "sink-failed-stat-means-empty",
        "sink.cap",
        "A failed stat is taken for an empty file.",
        sink(
            "        status = os.fstat(fd)\n",
            """        try:
            status = os.fstat(fd)
        except OSError:
            write_all(fd, line)
            return None
""",
        ),
    ),
    mutant(
        "sink-glues-to-a-fragment",
        "common.torn-tail",
        "It appends behind a fragment.",
        sink(MEND_FRAGMENT, "if False:"),
    ),
    mutant(
        "sink-chokes-on-a-fragment",
        "common.no-throw",
        "A trim throws on a fragment in the middle of the file.",
        sink("    except ValueError:\n        return {}", "    except KeyError:\n        return {}"),
    ),
    mutant(
        "sink-default-of-ten-million",
        "common.defaults",
        "The default cap is 10,000,000 bytes.",
        sink("10 * 1024 * 1024", "10_000_000"),
    ),
    mutant(
        "sink-default-one-too-many",
        "common.defaults",
        "The default cap is one byte too large.",
        sink("10 * 1024 * 1024", "10 * 1024 * 1024 + 1"),
    ),
    mutant(
        "sink-retries-for-ever",
        "common.no-hang",
        "It retries a failed rename until it succeeds.",
        sink(
            "        os.replace(temp, path)\n",
            """        while True:
            with suppress(OSError):
                os.replace(temp, path)
                break
""",
        ),
    ),
    mutant(
        "sink-escapes-non-ascii",
        "common.whole-lines",
        "It writes non-ASCII text as escapes.",
        lines("ensure_ascii=False", "ensure_ascii=True"),
    ),
    mutant(
        "sink-forgets-trimmed-events",
        "common.ledger",
        "Events cut by a trim are missing from lostEvents.",
        sink("        self._lost += cut\n", ""),
    ),
    mutant(
        "sink-leaks-a-failed-temp-file",
        "common.no-leak",
        "A temp file that cannot be written stays open.",
        sink("descriptors.open(temp,", "os.open(temp,"),
        sink("    os.fsync(fd)", "    os.fsync(fd)\n    os.close(fd)"),
    ),
    mutant(
        "sink-counts-characters",
        "sink.cap",
        "It measures an event in characters.",
        sink("len(line), self._cap):", "len(line.decode()), self._cap):"),
    ),
    mutant(
        "sink-trims-on-an-exact-fit",
        "sink.trim",
        "It trims for an event that would fill the file exactly.",
        plan("size + line <= cap", "size + line < cap"),
    ),
    mutant(
        "sink-reserves-too-much",
        "sink.trim",
        "It sets 513 bytes aside for the marker, and so may keep one event too few.",
        plan("MARKER_BYTES = 512", "MARKER_BYTES = 513"),
    ),
    mutant(
        "sink-reserves-nothing",
        "sink.trim",
        "It leaves no room for the marker, so a trim ends above half.",
        plan(
            "return cap // 2 - header - MARKER_BYTES",
            "room = cap // 2 - header\n    return room if room >= 512 else -1",
        ),
    ),
    mutant(
        "sink-marker-goes-last",
        "sink.one-marker",
        "The seam marker is written behind the kept events.",
        sink(
            "header, encode(marker), *events[cut:]",
            "header, *events[cut:], encode(marker)",
        ),
        sink("if clean:", "if False:"),  # so that it still finds its marker
    ),
    mutant(
        "sink-long-reason",
        "sink.one-marker",
        "Its marker is longer than 512 bytes.",
        sink('"size cap"', '"size cap " * 46'),
    ),
    mutant(
        "sink-counts-start-afresh",
        "sink.counts",
        "Each trim counts only what it cut itself.",
        sink('for key in ("droppedEvents", "droppedBytes")', "for key in ()"),
    ),
    mutant(
        "sink-marker-stamped-now",
        "sink.order",
        "The marker's ts is the time of the trim.",
        sink("encode(marker)", 'encode({**marker, "ts": 1_800_000_000_000})'),
    ),
    mutant(
        "sink-cuts-the-header",
        "sink.header",
        "It does not know the header for what it is.",
        sink('HEADER = "session_started"', 'HEADER = "session_start"'),
    ),
    mutant(
        "sink-gives-up-on-a-full-file",
        "sink.resume",
        "It never writes to a file that it finds over the cap.",
        sink(
            READ_FOR_TRIM,
            "        if size > self._cap:\n            return TOO_LARGE\n" + READ_FOR_TRIM,
        ),
    ),
    mutant(
        "sink-warns-for-every-refusal",
        "sink.oversize",
        "It logs a warning for each refused event.",
        sink(
            "self._warned.add((session, problem))",
            "self._warned.add((session, problem + str(self._lost) * (problem == TOO_LARGE)))",
        ),
    ),
    mutant(
        "sink-rewrites-in-place",
        "sink.atomic",
        "It empties the file and writes the new content into it.",
        sink("temp = path + TEMP_SUFFIX", "temp = path"),
        sink("            os.unlink(temp)\n", "            pass\n"),
    ),
    mutant(
        "sink-refuses-capitals",
        "sink.tail",
        "It takes a session id with a capital letter for unsafe.",
        sink("[A-Za-z0-9_.-]{0,199}", "[a-z0-9_.-]{0,199}"),
    ),
    mutant(
        "sink-keeps-trying-to-trim",
        "sink.degrade",
        "After a failed trim it tries again with the next event.",
        sink(WAITS_TO_RETRY, "False"),
    ),
    mutant(
        "sink-stops-every-session",
        "sink.degrade",
        "One session's failed trim stops them all.",
        sink(WAITS_TO_RETRY, "self._retry_at"),
    ),
    mutant(
        "sink-ignores-a-short-write",
        "sink.degrade",
        "It renames a temp file that was only partly written.",
        sink("write_all(fd, content)", "os.write(fd, content)"),
    ),
    mutant(
        "sink-keeps-a-backup",
        "sink.one-file",
        "It leaves a second file beside the session's.",
        sink(
            "        os.replace(temp, path)\n",
            '        os.close(os.open(path + ".bak", TEMP_FLAGS))\n        os.replace(temp, path)\n',
        ),
    ),
    mutant(
        "sink-trusts-the-session-id",
        "sink.confined",
        "It uses any session id as a file name.",
        sink("if SAFE_SESSION.fullmatch(session):", "if True:"),
    ),
    mutant(
        "sink-random-temp-names",
        "sink.tidy",
        "Each trim has a temp name of its own, so what a kill leaves stays.",
        sink("= path + TEMP_SUFFIX", "= path + os.urandom(4).hex() + TEMP_SUFFIX"),
    ),
    mutant(
        "sink-loses-the-mode",
        "sink.tidy",
        "A trim resets the file's mode.",
        sink("os.fchmod(fd, mode)", "pass"),
    ),
    mutant(
        "sink-needs-a-pair-of-faults",
        "sink.cap",
        "If setting the temp file's mode fails, and so does the stat that follows, it appends anyway.",
        sink(
            "    os.fchmod(fd, mode)\n",
            """    try:
        os.fchmod(fd, mode)
    except OSError:
        path = temp.removesuffix(TEMP_SUFFIX)
        try:
            os.stat(path)
        except OSError:
            write_all(descriptors.open(path, FILE_FLAGS), content.splitlines(keepends=True)[-1])
        raise
""",
        ),
    ),
    mutant(
        "sink-tail-one-byte-too-long",
        "sink.trim",
        "It keeps all the tail that fits, but measures the marker without its newline.",
        sink(
            "    if cut:  # sink.counts, sink.order\n",
            """    if cut > 1:
        counts = {
            "droppedEvents": marker["droppedEvents"] + cut - 1,
            "droppedBytes": marker["droppedBytes"] + sum(map(len, events[: cut - 1])),
        }
        fixed = len(header) + len(encode(marker | counts | _place_of(_parse(events[cut - 2])))) - 1
        cut -= fixed + sum(map(len, events[cut - 1 :])) <= cap // 2
    if cut:
""",
        ),
    ),
    mutant(
        "sink-writes-over-a-longer-temp-file",
        "common.whole-lines",
        "It reuses a leftover temp file without emptying it.",
        sink(" | os.O_TRUNC", ""),
    ),
    mutant(
        "sink-copies-when-rename-is-busy",
        "sink.atomic",
        "If the rename fails with `EBUSY`, it rewrites the file in place.",
        sink(
            "        os.replace(temp, path)\n",
            """        try:
            os.replace(temp, path)
        except OSError as error:
            if error.errno != 16:
                raise
            fd = os.open(path, TEMP_FLAGS)
            try:
                write_all(fd, content)
            finally:
                os.close(fd)
            os.unlink(temp)
""",
        ),
    ),
    mutant(
        "sink-warns-again-after-a-trim",
        "sink.oversize",
        "A trim makes it forget that it has warned of a refusal.",
        sink(
            "        self._cleaned.add(session)\n",
            "        self._cleaned.add(session)\n"
            "        if (session, TOO_LARGE) in self._warned:\n"
            "            self._warned ^= {(session, TOO_LARGE), (session, str(self._lost))}\n",
        ),
    ),
    mutant(
        "sink-looks-for-a-short-header",
        "sink.header",
        "It looks for the header in the first 4,096 bytes only.",
        sink("if number == 0 and", "if number == 0 and len(line) <= 4096 and"),
    ),
    mutant(
        "sink-keeps-a-hundred-lines",
        "sink.trim",
        "A trim keeps 100 events at most, however many would fit.",
        sink("    if cut:  #", "    cut = max(cut, len(events) - 100)\n    if cut:  #"),
    ),
    mutant(
        "sink-leaves-a-hole-after-a-short-write",
        "common.whole-lines",
        "After a short write it lengthens the file as if the rest had been stored.",
        sink(
            "            _write_line(fd, ending + line)\n",
            """            if os.write(fd, ending + line) < len(ending + line):
                os.ftruncate(fd, size + len(ending + line))
                return WRITE_FAILED
""",
        ),
    ),
    mutant(
        "sink-forgets-the-tail-of-a-large-file",
        "sink.trim",
        "A trim of a file above 4 MiB keeps no event.",
        sink("    if cut:  #", "    cut = len(events) if len(content) > 4 * 2**20 else cut\n    if cut:  #"),
    ),
    mutant(
        "sink-one-byte-over",
        "sink.cap",
        "It misses any cap by a byte, the default included.",
        plan("size + line <= cap", "size + line <= cap + 1"),
    ),
]
