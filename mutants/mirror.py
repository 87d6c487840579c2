"""Faulty mirrors."""

from functools import partial

from tailproof.mutants import Patch, mutant

mirror, plan, files = (partial(Patch, module) for module in ("mirror", "mirror_plan", "mirror_files"))

ROOM = "Room(self._current.size, self._cap, self._queued, self._bound)"
FRESH_FITS = "fits(Room(0, room.cap, room.queued, room.bound), rotation_marker + line)"
ROTATE = "room.size + drop_marker + line > room.cap"
GOALS = "[(file, file.size) for file in self._unfinished]"
MARK_AT_CLOSE = "if marker and not (self._closed or self._failure) and fits(self._room(), len(marker)):"
FREE_THE_SHARE = "self._dequeue(file, len(file.unwritten))"
GO_OFF = "        if file is self._current:\n            self._failure = cause\n"
RENAME = "            os.replace(self._path, self._old_path)\n"
WRITE = "            count = os.write(fd, batch)\n"
DRAIN = "self._drain_shared(file)\n            except OSError as error:\n"
IF_OFF = "        if self._failure:  # mirror.stays-off\n"
IF_ACCEPTED = "        if plan.accept:\n"
ENQUEUE = "            self._enqueue(file, if_rotated if plan.rotate else if_appended, line)\n"
LET_DROPS_ROTATE = mirror(IF_ACCEPTED, "        self._make_current(file)\n" + IF_ACCEPTED)

