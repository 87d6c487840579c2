"""The random search under `power`: write, let some of it become safe, lose the power, and go on.

Each rule that loses the power also writes before and after, since only that can show anything. The
common rules add failed calls, such as a failed sync, and kills, which leave data unsynced.
"""

from dataclasses import replace
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos
from tailproof.spec.steps.common import Fault, Flush, Hold, Release
from tailproof.spec.steps.power import LosePower, WriteBack

percents = st.sampled_from([5, 10, 30, 45, 60])  # of the cap
counts = st.sampled_from([1, 1, 2, 3, 6])
texts = st.sampled_from(["ascii", "multibyte"])
_where = {"undo": st.sampled_from([0, 0, 0, 1, 2, 3, 5, 99]), "only": st.sampled_from([None, None, 1, 2])}
losses = st.builds(
    LosePower, unsynced=st.sampled_from(["gone", "nuls", "nuls", "whole"]), **_where
) | st.builds(LosePower, unsynced=st.just("cut"), keep=st.integers(-60, -1) | st.integers(0, 300), **_where)
safe_records_moving: dict[str, Any] = {
    "small": st.integers(4, 9),
    "large": st.integers(1, 2),
    "after": st.integers(0, 8),
    "loss": losses,
}


class PowerMachine(Machine):
    def _write_share(self, percent: int, count: int, text: str = "ascii", *, flush: bool = False) -> None:
        self.write(self.cap * percent // 100, count, text)
        if flush:
            self.play(Flush())

    @initialize(percent=percents, count=counts)
    def write_back_first(self, percent: int, count: int) -> None:
        def opening() -> None:
            self.play(WriteBack())  # so that every scenario has a step of the hazard, and replays under it
            self._write_share(percent, count)

        self.once_begun(opening)

    @initialize(**safe_records_moving)
    def lose_power_at_least_once(self, small: int, large: int, after: int, loss: LosePower) -> None:
        """Among the rules of two hazards, many a short scenario would otherwise draw none that loses it."""

        def ending() -> None:
            if not self.run.players["power"].strikes:
                self.lose_power_as_safe_records_move(small, large, after, loss)

        self.endings.append(ending)

    @rule(percent=percents, count=counts, text=texts, flush=st.booleans())
    def write_more(self, percent: int, count: int, text: str, flush: bool) -> None:
        self._write_share(percent, count, text, flush=flush)

    @rule()
    def write_back(self) -> None:
        self.play(WriteBack())

    @rule(percent=percents, count=counts, text=texts, flush=st.booleans(), loss=losses, then=percents)
    def lose_power(
        self, percent: int, count: int, text: str, flush: bool, loss: LosePower, then: int
    ) -> None:
        self._write_share(percent, count, text, flush=flush)
        self.play(loss)
        self._write_share(then, 1, flush=True)

    @rule(percent=percents, count=counts, loss=losses, after=st.integers(1, 12), then=percents)
    def lose_power_amid_calls(self, percent: int, count: int, loss: LosePower, after: int, then: int) -> None:
        self.play(replace(loss, after=after))
        self._write_share(percent, count)
        self._write_share(then, 1, flush=True)

    @rule(**safe_records_moving)
    def lose_power_as_safe_records_move(self, small: int, large: int, after: int, loss: LosePower) -> None:
        """Records that a trim would keep become safe, and larger ones then call for room."""
        self._write_share(10, small)
        self.play(WriteBack())
        if after:
            self.play(replace(loss, after=after))
        self._write_share(45, large)
        if not after:
            self.play(loss)
        self._write_share(5, 1, flush=True)

    @precondition(lambda self: self.takes_faults)
    @rule(errno=errnos, nth=st.integers(1, 3), loss=losses)
    def lose_power_after_a_failed_sync(self, errno: str, nth: int, loss: LosePower) -> None:
        self.play(Fault(call="fsync", errno=errno, nth=nth))
        self._write_share(30, 4)
        self.play(loss)

    @precondition(lambda self: self.takes_faults)
    @rule(call=st.sampled_from(["write", "fsync"]), loss=losses)
    def lose_power_while_a_call_is_held(self, call: str, loss: LosePower) -> None:
        self.play(Hold(call="write" if call == "write" else "fsync"))
        self._write_share(10, 1, flush=True)
        self.play(loss)
        self.play(Release())

    @headline("power.keeps-data", "power.durable")
    def what_was_safe_survives(self) -> None:
        """Synced data survives a loss of power, and so does what a durable writer has acknowledged."""

    @headline("power.no-throw", "power.recovers", "power.own-lines", "power.cap")
    def a_new_instance_takes_up_any_state(self) -> None:
        """The new instance writes records again, on lines of their own and within the cap."""
