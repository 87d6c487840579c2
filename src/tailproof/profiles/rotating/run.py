"""The steps of the `rotating` profile, and the waiting that a logger's declarations call for."""

from typing import ClassVar
from weakref import WeakKeyDictionary

from tailproof.engine.run import NoInstance, Run
from tailproof.engine.target import Stuck, Target
from tailproof.profiles.rotating import bystanders
from tailproof.profiles.rotating.caps import find_caps
from tailproof.profiles.rotating.fitting import fitted
from tailproof.spec.errors import ScenarioTooLarge
from tailproof.spec.history import Json, Killed, Role
from tailproof.spec.rules.rotating import RULES
from tailproof.spec.rules.rotating.declared import Caps, Declared, Policy, is_log
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import record_text
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Restart
from tailproof.spec.steps.rotating import MOST_EMITTED_BYTES, Emit, Plant, Tear
from tailproof.spec.steps.step import Step

BLOCKED_SECONDS = 0.03  # given to a logger that has declared that it waits out the present fault
TIDYING_SECONDS = 0.05  # given to any logger whose directory looks wrong, in case a timer is about to mend it
PROBE_SECONDS = 3.0  # for a refusal; an `open` that takes longer is not one
LONG_AGO = 10**9  # seconds since the epoch

_caps_found: WeakKeyDictionary[Target, Caps] = WeakKeyDictionary()


class RotatingRun(Run):
    profile = "rotating"
    rules = RULES
    observer: RotatingObserver
    plain_config: ClassVar[Json] = {"maxBytes": 1000, "keep": 3}

    _records_made = 0
    _bytes_made = 0

    @classmethod
    def fit(cls, target: Target, scenario: Scenario) -> Scenario:
        declared = Declared.from_json(target.hello.declares)
        if target not in _caps_found:
            _caps_found[target] = find_caps(declared.caps, lambda cap: _accepts(target, cap))
        return fitted(scenario, declared, _caps_found[target])

    @property
    def _declared(self) -> Declared:
        return self.observer.log.declared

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
            raise NoInstance
        return self.config | {"keep": 1} if self._declared.trims else self.config

    def patience_for(self, op: str) -> float:
        if op == "settle":
            return BLOCKED_SECONDS if "block" in self._policies else self.patience
        return self.patience + self._declared.settle_seconds

    def await_reply(self, grace: float = 0) -> bool:
        if "block" in self._declared.on_fault.values():
            try:
                return self.target.await_reply(BLOCKED_SECONDS, grace)
            except Stuck:
                if "block" in self._policies:
                    self.gate.heal()
        try:
            return super().await_reply(grace)
        except Stuck:
            if "block" not in self._policies:
                raise
        return self.await_reply(grace)  # it met the fault only after the first, short wait

    def may_stay_busy(self) -> bool:
        return "block" in self._policies

    def let_timers_finish(self) -> None:
        if not self.observer.is_tidy(self.target.look()):
            self.target.pause(
                self._declared.settle_seconds + TIDYING_SECONDS,
                lambda: self.observer.is_tidy(self.target.look()),
            )
            self.settle()

    def _leaks(self) -> list[str]:
        return [
            name for name in super()._leaks() if is_log(name.removesuffix(" (deleted)"), self._declared.files)
        ]

    def close(self) -> None:
        if self.instance == "open" and self.observer.instance_faulted:
            self.request("stats")  # should close hang, this is the last chance to learn what was reported
        super().close()

    def heal(self) -> None:
        recovering = self.instance == "open" and self._policies - {"block", "stop"}
        super().heal()
        if recovering:
            self.target.pause(self._declared.settle_seconds)

    def perform(self, step: Step) -> None:
        match step:
            case Emit():
                self.emit(step)
            case Tear():
                self.tear()
            case Plant():
                self.plant()
            case _:
                super().perform(step)

    def emit(self, step: Emit) -> None:
        sizes = step.sizes
        self._bytes_made += sum(sizes)
        if self._bytes_made > MOST_EMITTED_BYTES:
            raise ScenarioTooLarge(f"a scenario may emit {MOST_EMITTED_BYTES:,} bytes at most")
        if step.cold:
            with self.starting_up():
                self.request("emit", {"events": [self._record(size, step) for size in sizes]})
            return
        self.ensure_open()
        for index, burst in enumerate([[size] for size in sizes] if step.paced else [sizes]):
            if index:
                self.settle()
            self.drain()  # first, so that no number is used up if the process dies meanwhile
            self.request("emit", {"events": [self._record(size, step) for size in burst]})
        if step.paced and step.hurry:  # otherwise the end of the step sees to it
            self.settle()

    def _record(self, size: int, step: Emit) -> str:
        self._records_made += 1
        return record_text(self._records_made, size, step.text == "multibyte")

    def tear(self) -> None:
        if self.instance == "open":
            self.request("flush")
            self.drain()
            self.come_to_rest()
        if self.instance == "open":
            self.target.crash()
            self.instance, self._rest_due = "none", False
            self.record(Killed(self.disk.look()))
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
                self.disk.os.utime(self.disk.path(name), (LONG_AGO, LONG_AGO))  # the oldest file goes first


def _accepts(target: Target, cap: int) -> bool:
    with RotatingRun(target, RotatingRun.plain_config | {"maxBytes": cap}, patience=PROBE_SECONDS) as run:
        run.play(Restart(hurry=True))
        run.finish()
    return not run.refused
