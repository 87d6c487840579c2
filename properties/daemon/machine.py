"""The state machine of the `daemon` profile.

A daemon that is switched off shows next to nothing, so most rules first turn on what they aim at.
Others leave the switches as they find them, to test the gates.
"""

from dataclasses import replace
from typing import Literal, cast

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.faults.collector import SLOW
from tailproof.properties.daemon import strategies as draw
from tailproof.properties.invariants import headline
from tailproof.properties.machine import CALLS, Machine, errnos, fault_steps, keeps, offsets
from tailproof.spec.history import CallKind, Json
from tailproof.spec.rules.daemon.model import Model
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.daemon.terms import LIMITS, NAMES, STATUSES, limit_in_force
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Hold, Release, Restart
from tailproof.spec.steps.daemon import (
    SIZED_BY,
    AwaitDeadline,
    AwaitExport,
    ChangeCollector,
    ChangeSetting,
    Emit,
    End,
    Fit,
    LinkKind,
    OptIn,
    Place,
    PlacedKind,
    PlantLink,
    Query,
    RemoveLink,
    Sample,
    SizedBy,
    Start,
)
from tailproof.spec.steps.step import Step

SMALL_LIMIT = 16  # a burst past a larger one is slow, so it is left to a few of the examples


class DaemonMachine(Machine):
    profile = "daemon"

    @property
    def _model(self) -> Model:
        return cast(DaemonObserver, self.run.observer).model

    @property
    def _can_wait(self) -> bool:
        """Whether a deadline costs next to no real time."""
        return self.bench.simulation.setting.in_process or self._limit("deadlineMs") <= draw.SHORT_DEADLINE_MS

    def _limit(self, key: str) -> int:
        return limit_in_force(key, self.run.config, self.bench.simulation.setting.features)

    def _play_all(self, *steps: Step) -> None:
        for step in steps:
            self.play(step)

    def _burst(self, plus: SizedBy, count: int, session: int | None = None) -> None:
        """Emit `count` spans more than a limit; or only that many, if the limit is too large."""
        small = self._limit(SIZED_BY[plus]) <= SMALL_LIMIT
        self.play(Emit(plus=plus if small else None, count=count, session=session))

    def _turn_diagnostics_on(self) -> None:
        if self.run.config.get("daemonWide"):
            return
        if "control" not in self.bench.simulation.setting.features:
            self.play(Restart(config={**self.run.config, "daemonWide": True}))
        elif self.run.instance != "open" or not self._model.diagnostics:
            self.play(OptIn())

    def _turn_export_on(self) -> None:
        if "collector" not in self.run.config:
            self.play(Restart(config={**self.run.config, "collector": "plain"}))
        if self.run.instance != "open" or not self._model.setting:
            self.play(ChangeSetting(on=True))

    def _keep_a_request_open(self, how: str) -> None:
        self._turn_export_on()
        self._play_all(ChangeCollector(answer=how), Emit(), AwaitExport())

    @initialize(config=draw.configs, setting=st.booleans(), opt_in=st.booleans())
    def open(self, config: Json, setting: bool, opt_in: bool) -> None:
        self.begin(config)
        if setting:
            self.play(ChangeSetting(on=True))
        if opt_in:
            self.play(OptIn())

    # Spans and switches.

    @rule(span=draw.spans, status=draw.statuses, count=st.sampled_from([1, 1, 2, 3, 7]), flush=st.booleans())
    def emit(self, span: Json, status: str, count: int, flush: bool) -> None:
        self.play(Emit(**span, status=status, count=count))
        if flush:
            self.play(Flush())

    @rule(family=draw.families, operation=draw.operations, first=st.integers(0, len(NAMES) - 1))
    def emit_a_family_of_metadata(self, family: list[Json], operation: str | None, first: int) -> None:
        self._turn_diagnostics_on()
        for number, metadata in enumerate(family, first):
            name, status = NAMES[number % len(NAMES)], STATUSES[number % len(STATUSES)]
            self.play(Emit(name=name, status=status, metadata=metadata, operation=operation))
        self.play(Flush())

    @rule(slot=draw.slots, span=draw.spans)
    def start(self, slot: int, span: Json) -> None:
        self.play(Start(span=slot, **span))

    @rule(
        slot=draw.slots, status=draw.statuses, session=draw.ids, metadata=draw.metadata, error=st.booleans()
    )
    def end(self, slot: int, status: str, session: int | None, metadata: Json | None, error: bool) -> None:
        self.play(
            End(span=slot, status=status, session=session, metadata=_without_seq(metadata), error=error)
        )

    @rule(
        span=draw.spans,
        flips=st.lists(draw.switches, max_size=3),
        status=draw.statuses,
        session=draw.ids,
        twice=st.booleans(),
    )
    def flip_switches_inside_a_span(
        self, span: Json, flips: list[Step], status: str, session: int | None, twice: bool
    ) -> None:
        end = End(span=3, error=True, status=status, session=session)
        self._play_all(Start(span=3, **span), *flips, *[end] * (1 + twice))

    @rule(
        sessions=st.tuples(draw.ids, draw.ids),
        children=st.lists(draw.spans, min_size=1, max_size=2),
        ends=st.sampled_from([1, 2]),
        outcome=st.none() | draw.bad_metadata,
    )
    def open_two_turns(
        self, sessions: tuple[int | None, ...], children: list[Json], ends: int, outcome: Json | None
    ) -> None:
        for turn, session in enumerate(sessions, 1):
            self.play(Start(span=turn, name="session.turn", session=session, turn=turn))
        self._play_all(*(Emit(**child) for child in children))
        self._play_all(Start(turn=ends), End(span=ends, metadata=_without_seq(outcome)), End())
        self.play(Emit(turn=ends, session=sessions[0]))

    @rule(flips=st.lists(draw.switches, min_size=1, max_size=3), restart=st.booleans())
    def flip_switches(self, flips: list[Step], restart: bool) -> None:
        self._play_all(*flips)
        if restart:
            self.play(Restart())

    @rule(
        conn=draw.connections,
        opt_in=st.sampled_from([True, True, False]),
        samples=st.lists(draw.samples, min_size=1, max_size=3),
        every_flaw=draw.rarely,
    )
    def send_samples(self, conn: str, opt_in: bool, samples: list[Sample], every_flaw: bool) -> None:
        if opt_in:
            self.play(OptIn(conn=conn))
        flawed = [Sample(flaw=flaw) for flaw in draw.SAMPLE_FLAWS if every_flaw]
        self._play_all(*(replace(sample, conn=conn) for sample in samples + flawed))

    @rule(
        conn=draw.connections,
        session=draw.ids,
        limits=st.lists(
            st.sampled_from([None, 1, 2, 3, 512, 0, 513, -1, 1.5, "2", True]), min_size=1, max_size=3
        ),
        fill=st.sampled_from([None, 0, 1, 2]),
    )
    def query(self, conn: str, session: int | None, limits: list[object], fill: int | None) -> None:
        if fill is not None:
            self._burst("ring", fill, session=1)
            self.play(Emit(session=2, count=fill))
        self._play_all(*(Query(conn=conn, session=session, limit=limit) for limit in limits))

    @rule(
        tries=st.lists(draw.command_lines, min_size=2, max_size=4)
        | st.lists(draw.endpoints, min_size=2, max_size=4),
        config=st.none() | draw.configs,
    )
    def start_up(self, tries: list[Step], config: Json | None) -> None:
        self._play_all(*tries)
        if config is not None:
            self.play(Restart(config=config))

    @rule(
        key=st.sampled_from([*LIMITS, *[None] * 10]), over=st.sampled_from([1, 2]), how=st.sampled_from(SLOW)
    )
    def go_past_a_default(self, key: str | None, over: int, how: str) -> None:
        """It is slow, so mostly it does nothing."""
        if key is None or (key == "deadlineMs" and not self.bench.simulation.setting.in_process):
            return
        config = self.run.config
        self.play(Restart(config={"daemonWide": True}))
        if key == "ringSpans":  # with more sessions than a cache of trace ids would hold
            self._play_all(
                Emit(session=1), Emit(plus="ring", count=over, new_sessions=True), Emit(session=1), Query()
            )
        elif key == "maxBytes":
            self.play(Fit(spare=1 - over))
        else:
            self._keep_a_request_open(how)
            if key == "deadlineMs":
                self.play(AwaitDeadline())
            else:
                self.play(Emit(plus="queue" if key == "queueSpans" else "batch", count=over))
            self._play_all(ChangeCollector(), AwaitExport())
        self._play_all(Restart(config=config), Place(size=0))

    # The file.

    @rule(into=st.sampled_from(["file", "file", "cap"]), spare=offsets, torn=st.sampled_from([0, 0, 30]))
    def fit_exactly(self, into: Literal["file", "cap"], spare: int, torn: int) -> None:
        self.play(Fit(into=into, spare=spare, torn=torn))

    @rule(
        kind=st.sampled_from(["file"] * 6 + ["symlink", "dangling", "hardlink", "fifo"]),
        room=st.sampled_from([0, 1, -1, -300, 150, 450, 900]),
        torn=st.sampled_from([0, 0, 1, 30, 199]),
        mode=st.sampled_from(["644", "600", "666", "640", "700"]),
        count=st.integers(1, 4),
    )
    def restart_onto_an_inherited_file(
        self, kind: PlacedKind, room: int, torn: int, mode: str, count: int
    ) -> None:
        self.play(Place(kind=kind, room=room, torn=torn, mode=mode))
        self._turn_diagnostics_on()
        self._play_all(Emit(count=count), Flush())

    @rule(kind=st.sampled_from(["symlink", "dangling"]), before=st.integers(0, 1), count=st.integers(1, 4))
    def plant_a_link_under_the_instance(self, kind: LinkKind, before: int, count: int) -> None:
        self._turn_diagnostics_on()
        self._play_all(
            Emit(count=before), PlantLink(kind=kind), Emit(count=count), RemoveLink(), Emit(), Flush()
        )
        self.play(Place(size=0))  # or the rest of the example would have no file to judge

    @rule(step=fault_steps(("log",)), count=st.sampled_from([1, 2, 3, 4, 20]), heal=st.booleans())
    def fault_a_write(self, step: Fault, count: int, heal: bool) -> None:
        self._turn_diagnostics_on()
        self._play_all(step, Emit(count=count))
        if heal:
            self._play_all(Heal(), Flush())
        self._play_all(Emit(), Flush())

    @rule(
        call=st.just("write") | st.sampled_from(CALLS),
        errno=st.none() | errnos,
        keep=st.none() | keeps,
        then=st.sampled_from([Flush(), Close(), Release()]),
    )
    def hold_a_call(self, call: CallKind, errno: str | None, keep: int | None, then: Step) -> None:
        if self.bench.simulation.setting.in_process or then == Close():
            self._play_all(
                Hold(call=call), Emit(count=2), Release(errno=errno, keep=keep if call == "write" else None)
            )
        self._play_all(then, Emit(late=True))

    # Export.

    @rule(
        answers=st.lists(draw.answers, min_size=1, max_size=3),
        times=st.sampled_from([1, 1, 2, None]),
        span=draw.spans,
        status=draw.statuses,
        count=st.integers(1, 5),
    )
    def export(self, answers: list[str], times: int | None, span: Json, status: str, count: int) -> None:
        self._turn_export_on()
        for answer in answers:
            self._play_all(ChangeCollector(answer=answer, times=times), Emit(count=count))
            self._play_all(Emit(**span, status=status), AwaitExport())

    @rule(
        how=st.sampled_from(SLOW),
        plus=st.sampled_from(["queue", "queue", "batch"]),
        count=st.sampled_from([1, 0, 2, 5]),
        discard=st.sampled_from([None, None, "at-once", "later", "for-good"]),
        answer=st.just("accept") | draw.answers,
    )
    def fill_the_queue_behind_a_request(
        self, how: str, plus: SizedBy, count: int, discard: str | None, answer: str
    ) -> None:
        self._keep_a_request_open(how)
        self._burst(plus, count)
        if discard:
            self._play_all(
                ChangeSetting(hurry=discard == "at-once"), ChangeSetting(on=discard != "for-good"), Emit()
            )
        self._play_all(ChangeCollector(answer=answer, times=1), AwaitExport())

    @rule(answers=st.lists(draw.answers, min_size=2, max_size=4))
    def answer_batches_of_overlapping_spans(self, answers: list[str]) -> None:
        """Spans gather behind an open request, and end in another order than they started in."""
        for answer in answers:
            self._keep_a_request_open("stall")
            self._play_all(Start(span=4), Emit(), End(span=4))
            self._play_all(ChangeCollector(answer=answer, times=2), AwaitExport())

    @rule(
        how=st.sampled_from(SLOW),
        count=st.sampled_from([0, 1, 3, 12]),
        then=st.sampled_from([AwaitDeadline(), Close()]),
    )
    def let_a_request_run_out(self, how: str, count: int, then: Step) -> None:
        if self._can_wait:
            if count > 3:  # a batch for each, so that there are more than `close` may wait for
                self.play(Restart(config={**self.run.config, "queueSpans": count, "batchSpans": 1}))
            self._keep_a_request_open(how)
            self._burst("queue", count)
            self._play_all(then, ChangeCollector(), AwaitExport())

    @headline("daemon.cap")
    def every_write_fits_the_cap(self) -> None:
        """No call takes a file over the cap."""

    @headline("daemon.counters", "common.ledger")
    def dropped_plus_on_disk_equals_emitted(self) -> None:
        """Nothing is lost uncounted."""


def _without_seq(metadata: Json | None) -> Json | None:
    """For the end of a span, whose `seq` says which it is."""
    return {key: value for key, value in (metadata or {}).items() if key != "seq"} or None
