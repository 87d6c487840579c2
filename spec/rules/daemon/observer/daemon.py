"""Reads a daemon's history, and hands each record to the parts that it concerns.

A request moves the model on, which says what is to become of each span. Replies, file calls and the
collector then show what did. The switches and the file's content outlive an instance; all other
parts are made anew at each `open`.
"""

from tailproof.spec import history
from tailproof.spec.history import Call, Died, Files, Hung, Json, Overheard, Posted, Reply, Request, Rest
from tailproof.spec.rules.daemon.model import Fate, Interval, Model, Span
from tailproof.spec.rules.daemon.moments.export import (
    CloseHung,
    RecordingHung,
    RedirectFollowed,
    RequestArrived,
)
from tailproof.spec.rules.daemon.moments.file import (
    BytesStored,
    ModeSeen,
    Planted,
    RestedAfterSpans,
    RestedWhileOff,
    UpsetByPlanted,
)
from tailproof.spec.rules.daemon.moments.replies import (
    CommandAnswered,
    EndpointTried,
    FlagsParsed,
    RepliedWithToken,
    Reported,
)
from tailproof.spec.rules.daemon.observer.content import Content
from tailproof.spec.rules.daemon.observer.copies import Copies
from tailproof.spec.rules.daemon.observer.counters import Counters
from tailproof.spec.rules.daemon.observer.export import Export
from tailproof.spec.rules.daemon.observer.file import TraceFile
from tailproof.spec.rules.daemon.observer.pending import Pending
from tailproof.spec.rules.daemon.observer.planted import is_planted, look_at_rest
from tailproof.spec.rules.daemon.observer.ring import Ring
from tailproof.spec.rules.daemon.observer.switches import Switches
from tailproof.spec.rules.daemon.terms import TRACE, number_of
from tailproof.spec.rules.observer import Observer, Tell
from tailproof.spec.steps.daemon import PlantLink, RemoveLink, TryEndpoint
from tailproof.spec.steps.step import Step

DECIDED_BY_SWITCHES = (Fate.RECORDED, Fate.GATED, Fate.FORBIDDEN)


