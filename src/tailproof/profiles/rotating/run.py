"""The steps of the `rotating` profile, and the waiting that a logger's declarations call for."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import ClassVar, Self
from weakref import WeakKeyDictionary

from tailproof.engine.run import Run, SkipStep
from tailproof.engine.simulation import Simulation
from tailproof.engine.waiting import Timeout
from tailproof.profiles.rotating import bystanders
from tailproof.profiles.rotating.caps import find_caps
from tailproof.profiles.rotating.fitting import fitted
from tailproof.profiles.rotating.pacing import Pacer, with_time
from tailproof.profiles.rotating.time_scenarios import scenarios_of_time
from tailproof.spec.errors import NoVerdict, ScenarioTooLarge
from tailproof.spec.history import Json, Role
from tailproof.spec.rules.rotating import RULES
from tailproof.spec.rules.rotating.declared import Caps, Declared, Policy, is_log
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import record_text
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush, Restart, Wait
from tailproof.spec.steps.rotating import (
    MOST_EMITTED_BYTES,
    MOST_LONG_RUN_BYTES,
    CountDescriptors,
    Emit,
    FailSession,
    Plant,
    Tear,
)
from tailproof.spec.steps.step import Step

BLOCKED_SECONDS = 0.03  # given to a logger that has declared that it waits out the present fault
MOST_UNTIDY_RESTS = 12  # in a row, within a step. Each breaks a rule, and costs that wait.
PROBE_SECONDS = 3.0  # for a refusal; an `open` that takes longer is not one
LONG_AGO = 10**18  # nanoseconds since the epoch

_caps_found: WeakKeyDictionary[Simulation, Caps] = WeakKeyDictionary()


class RotatingRun(Run):
    profile = "rotating"
    rules = RULES
    observer: RotatingObserver
    plain_config: ClassVar[Json] = {"maxBytes": 1000, "keep": 3}

    _records_made = 0
    _bytes_made = 0

    def __enter__(self) -> Self:
        super().__enter__()
        if self.simulation.driver.faults_other_files:
            self.gate.faults_other_file = lambda name: not is_log(name, self._declared.neighbours)
        return self

    @classmethod
    def fit(cls, simulation: Simulation, scenario: Scenario) -> Scenario:
        declared = Declared.from_json(simulation.hello.declares)
        if simulation not in _caps_found:
            _caps_found[simulation] = find_caps(declared.caps, lambda cap: _accepts(simulation, cap))
        return fitted(scenario, declared, _caps_found[simulation])

    @classmethod
    def scenarios_for(
        cls, simulation: Simulation, written: dict[str, Scenario], hazards: tuple[str, ...], folder: str
    ) -> dict[str, Scenario]:
        declared = Declared.from_json(simulation.hello.declares)
        if not (declared.is_timed and simulation.setting.has_clock):
            return super().scenarios_for(simulation, written, hazards, folder)
        own = {} if folder else scenarios_of_time(declared, hazards)
        scenarios = super().scenarios_for(simulation, written | own, hazards, folder)
        return with_time(scenarios, declared, are_bases=bool(folder))

    @cached_property
    def _pacer(self) -> Pacer | None:
        if not (self._declared.is_timed and self.simulation.setting.has_clock):
            return None
        # Where it can, a logger should rotate by size as well as by time.
        caps_a_period = 2 if self._declared.period and self._declared.cap != "none" else 1
        return Pacer(self._declared, self.first_config["maxBytes"] * caps_a_period)

    def fit_drawn(self, step: Step) -> list[Step]:
        return self._pacer.steps_for(step) if self._pacer else [step]

    @classmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        return {"maxBytes": cap, "keep": keep}

    def sized_emit(self, size: int, count: int, text: str) -> Emit:
        emit = Emit(bytes=size, count=count, paced=True, text="multibyte" if text == "multibyte" else "ascii")
        return self._pacer.with_gaps(emit) if self._pacer else emit

    def rotations(self) -> int:
        return self.observer.log.rotations if self.observer.log.has_rotated else 0

    def room(self) -> int:
        log = self.observer.log
        active = log.logs.newest()
        return (
            int(self.config["maxBytes"]) - (log.directory.wrapping or 0) - (len(active.data) if active else 0)
        )

    def event_makers(self, emit: Step) -> Iterator[Callable[[], object]]:
        assert isinstance(emit, Emit)
        return (partial(self._record, size, emit) for size in self._sizes_of(emit))

    @property
    def _declared(self) -> Declared:
        return self.observer.log.declared

    @property
    def _timer_seconds(self) -> float:
        return self._declared.timer_seconds(self.simulation.setting.has_clock)

    @property
    def _policies(self) -> set[Policy]:
        return self.observer.log.instance.policies_in_force

    def role_of(self, name: str | None) -> Role | None:
        if name is None:
            return "old"
        if is_log(name, self._declared.files):
            return "log"
        return "other" if self._declared.trims else None  # a cut goes through a file of any name

    def open_config(self) -> Json:
        cap = self.config["maxBytes"]
        if self._declared.caps.nearest(cap) != cap:  # the logger might take another cap in silence
            self.refused = True
            raise SkipStep
        return (
            self.config | {"keep": 1} if self._declared.has_one_file else self._declared.with_age(self.config)
        )

    def patience_for(self, op: str) -> float:
        if op == "settle":
            return BLOCKED_SECONDS if "block" in self._policies else self.patience
        may_be_blocked = self.observer.instance_faulted and "block" in self._declared.on_fault.values()
        return self.patience + (self._timer_seconds if may_be_blocked else self._declared.settle_seconds)

    def await_reply(self, grace: float = 0) -> bool:
        if "block" in self._declared.on_fault.values():
            try:
                return self.simulation.await_reply(BLOCKED_SECONDS, grace, is_trial=True)
            except Timeout:
                if "block" in self._policies:
                    self.gate.heal()
        try:
            return super().await_reply(grace)
        except Timeout:
            if "block" not in self._policies:
                raise
        return self.await_reply(grace)  # it met the fault only after the first, short wait

    def may_stay_busy(self) -> bool:
        return "block" in self._policies

    def let_timers_finish(self) -> None:
        if not self.observer.is_tidy(self.simulation.look()):
            self.pause(self._timer_seconds, lambda: self.observer.is_tidy(self.simulation.look()))
            self.settle()

    def leaked_descriptors(self) -> list[str]:
        return [
            name
            for name in super().leaked_descriptors()
            if is_log(name.removesuffix(" (deleted)"), self._declared.files)
        ]

    def close(self) -> None:
        if self.instance == "open" and self.observer.instance_faulted:
            self.request("stats")  # should close hang, this is the last chance to learn what was reported
        super().close()

    def heal(self) -> None:
        recovering = self.instance == "open" and self._policies - {"block", "stop"}
        super().heal()
        if recovering:
            self.pause(self._timer_seconds)

    def perform(self, step: Step) -> None:
        match step:
            case Emit():
                self.emit(step)
            case Tear():
                self.tear()
            case Plant():
                self.plant()
            case FailSession() | CountDescriptors():
                raise NoVerdict(f'the step {step.do} is for a logger that declares "sessions": true')
            case _:
                super().perform(step)

    def _sizes_of(self, step: Emit) -> list[int]:
        self._bytes_made += sum(step.sizes)
        if self._bytes_made > (most := MOST_LONG_RUN_BYTES if step.then else MOST_EMITTED_BYTES):
            raise ScenarioTooLarge(f"a scenario may emit {most:,} bytes at most")
        return step.sizes

    def emit(self, step: Emit) -> None:
        sizes = self._sizes_of(step)
        if step.then:
            self._emit_one_by_one(sizes, step)
            return
        self._let_a_gap_pass(step)
        if step.cold:
            with self.starting_up():
                self.request("emit", {"events": [self._record(size, step) for size in sizes]})
            return
        self.ensure_open()
        for index, burst in enumerate([[size] for size in sizes] if step.paced else [sizes]):
            if index:
                self.settle()
                self._let_a_gap_pass(step)
            self.drain()  # first, so that no number is used up if the process dies meanwhile
            self.request("emit", {"events": [self._record(size, step) for size in burst]})
        if step.paced and step.hurry:  # otherwise the end of the step sees to it
            self.settle()

    def _emit_one_by_one(self, sizes: list[int], step: Emit) -> None:
        untidy_rests = 0
        for size in sizes:
            self._let_a_gap_pass(step)
            self.ensure_open()
            self.drain()
            self.request("emit", {"events": [self._record(size, step)]})
            self.settle()
            self.perform(Flush() if step.then == "flush" else Restart())
            self.come_to_rest()
            untidy_rests = 0 if self.observer.is_tidy(self.simulation.look()) else untidy_rests + 1
            if self.cut_off or self.observer.gave_up or untidy_rests == MOST_UNTIDY_RESTS:
                return

    def _let_a_gap_pass(self, step: Emit) -> None:
        if step.gap_ms:
            self.drain()
            self.perform(Wait(ms=step.gap_ms))

    def _record(self, size: int, step: Emit) -> object:
        self._records_made += 1
        driver = self.simulation.driver
        is_multibyte = step.text == "multibyte" and driver.takes_multibyte
        return record_text(self._records_made, min(size, driver.longest_record or size), is_multibyte)

    def tear(self) -> None:
        if self.instance == "open":
            self.request("flush")
            self.drain()
            self.come_to_rest()
        if self.instance == "open":
            self.record_end(self.simulation.crash())
        self.shut()
        if newest := self.observer.log.logs.newest():
            assert newest.file
            data, number = newest.file.data, newest.ended[-1].number
            start, end = data.rfind(b"R%d(" % number), data.rfind(b")%dR" % number)
            if 0 <= start < end and data == newest.data:  # not in a compressed file
                self.gate.fired += 1
                cut = (data.index(b"(", start) + 1 + end) // 2
                self.place(newest.name, data[:cut], newest.file.mode)

    def plant(self) -> None:
        self.shut()
        logs = [contents.name for contents in self.observer.log.logs.values()]
        for name in bystanders.names_beside(logs, self._declared.files):
            if name not in self.disk.files:
                self.place(name, bystanders.TEXT)
                self.disk.set_modified(name, LONG_AGO)  # the oldest file goes first


def _accepts(simulation: Simulation, cap: int) -> bool:
    with RotatingRun(simulation, RotatingRun.plain_config | {"maxBytes": cap}, patience=PROBE_SECONDS) as run:
        run.play(Restart(hurry=True))
        run.finish()
    return not run.refused
