"""The judge of the `daemon` profile.

`daemon_model` works out from the requests what should become of each span. This module feeds it, judges
the replies, and hands what else is seen to the parts that judge spans, the file, export and reports.
"""

import json

from tailproof.spec.history import (
    Call,
    CollectorChanged,
    Died,
    Files,
    Healed,
    Held,
    Hindered,
    Hung,
    Json,
    Killed,
    Placed,
    PostAbandoned,
    PostAnswered,
    Posted,
    Quiet,
    Reply,
    Request,
    Rest,
    Setting,
    Stepped,
)
from tailproof.spec.rules.daemon_export import ExportRules
from tailproof.spec.rules.daemon_file import FileRules, Lines
from tailproof.spec.rules.daemon_http import judge_post
from tailproof.spec.rules.daemon_model import Entry, Model, Moment
from tailproof.spec.rules.daemon_report import ReportRules
from tailproof.spec.rules.daemon_spans import Spans
from tailproof.spec.rules.daemon_startup import judge_endpoint, judge_flags
from tailproof.spec.rules.daemon_switches import Switches
from tailproof.spec.rules.daemon_terms import SECRET, TOKEN, TRACE, number_of, show
from tailproof.spec.rules.daemon_trap import Trap, is_trapped
from tailproof.spec.rules.daemon_waits import SHUTDOWN_DEADLINES, judge_recording, judge_shutdown
from tailproof.spec.rules.old_judge import Judge

PRIVATE_MODE = 0o600
FEW_CALLS = 100  # a request with more file calls may be slow because of the checker


def records_spans(op: str, fields: Json) -> bool:
    return op in ("emit", "start", "end") or "sample" in fields.get("command", {})


