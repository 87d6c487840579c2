"""Daemons that go wrong only in a corner: one key, one status, one order of events."""

from tailproof.mutants import Mutant, Patch, mutant


def _corner(name: str, rule: str, fault: str, *patches: tuple[str, str, str]) -> Mutant:
    return mutant(f"daemon-{name}", f"daemon.{rule}", fault, *(Patch(*patch) for patch in patches))


MUTANTS = [
    _corner(
        "fractional-first-token",
        "content-free",
        "`firstTokenMs` may have a fraction.",
        (
            "daemon_schema",
            "type(value) is int and",
            'type(value) in (int, key == "firstTokenMs" and float) and',
        ),
    ),
    _corner(
        "error-text-when-cancelled",
        "content-free",
        "A cancelled span keeps the error text.",
        (
            "daemon",
            "self._turns.pop(span.turn_id, None)",
            "self._turns.pop(span.turn_id, None)\n"
            '            fields.update(outcome if outcome["status"] == "cancelled"'
            ' and "error" in outcome else {})',
        ),
    ),
    _corner(
        "sample-without-metadata",
        "content-free",
        "A sample without metadata gets an empty one.",
        (
            "daemon.control",
            "        match command:",
            '        command.get("sample", {}).setdefault("metadata", {})\n        match command:',
        ),
    ),
    _corner(
        "trace-from-id-prefix",
        "correlation",
        "Only the time part of a session's id goes into its trace id.",
        ("daemon", "session_id.encode()", "session_id[:14].encode()"),
    ),
    _corner(
        "forgets-sessions",
        "correlation",
        "After 256 sessions, all get new trace ids.",
        (
            "daemon",
            "self._salt = os.urandom(TRACE_ID_BYTES)",
            "self._salt, self._known = os.urandom(TRACE_ID_BYTES), set()",
        ),
        (
            "daemon",
            "        return hashlib",
            "        self._known.add(session_id)\n"
            '        self._salt += b"x" * (len(self._known) == 256)\n'
            "        return hashlib",
        ),
    ),
    _corner(
        "invalid-turn-stays-open",
        "correlation",
        "A turn that is dropped for its metadata stays open.",
        ("daemon", "self._turns.pop(span.turn_id, None)", "pass"),
        (
            "daemon",
            "        self._ring.append(span)",
            "        self._ring.append(span)\n"
            '        self._turns.pop(span["name"] == TURN and span["metadata"].get("turnId"), None)',
        ),
    ),
    _corner(
        "enabled-per-connection",
        "access",
        "A query's `enabled` ignores the opt-in of other connections.",
        (
            "daemon.control",
            '"spans": spans}',
            '"spans": spans, "enabled": self._daemon._daemon_wide or self._daemon.has_opted_in(self)}',
        ),
    ),
    _corner(
        "query-of-100",
        "ring",
        "A query without a limit returns 100 spans.",
        (
            "daemon.control",
            '        if "limit" in command:',
            '        command = {"limit": 100, **command}\n        if "limit" in command:',
        ),
    ),
    _corner(
        "opt-out-ends-daemon-wide",
        "gating",
        "Opting out also turns `daemonWide` off.",
        (
            "daemon",
            "self._opted_in.discard(connection)",
            "self._opted_in.discard(connection)\n                self._daemon_wide = False",
        ),
    ),
    _corner(
        "remote-setting-not-stored",
        "setting",
        "The setting is not stored if a remote changed it.",
        (
            "daemon.control",
            "self._daemon.set_open_telemetry(on)",
            "self._daemon.set_open_telemetry(on)\n"
            "                if self._kind == REMOTE:\n"
            "                    self._daemon._setting_file.store(False)",
        ),
    ),
    _corner(
        "trims-environment",
        "flags",
        "Spaces around the environment value are ignored.",
        ("daemon.flags", 'env == "1"', '(env or "").strip() == "1"'),
    ),
    _corner(
        "any-loopback",
        "endpoint",
        "Any address in 127.0.0.0/24 is accepted.",
        ("daemon.endpoint", "127\\.0\\.0\\.1|", "127\\.0\\.0\\.[0-9]+|"),
    ),
    _corner(
        "group-may-read",
        "private",
        "The mode is set only if others have access.",
        ("daemon.file", "stat.S_IMODE(status.st_mode) != PRIVATE", "status.st_mode & 0o007"),
    ),
    _corner(
        "trusts-path-after-a-write",
        "private",
        "Once a line is written, a symlink is followed.",
        (
            "daemon.file",
            "descriptors.open(self._path, FLAGS,",
            "descriptors.open(self._path, FLAGS & ~os.O_NOFOLLOW if self.kept else FLAGS,",
        ),
    ),
    _corner(
        "gives-up-after-ten",
        "counters",
        "After ten write errors, the file is not tried again.",
        (
            "daemon.file",
            "if plan == REFUSE:",
            "if plan == REFUSE or (self.errors >= 10 and len(line) < self._cap):",
        ),
    ),
    _corner(
        "diagnostics-keep-queue",
        "export-discard",
        "The queue is kept if diagnostics are on.",
        ("daemon", "self._exporter and not on", "self._exporter and not (on or self._diagnostics())"),
    ),
    _corner(
        "batch-sorted-by-start",
        "otlp",
        "A batch is sorted by start time.",
        (
            "daemon.otlp",
            "for span in spans]",
            'for span in sorted(spans, key=lambda span: span["startedAt"])]',
        ),
    ),
    _corner(
        "not-modified-succeeds",
        "export-failure",
        "Status 304 is a success.",
        ("daemon.export", "< HTTPStatus.MULTIPLE_CHOICES", "in (*range(300), 304)"),
    ),
    _corner(
        "splits-large-batch",
        "export-failure",
        "After status 413, the first span is sent again alone.",
        (
            "daemon.export",
            "            return response.status <",
            "            if response.status == 413 and len(batch) > 1:\n"
            "                self._deliver(batch[:1])\n"
            "            return response.status <",
        ),
    ),
    _corner(
        "ignores-trailing-text",
        "export-failure",
        "Text after the JSON of a response is ignored.",
        ("post", "json.loads(self.body)", "json.JSONDecoder().raw_decode(self.body.decode().lstrip())[0]"),
    ),
]
