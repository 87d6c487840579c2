"""The state machines of `power`: write, let some of it become safe, lose the power, and go on.

Each rule that loses the power also writes before and after, since only that can show anything. The
common rules add failed calls, such as a failed sync, and kills, which leave data unsynced.
"""

from abc import abstractmethod
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos
from tailproof.properties.rotating.machine import MOST_BURST_BYTES
from tailproof.spec.history import Json
from tailproof.spec.steps import daemon, mirror, rotating, sink
from tailproof.spec.steps.common import Fault, Flush, Hold, Release
from tailproof.spec.steps.power import LosePower, WriteBack
from tailproof.spec.steps.step import Step

caps = st.sampled_from([1200, 2000, 4096]) | st.integers(1100, 2500)
percents = st.sampled_from([5, 10, 30, 45, 60])  # of the cap
counts = st.sampled_from([1, 1, 2, 3, 6])
texts = st.sampled_from(["ascii", "multibyte"])
_where = {"undo": st.sampled_from([0, 0, 0, 1, 2, 3, 5, 99]), "only": st.sampled_from([None, None, 1, 2])}
losses = st.builds(
    LosePower, unsynced=st.sampled_from(["gone", "nuls", "nuls", "whole"]), **_where
) | st.builds(LosePower, unsynced=st.just("cut"), keep=st.integers(-60, -1) | st.integers(0, 300), **_where)


class PowerMachine(Machine):
    cap: int

    @abstractmethod
    def config(self, keep: int) -> Json: ...

    @abstractmethod
    def emit_step(self, size: int, count: int, text: str) -> Step: ...

    def emit(self, percent: int, count: int, text: str = "ascii") -> None:
        size = self.cap * percent // 100
        self.play(self.emit_step(size, min(count, max(1, MOST_BURST_BYTES // size)), text))

    @initialize(cap=caps, keep=st.sampled_from([3, 3, 2, 4, 1]), percent=percents, count=counts)
    def start(self, cap: int, keep: int, percent: int, count: int) -> None:
        self.cap = cap
        self.begin(self.config(keep))
        self.cap = self.run.config.get("maxBytes", cap)  # a logger may need a larger one
        self.play(WriteBack())  # so that every scenario has a step of the hazard, and replays under it
        self.emit(percent, count)

    @rule(percent=percents, count=counts, text=texts, flush=st.booleans())
    def write(self, percent: int, count: int, text: str, flush: bool) -> None:
        self.emit(percent, count, text)
        if flush:
            self.play(Flush())

    @rule()
    def write_back(self) -> None:
        self.play(WriteBack())

    @rule(percent=percents, count=counts, text=texts, flush=st.booleans(), loss=losses, then=percents)
    def lose_power(
        self, percent: int, count: int, text: str, flush: bool, loss: LosePower, then: int
    ) -> None:
        self.write(percent, count, text, flush)
        self.play(loss)
        self.write(then, 1, "ascii", flush=True)

    @rule(percent=percents, count=counts, loss=losses, after=st.integers(1, 12), then=percents)
    def lose_power_amid_calls(self, percent: int, count: int, loss: LosePower, after: int, then: int) -> None:
        self.play(replace(loss, after=after))
        self.emit(percent, count)
        self.write(then, 1, "ascii", flush=True)

    @rule(small=st.integers(4, 9), large=st.integers(1, 2), after=st.integers(0, 8), loss=losses)
    def lose_power_as_safe_records_move(self, small: int, large: int, after: int, loss: LosePower) -> None:
        """Records that a trim would keep become safe, and larger ones then call for room."""
        self.emit(10, small)
        self.play(WriteBack())
        steps = [self.emit_step(self.cap * 45 // 100, large, "ascii"), replace(loss, after=after)]
        for step in reversed(steps) if after else steps:
            self.play(step)
        self.write(5, 1, "ascii", flush=True)

    @rule(errno=errnos, nth=st.integers(1, 3), loss=losses)
    def lose_power_after_a_failed_sync(self, errno: str, nth: int, loss: LosePower) -> None:
        self.play(Fault(call="fsync", errno=errno, nth=nth))
        self.emit(30, 4)
        self.play(loss)

    @rule(call=st.sampled_from(["write", "fsync"]), loss=losses)
    def lose_power_while_a_call_is_held(self, call: str, loss: LosePower) -> None:
        self.play(Hold(call="write" if call == "write" else "fsync"))
        self.write(10, 1, "ascii", flush=True)
        self.play(loss)
        self.play(Release())

    @headline("power.keeps-data", "power.durable")
    def what_was_safe_survives(self) -> None:
        """And so does what a durable writer has acknowledged."""

    @headline("power.no-throw", "power.recovers", "power.own-lines", "power.cap")
    def a_new_instance_takes_up_any_state(self) -> None:
        """It records again, on lines of their own and within the cap."""


class SinkPowerMachine(PowerMachine):
    profile = "sink"

    def config(self, keep: int) -> Json:
        return {"maxBytes": self.cap}

    def emit_step(self, size: int, count: int, text: str) -> Step:
        return sink.Emit(bytes=size, count=count, text=text)


class MirrorPowerMachine(PowerMachine):
    profile = "mirror"

    def config(self, keep: int) -> Json:
        return {"maxFileBytes": self.cap, "maxQueuedBytes": 100_000}

    def emit_step(self, size: int, count: int, text: str) -> Step:
        return mirror.Emit(bytes=size, count=count, text=text)


class DaemonPowerMachine(PowerMachine):
    profile = "daemon"

    def config(self, keep: int) -> Json:
        return {"daemonWide": True, "maxBytes": self.cap}

    def emit_step(self, size: int, count: int, text: str) -> Step:
        """A span's size is not ours to choose."""
        return daemon.Emit(count=count)


class RotatingPowerMachine(PowerMachine):
    profile = "rotating"

    def config(self, keep: int) -> Json:
        return {"maxBytes": self.cap, "keep": keep}

    def emit_step(self, size: int, count: int, text: str) -> Step:
        shape = rotating.Emit(bytes=size, count=count, paced=True)
        return replace(shape, text="multibyte") if text == "multibyte" else shape