class DaemonJudge(Judge):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.entries: dict[int, Entry] = {}
        self.lines = Lines()
        self.switches = Switches(self)
        self.files: Files = {}
        self.healthy = True  # the collector
        self._trap: Trap | None = None
        self._request = Request("", {}, 0)
        self._moment = Moment(0)
        self._refusals: set[str] = set()  # what the pending command may be answered with
        self._calls = 0  # file calls during the pending request. A held write counts as many.
        self._in_shadow = False  # a fault has fired, and the process has not been quiet since
        self._turns_off = False  # the pending request turns the setting off
        self._doing = ""
        self._probing = False  # the instance is only there to try an endpoint
        self._begin({}, 0)

    def _begin(self, config: Json, now: float) -> None:
        self.model = Model(self, config, self.entries, setting=self.switches.at_open(config))
        self.spans = Spans(self.model)
        self.file = FileRules(self.model, self.spans, self.lines)
        self.file.unwritable = self._trap is not None
        self.export = ExportRules(self.model, healthy=self.healthy, now=now)
        self.reports = ReportRules(self.file, self.export)
        self._files_at_open = self.files
        self._emitted_late = False
        self._close_at_risk = False  # the collector misbehaved, with spans still to send

    # Requests.

    def on_stepped(self, record: Stepped) -> None:
        super().on_stepped(record)
        self._doing = record.step.as_json()["do"]

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        self._request, self._moment, self._calls = request, Moment(request.time), 0
        op, fields, model = request.op, request.fields, self.model
        before, was_on = len(model.recorded), model.setting
        if op == "open":
            self._turns_off = False
            self._probing = self._doing == "endpoint"
            self._begin(self.config, request.time)
            return
        if op == "emit":
            self._emitted_late |= model.closed
            for event in fields["events"]:
                model.end(model.start(event, self._moment), event, self._moment)
        elif op == "start":
            model.start(fields, self._moment)
        elif op == "end":
            model.end(fields["span"], fields, self._moment)
        elif op == "command":
            self._on_command(fields["conn"], fields["command"])
        elif op == "close":
            model.closed = True
            self._close_at_risk = not self.healthy and bool(self.export.in_flight() or self.export.waiting)
            self.export.release()
        if op != "command" or not self._refusals:
            self.switches.apply(model, op, fields)
        self._turns_off = was_on and not model.setting
        if self._turns_off:
            self.export.release()
        for entry in model.recorded[before:]:
            self.export.waiting += [entry] if entry.exported else []
            if self._in_shadow or self._obstacle_set:
                self.file.excused.add(entry)

    def _on_command(self, conn: str, command: Json) -> None:
        self._refusals = self.model.refusals(conn, command)
        sample = command.get("sample")
        if isinstance(sample, dict) and number_of(sample) is not None:
            entry = self.model.start(sample, self._moment)
            if self._refusals:
                entry.fate = "gated" if "forbidden" in self._refusals else "refused"
                entry.given["status"] = None
                self.spans.gating_rule = "daemon.access" if entry.fate == "gated" else self.spans.gating_rule
            else:
                self.model.end(entry, sample, self._moment)

    # Replies.

    def on_reply(self, reply: Reply) -> None:
        self._moment.latest = reply.time
        op, fields, body = reply.op, self._request.fields, reply.body
        if "token" in self.config:
            text = json.dumps(body)
            self.check("daemon.token", TOKEN not in text, "no token in a reply", f"it in the reply to {op}")
        if op == "open" and "endpoint" in self.config:
            judge_endpoint(self, reply)
        if "threw" in body and self._trap and self._trap.special:
            self._trap.fail(f"{op} throw {body['threw']!s:.200}")
        elif not (op == "open" and self._probing):
            super().on_reply(reply)
        if "threw" in body and op not in ("open", "flush", "close", "stats"):
            self.lost = True  # it may have stopped anywhere in the request
        elif op == "command":
            self._judge_command(fields["command"], body, reply.time)
        elif op == "flags":
            judge_flags(self, fields, body)
        elif op == "stats" and isinstance(body.get("stats"), dict) and not self._probing:
            self._judge_report(body["stats"], reply.time)
        elif op == "close" and self._close_at_risk and self._calls <= FEW_CALLS:
            judge_shutdown(self.export, reply.time - self._request.time)
        if self._turns_off:
            self.export.discard(reply.time)
        if records_spans(op, fields) and self._calls <= FEW_CALLS:
            judge_recording(self.export, self._request, reply.time)
        if self.spans.gating_rule == "daemon.access" and not self.switches.suspect:
            self.spans.gating_rule = "daemon.gating"

    def _judge_command(self, command: Json, body: Json, now: float) -> None:
        kind, code, refusals = command["type"], body.get("refused"), self._refusals
        rule = "daemon.access"
        if "forbidden" not in refusals and "invalid_command" in {*refusals, code}:
            rule = {"trace.query": "daemon.ring", "trace.record": "daemon.content-free"}.get(kind, rule)
        holds = code in refusals if refusals else body["ok"]
        who = self.model.kinds[self._request.fields["conn"]]
        expected = f"{' or '.join(sorted(refusals)) or 'success'} for {show(command)} from a {who} connection"
        if not self.check(rule, holds, expected, code or "success"):
            self.lost = kind != "trace.query" and body["ok"] == bool(refusals)
        elif kind == "trace.query" and body["ok"]:
            result = body.get("result")
            self._judge_report(result if isinstance(result, dict) else {}, now, command)

    def _judge_report(self, report: Json, now: float, query: Json | None = None) -> None:
        if SECRET in json.dumps({**report, "spans": None}):
            self.fail("daemon.content-free", "no error text in a report", show({**report, "spans": "..."}))
        if self._emitted_late:
            return
        if not self.model.closed:
            self.spans.gating_rule = self.switches.judge_report(self.model, report) or "daemon.gating"
        if query:
            self.reports.judge_query(report, query)
        else:
            self.reports.judge_ring(report)
        if not self.lost and self.reports.has_counters(report):
            self.export.judge_errors(report["exportErrors"], now)
            if not self.lost:
                self.reports.judge_dropped(report)

    def on_hung(self, record: Hung) -> None:
        seen = f"no reply to {record.op} after {record.seconds:.1f} s"
        if self._trap and self._trap.special:
            self._trap.fail(seen, timing=True)
        elif record.op == "close" and self._close_at_risk:
            self.fail(
                "daemon.shutdown", f"close to return within {SHUTDOWN_DEADLINES} deadlines", seen, timing=True
            )
        elif records_spans(record.op, self._request.fields) and not self.healthy and self.export.exchanges:
            self.fail("daemon.export-bounds", "recording not to wait for the collector", seen, timing=True)
        else:
            super().on_hung(record)

    # The collector.

    def on_collectorchanged(self, record: CollectorChanged) -> None:
        self.healthy = record.healthy
        self.export.on_collectorchanged(record)

    def on_posted(self, post: Posted) -> None:
        if post.redirected:
            self.fail("daemon.endpoint", "a redirect not to be followed", f"a {post.method} to its address")
            self.lost = True
            return
        if not self.model.ever_on:
            self.fail(
                self.spans.gating_rule, "no request while all is off", f"a {post.method} to {post.target}"
            )
        judge_post(self, post)
        entries = [self.spans.posted(wire) for wire in post.spans if not self.lost]
        if not self.lost:
            self.export.on_posted(post, [entry for entry in entries if entry])

    def on_postanswered(self, record: PostAnswered) -> None:
        self.checks["daemon.endpoint"] += record.answer.startswith("redirect")
        self.checks["common.no-throw"] += not record.succeeds
        self.export.on_postanswered(record)

    def on_postabandoned(self, record: PostAbandoned) -> None:
        self.export.on_postabandoned(record)

    # The directory.

    def on_placed(self, record: Placed) -> None:
        files, running = record.files, self._doing in ("plant-link", "remove-link")
        # An instance that has had a file may go on writing to it through its descriptor.
        counted = not (running and (TRACE in self.files or self.model.recorded))
        self.files = files
        self._trap = Trap(self, files, counted) if is_trapped(files) else None
        self.lines.inherit(None if self._trap else files.get(TRACE))
        if running:
            self._files_at_open = {**self._files_at_open, **files}
            self.file.path_changed(unwritable=self._trap is not None)

    @property
    def link_refuses_all(self) -> bool:
        """A symlink is at the file's path, and every span of the instance has met it."""
        return bool(self._trap and self._trap.counted and not self._trap.special)

    def on_held(self, record: Held) -> None:
        self._calls += 1000

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        self._calls += 1
        self._in_shadow |= call.injected
        if call.injected and call.name == ".":
            self.switches.doubt_storage()
        if call.kind == "write":
            self._judge_stored(call.name or "a file without a name", call.data[: call.stored])
        self.files = call.files
        if not self._trap:
            self.file.on_call(call, call.files)

    def on_hindered(self, record: Hindered) -> None:
        super().on_hindered(record)
        self.file.excuse()
        self.switches.doubt_storage()
        self.lines.unseen_tears |= record.what == "size-limit"

    def on_healed(self, record: Healed) -> None:
        self._in_shadow |= self._obstacle_set
        super().on_healed(record)

    def _judge_stored(self, name: str, data: bytes) -> None:
        if "token" in self.config:
            self.check("daemon.token", TOKEN.encode() not in data, "no token in a file", f"it in {name}")

    def _look(self, files: Files) -> None:
        for name, file in files.items() if not self.setting.sees_calls else ():
            self._judge_stored(name, file.data)
        self.files = files
        if not self._trap:
            self.file.look(files)

    def on_quiet(self, record: Quiet) -> None:
        self._look(record.files)
        self._in_shadow &= bool(record.held)
        self.export.on_quiet(record.time, held=bool(record.held))

    def on_killed(self, record: Killed) -> None:
        super().on_killed(record)
        self._on_gone(record.files)

    def on_died(self, record: Died) -> None:
        if self._trap and self._trap.special and not self.instance_faulted:
            self._trap.fail(record.how)
        else:
            super().on_died(record)
        self._on_gone(record.files)

    def _on_gone(self, files: Files) -> None:
        self._look(files)
        self.lines.tear()
        self.model.closed = True
        self.export.release()
        self.switches.on_gone()

    def on_rest(self, rest: Rest) -> None:
        super().on_rest(rest)
        if self._probing:
            return
        self._look(rest.files)
        self.switches.on_rest(obstructed=self._obstacle_set)
        model, file, stats = self.model, rest.files.get(TRACE), rest.stats or {}
        if not model.ever_on and TRACE not in self._files_at_open:
            self.check(self.spans.gating_rule, not file, f"no {TRACE} while all is off", "it made")
        elif any(entry.fate in ("gated", "recorded") for entry in self.entries.values()):
            self.checks["daemon.gating"] += 1
        if self._trap:
            self._trap.judge_rest(rest.files, stats, 0 if self._emitted_late else len(model.recorded))
            return
        if self.lost:
            return
        self.file.settle()
        if file and self.file.sizes:
            self.check("daemon.private", file.mode == PRIVATE_MODE, "mode 600", f"mode {file.mode:o}")
        if not self.lost and rest.stats is not None:
            if not self._emitted_late:
                self.reports.judge_write_errors(stats)
            if not self._files_at_open:
                self.reports.judge_ledger(stats)
