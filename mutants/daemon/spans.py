"""Daemons that record the wrong spans, or obey the wrong client."""

from tailproof.mutants import Patch, mutant

MUTANTS = [
    mutant(
        "daemon-setting-records-all",
        "daemon.gating",
        "With only the setting on, every name is recorded.",
        Patch("daemon", " and name in SESSION_NAMES", ""),
    ),
    mutant(
        "daemon-records-after-off",
        "daemon.gating",
        "A live span is recorded although both switches have gone off.",
        Patch("daemon", "(self._open and (self._diagnostics() or self._open_telemetry))", "self._open"),
    ),
    mutant(
        "daemon-ends-twice",
        "daemon.gating",
        "A second end records the span again.",
        Patch("daemon", "span.fields, None", "span.fields, span.fields"),
    ),
    mutant(
        "daemon-exports-diagnostics",
        "daemon.gating",
        "Spans are exported while the setting is off.",
        Patch("daemon", "if self._exporter and self._open_telemetry:", "if self._exporter:"),
    ),
    mutant(
        "daemon-file-while-off",
        "daemon.gating",
        "The file is created at start-up, while all is off.",
        Patch(
            "daemon.file",
            "self.errors = 0\n",
            "self.errors = 0\n"
            "        with suppress(OSError):\n"
            "            os.close(os.open(self._path, FLAGS, PRIVATE))\n",
        ),
    ),
    mutant(
        "daemon-forgets-a-role",
        "daemon.gating",
        "The role `dream` is taken for invalid.",
        Patch("daemon_schema", "dream|", ""),
    ),
    mutant(
        "daemon-ring-one-over",
        "daemon.ring",
        "The ring holds one span too many.",
        Patch("daemon", "len(self._ring), self._ring_spans", "len(self._ring), self._ring_spans + 1"),
    ),
    mutant(
        "daemon-limit-before-filter",
        "daemon.ring",
        "A query takes the newest spans first, and then filters.",
        Patch(
            "daemon.control",
            'spans = report["spans"]',
            'limit = command.get("limit")\n'
            '        spans = report["spans"][-limit if type(limit) is int else 0 :]',
        ),
    ),
    mutant(
        "daemon-limit-513",
        "daemon.ring",
        "A query may ask for 513 spans.",
        Patch("daemon.control", "MAX_LIMIT = 512", "MAX_LIMIT = 513"),
    ),
    mutant(
        "daemon-ring-of-500",
        "common.defaults",
        "The default ring holds 500 spans.",
        Patch("daemon", "RING_SPANS = 512", "RING_SPANS = 500"),
    ),
    mutant(
        "daemon-on-by-default",
        "common.defaults",
        "Diagnostics are on unless `daemonWide` is false.",
        Patch("daemon", "daemon_wide: bool = False", "daemon_wide: bool = True"),
    ),
    mutant(
        "daemon-invalid-not-counted",
        "daemon.counters",
        "A span with invalid metadata is not counted as dropped.",
        Patch("daemon", "self._dropped += 1", "pass"),
    ),
    mutant(
        "daemon-keeps-error-text",
        "daemon.content-free",
        "The text of the host's exception is stored in the span.",
        Patch(
            "daemon",
            'self._record({**fields, "durationMs"',
            'fields.update({"error": outcome["error"]} if "error" in outcome else {})\n'
            '            self._record({**fields, "durationMs"',
        ),
    ),
    mutant(
        "daemon-unknown-keys-pass",
        "daemon.content-free",
        "Metadata keys that it does not know are let through.",
        Patch(
            "daemon_schema",
            "return key in COUNTS and type(value) is int and 0 <= value <= MAX_COUNT",
            "return key not in COUNTS or (type(value) is int and 0 <= value <= MAX_COUNT)",
        ),
    ),
    mutant(
        "daemon-id-with-newline",
        "daemon.content-free",
        "An id may end in a newline, as `$` allows.",
        Patch("daemon_schema", '{26}"', '{26}\\n?"'),
    ),
    mutant(
        "daemon-count-of-2-53",
        "daemon.content-free",
        "2^53 is taken for a count.",
        Patch("daemon_schema", "2**53 - 1", "2**53"),
    ),
    mutant(
        "daemon-long-sample",
        "daemon.content-free",
        "A sample may last a millisecond more than a day.",
        Patch("daemon_schema", "86_400_000", "86_400_001"),
    ),
    mutant(
        "daemon-sample-with-extras",
        "daemon.content-free",
        "A sample may have further keys.",
        Patch("daemon_schema", "sample.keys() == SAMPLE_KEYS", "sample.keys() >= SAMPLE_KEYS"),
    ),
    mutant(
        "daemon-ignores-end-metadata",
        "common.whole-lines",
        "Metadata given at the start wins over that given at the end.",
        Patch(
            "daemon",
            'fields["metadata"].update(outcome.get("metadata", {}))',
            'later = outcome.get("metadata", {})\n'
            '            first = dict(e for e in fields["metadata"].items() if self._schema.allows(*e))\n'
            '            fields["metadata"].update(later)\n'
            "            if all(self._schema.allows(*entry) for entry in later.items()):\n"
            '                fields["metadata"].update(first)',
        ),
    ),
    mutant(
        "daemon-one-open-turn",
        "daemon.correlation",
        "Starting a turn makes it forget the others.",
        Patch("daemon", "if turn_id:\n", "if turn_id:\n            self._turns.clear()\n"),
    ),
    mutant(
        "daemon-turn-never-ends",
        "daemon.correlation",
        "A turn that has ended still gets children.",
        Patch("daemon", "self._turns.pop(span.turn_id, None)", "pass"),
    ),
    mutant(
        "daemon-one-trace-for-all",
        "daemon.correlation",
        "All sessions share a trace id.",
        Patch("daemon", " + session_id.encode()", ""),
    ),
    mutant(
        "daemon-sample-starts-now",
        "daemon.correlation",
        "A sample starts when it is received.",
        Patch("daemon", ' - sample["durationMs"]', ""),
    ),
    mutant(
        "daemon-remote-opts-in",
        "daemon.access",
        "A remote connection may opt in.",
        Patch("daemon.control", "self._kind == LOCAL", "self._kind in (LOCAL, REMOTE)"),
    ),
    mutant(
        "daemon-viewer-sets",
        "daemon.access",
        "A read-only remote may change the setting.",
        Patch("daemon.control", "_allow(self._kind in (LOCAL, REMOTE))", "pass"),
    ),
    mutant(
        "daemon-opt-in-outlives",
        "daemon.access",
        "An opt-in lasts after its connection has gone.",
        Patch("daemon.control", "self._daemon.set_opt_in(self, False)", "pass"),
    ),
    mutant(
        "daemon-wide-is-opt-in",
        "daemon.access",
        "`daemonWide` lets any connection send samples.",
        Patch(
            "daemon",
            "return connection in self._opted_in",
            "return self._daemon_wide or connection in self._opted_in",
        ),
    ),
    mutant(
        "daemon-forgets-setting",
        "daemon.setting",
        "The setting does not survive a restart.",
        Patch("daemon", "self._setting_file.store(on)", "pass"),
    ),
    mutant(
        "daemon-setting-sticks-on",
        "daemon.setting",
        "Turning the setting off is not stored.",
        Patch("daemon.file", "os.unlink(self._path)", "pass"),
    ),
    mutant(
        "daemon-first-flag-wins",
        "daemon.flags",
        "The first flag wins.",
        Patch("daemon.flags", "choices[-1]", "choices[:2][-1]"),
    ),
    mutant(
        "daemon-flags-after-dashes",
        "daemon.flags",
        "Flags after `--` are consumed.",
        Patch("daemon.flags", 'argv.index("--") if "--" in argv else len(argv)', "len(argv)"),
    ),
    mutant(
        "daemon-trace-false-is-true",
        "daemon.flags",
        "`--trace=false` turns tracing on.",
        Patch("daemon.flags", '"--trace=false": False', '"--trace=false": True'),
    ),
]
