"""The steps of the `daemon` profile, with the collector that it exports to.

Steps wait for what they need to see and no longer. The observer knows what is still owed, so the
run asks it when to stop waiting.
"""

import itertools
from collections.abc import Callable
from typing import ClassVar

from tailproof.engine.run import Run, SkipStep
from tailproof.faults.collector import IPV4, IPV6, Collector
from tailproof.profiles.daemon import file_steps, inputs
from tailproof.profiles.daemon.eavesdropping import eavesdrop
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Reply, Role
from tailproof.spec.rules.daemon import RULES
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.daemon.terms import (
    LIMITS,
    PROMPT_DEADLINES,
    SHUTDOWN_DEADLINES,
    TOKEN,
    TRACE,
    limit_in_force,
)
from tailproof.spec.steps import daemon as steps
from tailproof.spec.steps.step import Step

PROBE_DIR = "../probe"  # stays empty, so that the setting is off when endpoints are tried
POLL_SECONDS = 0.02
GLANCES_A_DEADLINE = 10


class DaemonRun(Run):
    profile = "daemon"
    rules = RULES
    observer: DaemonObserver
    defaults: ClassVar[Json] = {**LIMITS, "daemonWide": False}
    plain_config: ClassVar[Json] = {"daemonWide": True}

    def __enter__(self) -> "DaemonRun":
        super().__enter__()
        self.features = self.simulation.hello.features
        self.collector = Collector(self.simulation.network(), self.record, self.simulation.now)
        self._next_number = itertools.count().__next__
        self._handles: dict[object, str] = {}  # of the open instance's spans and connections
        self._reported = True  # nothing has been asked of the instance since its last report
        return self

    def __exit__(self, *details: object) -> None:
        try:
            super().__exit__(*details)
        finally:
            self.collector.close()

    def role_of(self, name: str | None) -> Role | None:
        return "log" if name == TRACE else None

    @classmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        return {"daemonWide": True, "maxBytes": cap}

    def sized_emit(self, size: int, count: int, text: str) -> Step:
        """The size of a span's line is not ours to choose."""
        return steps.Emit(count=count)

    def limit(self, key: str) -> int:
        return limit_in_force(key, self.config, self.features)

    def perform(self, step: Step) -> None:
        match step:
            case steps.Emit():
                self._emit(step)
            case steps.Start():
                self._start(step)
            case steps.End():
                self._end(step)
            case steps.ChangeSetting():
                self._change_setting(step)
            case steps.OptIn() | steps.OptOut():
                self._command(
                    step.conn, {"type": "trace.configure", "enabled": isinstance(step, steps.OptIn)}
                )
            case steps.Disconnect():
                self._disconnect(step.conn)
            case steps.Sample():
                self._command(
                    step.conn, {"type": "trace.record", "sample": inputs.sample_of(step, self._next_number())}
                )
            case steps.Query():
                self._query(step)
            case steps.Flags():
                self._need("flags")
                self.request("flags", {"argv": list(step.argv), "env": step.env})
            case steps.TryEndpoint():
                self._try_endpoint(step)
            case steps.Eavesdrop():
                eavesdrop(self, self.collector, step)
            case steps.Place():
                file_steps.place(self, step)
            case steps.PlantLink():
                file_steps.plant_link(self, step.kind)
            case steps.RemoveLink():
                file_steps.remove_link(self)
            case steps.Fit():
                file_steps.fit(self, step)
            case steps.ChangeCollector():
                self.collector.behave(step.answer, step.times)
                self._reported = False
            case steps.AwaitExport():
                self._await_export()
            case steps.AwaitDeadline():
                self._await_deadline()
            case _:
                super().perform(step)

    # Instances and requests.

    def open_config(self) -> Json:
        unsent = ["collector", *([] if "limits" in self.features else LIMITS)]
        config = {key: value for key, value in self.config.items() if key not in unsent}
        self.collector.retire()
        if "collector" in self.config:
            # An instance that outlived a kill which was only acted out would go on exporting.
            self.simulation.driver.optimise_for_search(enabled=False)
            host, path = inputs.COLLECTORS[self.config["collector"]]
            config |= {"endpoint": f"http://{self.collector.listen(host)}{path}", "token": TOKEN}
            self.collector.drip_seconds = self.limit("deadlineMs") / 5000
        return config

    def ensure_open(self) -> None:
        if self.instance != "open":
            self._handles = {}
            super().ensure_open()
            self.settle()
            self.request("stats")  # it says whether the setting has survived

    def shut(self) -> None:
        """Only a `close` step closes in the face of a bad collector: waiting for that takes real time."""
        behaviour = self.collector.behaviour
        if self.instance == "open" and behaviour in ("stall", "drip"):
            self.collector.behave("accept")
            self.drain()
            self.come_to_rest()
        super().shut()

    def request(self, op: str, fields: Json | None = None) -> Reply | None:
        reply = super().request(op, fields)
        self._reported = op == "stats"
        if reply and reply.body.get("refused") == "unsupported":
            raise NoVerdict(f"the adapter calls {op!r} unsupported, but its profile and features need it")
        return reply

    def patience_for(self, op: str) -> float:
        export = self.observer.export
        may_wait = op not in ("emit", "start", "end") and (export.waiting or export.in_flight())
        return self.patience + (SHUTDOWN_DEADLINES * export.deadline if may_wait else 0)

    def come_to_rest(self) -> None:
        super().come_to_rest()
        if self.instance != "open" or self.simulation.pending or self.gate.held or self.observer.gave_up:
            return
        if not self._reported or self.observer.counters.owed_until:
            self.request("stats")
        while (until := self.observer.counters.owed_until) and not self.observer.gave_up:
            overdue = self.simulation.now() > until
            self.pause(POLL_SECONDS)
            self._report()
            if overdue:
                break

    def _report(self) -> None:
        self.settle()
        self.request("stats")

    def _need(self, feature: str) -> None:
        if feature not in self.features:
            raise SkipStep  # which skips the step
        self.ensure_open()

    # Spans.

    def _emit(self, step: steps.Emit) -> None:
        if not (step.late and self.instance == "closed"):
            self.ensure_open()
        count = step.count + (self.limit(steps.SIZED_BY[step.plus]) if step.plus else 0)
        events = [{**inputs.span_of(step, self._next_number()), "status": step.status} for _ in range(count)]
        if events:
            self.request("emit", {"events": events})
        if self.instance == "closed":
            self.drain()
            self._rest_due = True

    def _start(self, step: steps.Start) -> None:
        self.ensure_open()
        number = self._next_number()
        handle = self._handles[step.span] = f"s{number}"
        self.request("start", {"span": handle, **inputs.span_of(step, number)})

    def _end(self, step: steps.End) -> None:
        if self.instance == "open" and (handle := self._handles.get(step.span)):
            fields: Json = {"span": handle, "status": step.status}
            if metadata := step.all_metadata:
                fields["metadata"] = metadata
            self.request("end", {**fields, "error": inputs.ERROR_TEXT} if step.error else fields)

    # Clients.

    def _command(self, name: str, command: Json) -> None:
        self._need("control")
        if name not in self._handles:
            self._handles[name] = f"{name}{self._next_number()}"
            self.request("connect", {"conn": self._handles[name], "kind": inputs.CONNECTIONS[name]})
        self.request("command", {"conn": self._handles[name], "command": command})

    def _change_setting(self, step: steps.ChangeSetting) -> None:
        if step.conn and "control" in self.features:
            self._command(step.conn, {"type": "settings.set", "experimental": {"openTelemetry": step.on}})
        else:
            self.ensure_open()
            self.request("setting", {"openTelemetry": step.on})

    def _disconnect(self, name: str) -> None:
        if self.instance == "open" and (handle := self._handles.pop(name, None)):
            self.request("disconnect", {"conn": handle})

    def _query(self, step: steps.Query) -> None:
        session = {} if step.session is None else {"sessionId": steps.id_of("ses", step.session)}
        limit = {} if step.limit is None else {"limit": step.limit}
        self._command(step.conn, {"type": "trace.query", **session, **limit})

    # Start-up.

    def _try_endpoint(self, step: steps.TryEndpoint) -> None:
        self.shut()
        directory = self.disk.path(PROBE_DIR)
        self.disk.os.makedirs(directory, exist_ok=True)
        self.collector.retire()
        url = inputs.ENDPOINTS[step.url]
        wanted = next((host for host in (IPV6, inputs.OTHER_LOOPBACK) if host in url), IPV4)
        host, _, port = self.collector.listen(wanted).rpartition(":")
        if wanted == inputs.OTHER_LOOPBACK != host:
            return  # on this system the address is not the harness's own
        token = inputs.TOKENS[step.token]
        config = {"endpoint": url.format(port=port)} | ({} if token is None else {"token": token})
        self.instance = "none"
        reply = self.request("open", {"dir": directory, "config": config})
        if reply and reply.ok:
            self.request("close")
        self._rest_due = False

    # The collector.

    def _await_export(self) -> None:
        """Until the queue has been sent, or a request is being kept open."""
        if self.instance != "open":
            return
        self.drain()
        export = self.observer.export
        self._await(lambda: not export.waiting or export.in_flight(), POLL_SECONDS)
        if not export.waiting or export.in_flight():
            return
        if len(export.waiting) == 1:  # a span may wait for the next one
            self._emit(steps.Emit())
            self.drain()
        until = self.simulation.now() + PROMPT_DEADLINES * export.deadline + export.grace + POLL_SECONDS

        def sent() -> bool:
            return len(export.waiting) < 2 or bool(export.in_flight() or self.observer.gave_up)

        while not sent() and self.simulation.now() < until:
            self.settle()  # each quiet tells the observer that the request's deadline has not started yet
            self._await(sent, export.deadline / GLANCES_A_DEADLINE)

    def _await_deadline(self) -> None:
        """Until the open request has been given up, or should have been."""
        self._await_export()
        for exchange in self.observer.export.in_flight()[:1] if self.instance == "open" else ():
            limit = self.observer.export.due(exchange) - self.simulation.now() + POLL_SECONDS
            self._await(lambda exchange=exchange: not exchange.open, limit)

    def _await(self, condition: Callable[..., object], seconds: float) -> None:
        self.pause(seconds, lambda: self.observer.gave_up or condition())
        self._reported = False

    def wait(self, seconds: float) -> None:
        super().wait(seconds)
        self._reported = False