class DaemonObserver(Observer):
    def __init__(self, setting: history.Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self._spans: dict[int, Span] = {}
        self._content = Content()
        self._switches = Switches(self)
        self._files: Files = {}
        self._collector_healthy = True
        self._planted: Planted | None = None
        self._pending = Pending(Request("", {}, 0), Interval(0))
        self._fault_is_fresh = False  # one has fired, and the process has not been quiet since
        self._playing: Step | None = None
        self._begin_instance(0)

    def _begin_instance(self, now: float) -> None:
        model = self.model = Model(self.config, self.setting.features, self._spans, self._switches.at_open())
        self._copies = Copies(self, model)
        self.file = TraceFile(self, model, self._copies, self._content)
        self.file.writes.unwritable = self._planted is not None
        self.export = Export(self, model, healthy=self._collector_healthy, now=now)
        self._ring = Ring(self, model, self._copies, self.file.writes)
        self.counters = Counters(self, model, self._ring, self.file, self.export)
        self._files_at_open = self._files
        self._emitted_late = False
        self._only_tries_endpoint = isinstance(self._playing, TryEndpoint)

    @property
    def link_refuses_all(self) -> bool:
        """A symlink is at the file's path, and every span of the instance has met it."""
        return bool(self._planted and self._planted.meets_every_span and self._planted.is_symlink)

    def on_stepped(self, record: history.Stepped) -> None:
        self._playing = record.step

    # Faults.

    def on_held(self, record: history.Held) -> None:
        self._pending.met_a_hold = True

    def on_waiting(self, record: history.Waiting) -> None:
        self._pending.met_a_hold = True

    def on_hindered(self, record: history.Hindered) -> None:
        super().on_hindered(record)
        self.file.writes.excuse_unsettled()
        self._switches.doubt_storage()
        self._content.unseen_tears |= record.what == "size-limit"

    def on_healed(self, record: history.Healed) -> None:
        self._fault_is_fresh |= self.obstacle_set
        super().on_healed(record)

    def on_killed(self, record: history.Killed) -> None:
        super().on_killed(record)
        self._on_gone(record.files)

    def on_died(self, record: Died) -> None:
        if self.instance_faulted or not self._upset_by_planted(f"the process's end: {record.how}"):
            super().on_died(record)
        self._on_gone(record.files)

    # Requests and replies.

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        pending = self._pending = Pending(request, Interval(request.time))
        if request.op == "open":
            self._begin_instance(request.time)
            return
        model = self.model
        recorded_before, was_on = len(model.recorded), model.setting
        self._apply(pending)
        if not pending.refusals:
            self._switches.apply(model, request.op, request.fields)
        pending.turns_setting_off = was_on and not model.setting
        if pending.turns_setting_off:
            self.export.let_go()
        recorded = model.recorded[recorded_before:]
        self.export.waiting.extend(span for span in recorded if span.exported)
        if self._fault_is_fresh or self.obstacle_set:
            self.file.writes.excused.update(recorded)

    def _apply(self, pending: Pending) -> None:
        model, export, fields, now = self.model, self.export, pending.request.fields, pending.interval
        match pending.request.op:
            case "emit":
                self._emitted_late |= model.closed
                for event in fields["events"]:
                    model.end(model.start(event, now), event, now)
            case "start":
                model.start(fields, now)
            case "end":
                model.end(fields["span"], fields, now)
            case "command":
                pending.refusals = model.refusals(fields["conn"], fields["command"])
                sample = fields["command"].get("sample")
                if isinstance(sample, dict) and number_of(sample) is not None:
                    model.take_sample(sample, pending.refusals, now)
            case "close":
                model.closed = True
                pending.closes_at_risk = not self._collector_healthy and bool(
                    export.in_flight() or export.waiting
                )
                export.let_go()

    def on_reply(self, reply: Reply) -> None:
        pending, op, body = self._pending, reply.op, reply.body
        pending.interval.latest = reply.time
        if "token" in self.config:
            self.tell(RepliedWithToken(reply))
        if op == "open" and "endpoint" in self.config:
            self.tell(EndpointTried(self.config, reply))
        upset = "threw" in body and self._upset_by_planted(f"an exception from {op}: {body['threw']!s:.200}")
        if not upset and not (op == "open" and self._only_tries_endpoint):
            super().on_reply(reply)
        if "threw" in body and op not in ("open", "flush", "close", "stats"):
            self.gave_up = f"{op} threw, and may have stopped anywhere"
        elif op == "command":
            self._read_answer(reply)
        elif op == "flags":
            self.tell(FlagsParsed(pending.request.fields, body))
        elif op == "stats" and isinstance(body.get("stats"), dict) and not self._only_tries_endpoint:
            self._read_report(body["stats"], reply.time)
        if pending.turns_setting_off:
            self.export.discard(reply.time)
        if wait := pending.wait(self.export, reply.time, exact_clock=self.setting.in_process):
            self.tell(wait)

    def _read_answer(self, reply: Reply) -> None:
        fields, refusals = self._pending.request.fields, self._pending.refusals
        command = fields["command"]
        self.tell(CommandAnswered(command, self.model.kinds[fields["conn"]], refusals, reply.body))
        if command["type"] == "trace.query":
            if reply.ok and not refusals:
                result = reply.body.get("result")
                self._read_report(result if isinstance(result, dict) else {}, reply.time, command)
        elif reply.ok == bool(refusals):
            self.gave_up = f"{command['type']} was wrongly {'carried out' if reply.ok else 'refused'}"

    def _read_report(self, report: Json, now: float, query: Json | None = None) -> None:
        self.tell(Reported(report))
        if self._emitted_late:
            return
        if not self.model.closed:
            self._switches.read(self.model, report)
        if query:
            self._ring.read_query(report, query)
        else:
            self._ring.read_stats(report)
        if not self.gave_up:
            self.counters.read(report, now)

    def on_hung(self, record: Hung) -> None:
        if self._upset_by_planted(f"no reply to {record.op} after {record.seconds:.1f} s", timing=True):
            return
        if self._pending.closes_at_risk:
            self.tell(CloseHung(record))
        elif self._pending.records_spans and not self._collector_healthy and self.export.exchanges:
            self.tell(RecordingHung(record))
        else:
            super().on_hung(record)

    # The collector.

    def on_overheard(self, record: Overheard) -> None:
        self.tell(record)

    def on_posted(self, post: Posted) -> None:
        if post.redirected:
            self.tell(RedirectFollowed(post))
            self.gave_up = "a redirect was followed"
            return
        self.tell(RequestArrived(post, self.config["endpoint"], self.model.ever_on, self.model.wrong_switch))
        if post.flaw:
            self.gave_up = "an export request could not be read"
        batch = [self._copies.posted(wire) for wire in post.spans if not self.gave_up]
        if not self.gave_up:
            self.export.on_posted(post, [span for span in batch if span])

    def on_post_answered(self, record: history.PostAnswered) -> None:
        self.tell(record)
        self.export.on_answered(record)

    def on_post_abandoned(self, record: history.PostAbandoned) -> None:
        self.export.on_abandoned(record)

    def on_collector_changed(self, record: history.CollectorChanged) -> None:
        self._collector_healthy = record.healthy
        self.export.on_collector_changed(record)

    # The directory.

    def on_placed(self, placed: history.Placed) -> None:
        files = placed.files
        running = isinstance(self._playing, PlantLink | RemoveLink)
        # An instance that has had a file may go on writing to it through its descriptor.
        may_have_file = running and (TRACE in self._files or self.model.recorded)
        self._files = files
        self._planted = Planted(files, not may_have_file) if is_planted(files) else None
        self._content.inherit(None if self._planted else files.get(TRACE))
        if running:
            self._files_at_open = {**self._files_at_open, **files}
            self.file.writes.path_changed(unwritable=self._planted is not None)

    def _upset_by_planted(self, how: str, *, timing: bool = False) -> bool:
        """Whatever goes wrong beside a FIFO or a hard link is put down to it. False if there is none."""
        if not self._planted or self._planted.is_symlink:
            return False
        self.tell(UpsetByPlanted(self._planted, how, timing))
        self.gave_up = f"the {self._planted.kind} stopped the daemon"
        return True

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        self._pending.calls += 1
        self._fault_is_fresh |= call.injected
        if call.injected and call.name == ".":
            self._switches.doubt_storage()
        if call.kind == "write" and "token" in self.config:
            self.tell(BytesStored(call.name or "a file without a name", call.data[: call.stored]))
        self._files = call.files
        if not self._planted:
            self.file.on_call(call)

    def _look(self, files: Files) -> None:
        if not self.setting.sees_calls and "token" in self.config:
            for name, file in files.items():
                self.tell(BytesStored(name, file.data))
        self._files = files
        if not self._planted:
            self.file.look(files)

    def on_quiet(self, quiet: history.Quiet) -> None:
        self._look(quiet.files)
        self._fault_is_fresh &= bool(quiet.held)
        self.export.on_quiet(quiet.time, held=bool(quiet.held))

    def _on_gone(self, files: Files) -> None:
        self._look(files)
        self._content.tear()
        self.model.closed = True
        self.export.let_go()
        self._switches.on_gone()

    def on_rest(self, rest: Rest) -> None:
        super().on_rest(rest)
        if self._only_tries_endpoint:
            return
        self._look(rest.files)
        self._switches.on_rest(obstructed=self.obstacle_set)
        model = self.model
        if not model.ever_on and TRACE not in self._files_at_open:
            self.tell(RestedWhileOff(TRACE in rest.files, model.wrong_switch))
        elif any(span.fate in DECIDED_BY_SWITCHES for span in self._spans.values()):
            self.tell(RestedAfterSpans())
        if self._planted:
            spans = 0 if self._emitted_late else len(model.recorded)
            look_at_rest(self, self._planted, rest.files, rest.stats or {}, spans)
        elif not self.gave_up:
            self._settle_file(rest)

    def _settle_file(self, rest: Rest) -> None:
        self.file.settle()
        if TRACE in rest.files and self.file.writes.sizes:
            self.tell(ModeSeen(rest.files[TRACE].mode))
        if not self.gave_up and rest.stats is not None:
            if not self._emitted_late:
                self.counters.read_write_errors(rest.stats)
            if not self._files_at_open:
                self.counters.read_ledger(rest.stats)