MUTANTS = [
    mutant(
        "mirror-burst-passes-the-cap",
        "mirror.cap",
        "It goes by the bytes written so far, so a start-up burst passes the cap.",
        mirror(ROOM, "Room(self._current.settled(), self._cap, self._queued, self._bound)"),
    ),
    mutant(
        "mirror-restart-passes-the-cap",
        "mirror.cap",
        "It takes the file that it finds for an empty one.",
        mirror("        self._current.size = size\n", ""),
    ),
    mutant(
        "mirror-writes-an-oversized-line",
        "mirror.cap",
        "A line that fits no file goes into a fresh one all the same.",
        plan(FRESH_FITS, "room.queued + rotation_marker + line <= room.bound"),
    ),
    mutant(
        "mirror-rotation-marker-uncounted",
        "mirror.cap",
        "The rotation marker does not count towards the fresh file's size.",
        mirror(ENQUEUE, ENQUEUE + "            file.size -= len(if_rotated) if plan.rotate else 0\n"),
    ),
    mutant(
        "mirror-last-marker-passes-the-cap",
        "mirror.cap",
        "At close it appends the drop marker to a full file.",
        mirror("fits(self._room(), len(marker))", "len(marker) <= self._bound"),
    ),
    mutant(
        "mirror-counts-characters",
        "mirror.cap",
        "It plans with characters rather than bytes.",
        mirror("self._drops, len(line),", "self._drops, len(line.decode()),"),
    ),
    mutant(
        "mirror-keeps-a-third-file",
        "mirror.two-files",
        "A rotation moves the old file to `events.2.jsonl`.",
        mirror(
            RENAME,
            "            with suppress(FileNotFoundError):\n"
            '                os.replace(self._old_path, self._old_path[:-7] + "2.jsonl")\n' + RENAME,
        ),
    ),
    mutant(
        "mirror-rotation-waits-for-the-disk",
        "mirror.async",
        "Before it rotates, `emit` waits for the old file to be written.",
        mirror(IF_ACCEPTED, "        if plan.rotate:\n            self._flush()\n" + IF_ACCEPTED),
    ),
    mutant(
        "mirror-swaps-lines",
        "mirror.order",
        "A batch is written newest line first.",
        mirror(
            "return bytes(file.unwritten)",
            'return b"".join(reversed(bytes(file.unwritten).splitlines(keepends=True)))',
        ),
    ),
    mutant(
        "mirror-empties-the-inherited-file",
        "mirror.order",
        "It opens the file that it finds with O_TRUNC.",
        files("os.O_RDWR | os.O_APPEND", "os.O_RDWR | os.O_TRUNC | os.O_APPEND"),
    ),
    mutant(
        "mirror-loses-the-rotating-line",
        "mirror.order",
        "The line that causes a rotation is not written.",
        mirror("else if_appended, line)", 'else if_appended, b"" if plan.rotate else line)'),
    ),
    mutant(
        "mirror-rotates-on-an-exact-fit",
        "mirror.rotation",
        "It rotates when a write would fill the file exactly.",
        plan(ROTATE, "room.size + drop_marker + line >= room.cap"),
    ),
    mutant(
        "mirror-marker-gives-the-cap",
        "mirror.rotation",
        "`rotatedBytes` is the cap rather than the old file's size.",
        mirror("rotation_marker(current.size,", "rotation_marker(self._cap,"),
    ),
    mutant(
        "mirror-rotates-then-drops",
        "mirror.fit-first",
        "A line that fits no file rotates the kept events away before it is dropped.",
        plan("Plan(False, False,", "Plan(False, rotate and line > room.cap,"),
        LET_DROPS_ROTATE,
    ),
    mutant(
        "mirror-rotates-with-a-full-queue",
        "mirror.rotation",
        "It rotates before it looks at the queue.",
        plan("Plan(False, False,", "Plan(False, rotate and rotation_marker + line <= room.cap,"),
        LET_DROPS_ROTATE,
    ),
    mutant(
        "mirror-queue-per-file",
        "mirror.queue",
        "The bound applies to each file, not to their sum.",
        mirror(ROOM, "Room(self._current.size, self._cap, len(self._current.unwritten), self._bound)"),
        plan("Room(0, room.cap, room.queued, room.bound)", "Room(0, room.cap, 0, room.bound)"),
    ),
    mutant(
        "mirror-rotation-marker-skips-the-bound",
        "mirror.queue",
        "The rotation marker is not tested against the bound.",
        plan(
            "Room(0, room.cap, room.queued, room.bound)",
            "Room(0, room.cap, room.queued - rotation_marker, room.bound)",
        ),
    ),
    mutant(
        "mirror-marker-under-a-tiny-bound",
        "mirror.queue",
        "At close a marker gets through even a bound of 1 byte.",
        mirror("fits(self._room(), len(marker))", "self._current.size + len(marker) <= self._cap"),
    ),
    mutant(
        "mirror-write-in-flight-is-free",
        "mirror.queue",
        "Bytes stop counting as queued once they are passed to a write.",
        mirror(
            WRITE,
            "            self._queued -= len(batch)\n"
            "            try:\n    " + WRITE + "            finally:\n"
            "                self._queued += len(batch)\n",
        ),
    ),
    mutant(
        "mirror-drops-at-the-bound",
        "mirror.accepts",
        "A write that reaches the bound exactly is dropped.",
        plan("write <= room.bound", "write < room.bound"),
    ),
    mutant(
        "mirror-markers-clog-the-queue",
        "mirror.accepts",
        "The bytes of a rotation marker are never taken off the queue.",
        mirror(ENQUEUE, ENQUEUE + "            self._queued += len(if_rotated) if plan.rotate else 0\n"),
    ),
    mutant(
        "mirror-last-drops-unmarked",
        "mirror.drop-marker",
        "Drops at the end get no marker.",
        mirror(MARK_AT_CLOSE, "if False:"),
    ),
    mutant(
        "mirror-marks-before-it-drains",
        "mirror.drop-marker",
        "`close` tries the marker against a full queue, and so leaves it out.",
        mirror("        self._flush()  # first, so that the queue has room for the marker\n", ""),
    ),
    mutant(
        "mirror-marks-drops-twice",
        "mirror.drop-marker",
        "Drops that a rotation marker has told of get a drop marker too.",
        mirror(
            "self._marked = line.drops  #",
            'self._marked = self._marked if b"rotatedBytes" in write else line.drops  #',
        ),
    ),
    mutant(
        "mirror-counts-planned-rotations",
        "mirror.counts",
        "A rename that failed counts as a rotation.",
        mirror('"rotations": on_disk[-1].rotations,', '"rotations": self._current.rotations,'),
    ),
    mutant(
        "mirror-counts-drops-while-off",
        "mirror.counts",
        "Events emitted while it is off count as drops.",
        mirror(
            IF_OFF,
            IF_OFF
            + "            self._drops = Drops(self._drops.events + 1, self._drops.size + len(line))\n",
        ),
    ),
    mutant(
        "mirror-flush-forgets-the-old-file",
        "mirror.flush",
        "`flush` waits for the current file only.",
        mirror(GOALS, "[(self._current, self._current.size)]"),
    ),
    mutant(
        "mirror-flush-gives-up",
        "mirror.flush",
        "`flush` waits for one second at most.",
        mirror("for file, size in goals))", "for file, size in goals), 1)"),
    ),
    mutant(
        "mirror-flush-returns-on-any-failure",
        "mirror.flush",
        "When the old file fails while the live write is held, `flush` returns early.",
        mirror(FREE_THE_SHARE, "self._failed = True\n        " + FREE_THE_SHARE),
        mirror("lambda: all(file.settled()", 'lambda: hasattr(self, "_failed") or all(file.settled()'),
    ),
    mutant(
        "mirror-flush-hangs-on-the-old-file",
        "common.no-hang",
        "When the old file fails while the live write is held, `flush` waits for its lines for ever.",
        mirror(
            FREE_THE_SHARE,
            "self._queued -= len(file.unwritten) * (file is not self._current)\n"
            "        self._dequeue(file, len(file.unwritten) * (file is self._current))",
        ),
    ),
    mutant(
        "mirror-old-failure-turns-it-off",
        "mirror.isolation",
        "The failure of a rotated-out file turns the mirror off.",
        mirror(GO_OFF, "        self._failure = cause\n"),
    ),
    mutant(
        "mirror-old-failure-frees-nothing",
        "mirror.isolation",
        "A failed old file keeps its share of the queue.",
        mirror(FREE_THE_SHARE, "self._queued += len(file.unwritten)\n        " + FREE_THE_SHARE),
    ),
    mutant(
        "mirror-old-failure-frees-everything",
        "mirror.isolation",
        "A failed old file frees the current file's share of the queue too.",
        mirror(GO_OFF, GO_OFF + "        self._queued = 0\n"),
    ),
    mutant(
        "mirror-comes-back-after-a-write",
        "mirror.stays-off",
        "After a failed write it drops that batch and goes on.",
        mirror(
            WRITE,
            "            try:\n    "
            + WRITE
            + "            except OSError:\n                count = len(batch)\n",
        ),
    ),
    mutant(
        "mirror-retries-a-failed-rename",
        "mirror.stays-off",
        "After a failed rename it stays on, and rotates again later.",
        mirror(
            "self._unopened.popleft(), error)\n            return None\n",
            "self._unopened.popleft(), error)\n"
            '                self._failure, self._current.size = "", self._cap\n'
            "            return file, None\n",
        ),
    ),
    mutant(
        "mirror-default-cap-65-mib",
        "common.defaults",
        "Its default cap is 65 MiB.",
        mirror("MAX_FILE_BYTES = 64 *", "MAX_FILE_BYTES = 65 *"),
    ),
    mutant(
        "mirror-default-bound-decimal",
        "common.defaults",
        "Its default bound is 16,000,000 bytes.",
        mirror("MAX_QUEUED_BYTES = 16 * 1024 * 1024", "MAX_QUEUED_BYTES = 16_000_000"),
    ),
    mutant(
        "mirror-default-bound-17-mib",
        "common.defaults",
        "Its default bound is 17 MiB.",
        mirror("MAX_QUEUED_BYTES = 16 *", "MAX_QUEUED_BYTES = 17 *"),
    ),
    mutant(
        "mirror-repeats-a-short-write",
        "common.whole-lines",
        "After a short write it writes the whole batch again.",
        mirror(WRITE, WRITE + "            if count < len(batch):\n                continue\n"),
    ),
    mutant(
        "mirror-pads-a-short-write",
        "common.whole-lines",
        "After a short write it skips the rest, which leaves NUL bytes, and goes off.",
        mirror(
            WRITE,
            WRITE + "            if count < len(batch):\n"
            "                os.write(fd, bytes(len(batch) - count))\n"
            "                raise OSError\n",
        ),
    ),
    mutant(
        "mirror-glues-to-a-fragment",
        "common.torn-tail",
        "It appends to an inherited fragment.",
        mirror("if size < self._cap and ends_in_fragment(fd, size):", "if False:"),
    ),
    mutant(
        "mirror-ledger-forgets-replaced-files",
        "common.ledger",
        "Events in a file that a rotation replaced are not counted as lost.",
        mirror("deque([file], maxlen=2)", "deque([file])"),
    ),
    mutant(
        "mirror-leaks-the-old-file",
        "common.no-leak",
        "A rotated-out file is never closed.",
        mirror(
            "reports\n                os.close(fd)",
            "\n                file is self._current and os.close(fd)",
        ),
    ),
    mutant(
        "mirror-stream-error-kills-the-host",
        "common.no-throw",
        "Nothing handles a write error of a rotated-out file.",
        mirror(DRAIN, DRAIN + "                if file is not self._current:\n                    raise\n"),
    ),
    mutant(
        "mirror-close-leaves-its-marker-queued",
        "mirror.flush",
        "`close` waits for the events, but not for its own marker.",
        mirror("for thread in self._threads:", "for thread in self._threads * (not self._queued):"),
        mirror("self._call(self._flush)  #", "pass  #"),
    ),
    mutant(
        "mirror-torn-old-file-keeps-a-share",
        "mirror.isolation",
        "When an old file fails inside a line, the stored part of that line is put back on the queue.",
        mirror(WRITE, WRITE + '            file.torn = count - 1 - batch.rfind(b"\\n", 0, count)\n'),
        mirror(FREE_THE_SHARE, 'self._queued += getattr(file, "torn", 0)\n        ' + FREE_THE_SHARE),
    ),
    mutant(
        "mirror-survives-a-failed-marker",
        "mirror.stays-off",
        "It goes on after a failed write that began with a drop marker.",
        mirror(
            WRITE,
            "            try:\n    " + WRITE + "            except OSError:\n"
            '                if not batch.startswith(b\'{"kind":"mirror-dropped\'):\n'
            "                    raise\n"
            "                count = len(batch)\n",
        ),
    ),
    mutant(
        "mirror-tenth-marker-is-a-byte-longer",
        "mirror.cap",
        "It sizes the rotation marker before it raises `rotations`.",
        mirror(
            "len(if_appended), len(if_rotated))",
            "len(if_appended), len(if_rotated) - (self._current.rotations == 9))",
        ),
    ),
    mutant(
        "mirror-queue-of-1024-lines",
        "mirror.accepts",
        "Its queue has room for 1,024 lines, whatever their size.",
        mirror(ROOM, ROOM.replace("self._bound", "self._bound * (len(self._current.lines) < 1024)")),
    ),
    mutant(
        "mirror-rotates-on-an-exact-fit-with-a-marker",
        "mirror.rotation",
        "It rotates when a drop marker and its line would fill the file exactly.",
        plan(ROTATE, "room.size + drop_marker + line + bool(drop_marker) > room.cap"),
    ),
    mutant(
        "mirror-goes-on-over-quota",
        "mirror.stays-off",
        "It takes `EDQUOT` for a passing error, drops that batch and goes on.",
        mirror(
            WRITE,
            "            try:\n    " + WRITE + "            except OSError as error:\n"
            "                if error.errno != __import__('errno').EDQUOT:\n"
            "                    raise\n"
            "                count = len(batch)\n",
        ),
    ),
]
