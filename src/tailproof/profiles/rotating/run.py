"""The steps of the `rotating` profile, and the waiting that a logger's declarations call for."""

from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.engine.target import Stuck
from tailproof.spec.errors import ScenarioTooLarge
from tailproof.spec.history import Json, Killed, Role
from tailproof.spec.rules.rotating import RotatingJudge
from tailproof.spec.rules.rotating_files import is_log, record_text

RECORD_BYTES = 90
MOST_EMITTED_BYTES = 16 * 1024 * 1024  # in one scenario
BLOCKED_SECONDS = 0.03  # given to a logger that has declared that it waits out the present fault
TIDYING_SECONDS = 0.05  # given to any logger whose directory looks wrong, in case a timer is about to mend it


class RotatingRun(Run):
    profile = "rotating"
    judge_class = RotatingJudge
    observer: RotatingJudge
    plain_config: ClassVar[Json] = {"maxBytes": 1000, "keep": 3}

    _records_made = 0
    _bytes_made = 0

    @property
    def _settle_seconds(self) -> float:
        return float(self.target.hello.declares.get("settleMs", 0)) / 1000

    def role_of(self, name: str | None) -> Role | None:
        if name is None:
            return "old"
        return "log" if is_log(name, self.target.hello.declares["files"]) else None

    def patience_for(self, op: str) -> float:
        if op == "settle":
            return BLOCKED_SECONDS if "block" in self.observer.policies else self.patience
        return self.patience + self._settle_seconds

    def await_reply(self, grace: float = 0) -> bool:
        if "block" in self.target.hello.declares["onFault"].values():
            try:
                return self.target.await_reply(BLOCKED_SECONDS, grace)
            except Stuck:
                if "block" in self.observer.policies:
                    self.gate.heal()
        try:
            return super().await_reply(grace)
        except Stuck:
            if "block" not in self.observer.policies:
                raise
        return self.await_reply(grace)  # it met the fault only after the first, short wait

    def may_stay_busy(self) -> bool:
        return "block" in self.observer.policies

    def let_timers_finish(self) -> None:
        if not self.observer.is_tidy(self.target.look()):
            self.target.pause(
                self._settle_seconds + TIDYING_SECONDS, lambda: self.observer.is_tidy(self.target.look())
            )
            self.settle()

    def _leaks(self) -> list[str]:
        return [name for name in super()._leaks() if self.role_of(name.removesuffix(" (deleted)"))]

    def close(self) -> None:
        if self.instance == "open" and self.observer.instance_faulted:
            self.request("stats")  # should close hang, this is the last chance to learn what was reported
        super().close()

    def heal(self) -> None:
        recovering = self.instance == "open" and self.observer.policies - {"block", "stop"}
        super().heal()
        if recovering:
            self.target.pause(self._settle_seconds)

    def do_emit(self, step: Json) -> None:
        sizes = step.get("before", []) + [step.get("bytes", RECORD_BYTES)] * step.get("count", 1)
        self._bytes_made += sum(sizes)
        if self._bytes_made > MOST_EMITTED_BYTES:
            raise ScenarioTooLarge(f"a scenario may emit {MOST_EMITTED_BYTES:,} bytes at most")
        if step.get("cold"):
            with self.starting_up():
                self.request("emit", {"events": [self._record(size, step) for size in sizes]})
            return
        self.ensure_open()
        for burst in [[size] for size in sizes] if step.get("paced") else [sizes]:
            self.drain()  # first, so that no number is used up if the process dies meanwhile
            self.request("emit", {"events": [self._record(size, step) for size in burst]})
            if step.get("paced"):
                self.settle()

    def _record(self, size: int, step: Json) -> str:
        self._records_made += 1
        return record_text(self._records_made, size, step.get("text") == "multibyte")

    def do_tear(self, step: Json) -> None:
        if self.instance == "open":
            self.request("flush")
            self.drain()
            self.come_to_rest()
        if self.instance == "open":
            self.target.kill()
            self.instance, self._rest_due = "none", False
            self.record(Killed(self.disk.look()))
        self.shut()
        logs = [each for each in self.observer.directory.logs.values() if each.ended and each.file]
        if newest := max(logs, key=lambda contents: contents.ended[-1].number, default=None):
            assert newest.file
            data, number = newest.file.data, newest.ended[-1].number
            start, end = data.rfind(b"R%d(" % number), data.rfind(b")%dR" % number)
            if 0 <= start < end:  # not in a compressed file
                self.gate.fired += 1
                cut = (data.index(b"(", start) + 1 + end) // 2
                self.place(newest.name, data[:cut], newest.file.mode)
