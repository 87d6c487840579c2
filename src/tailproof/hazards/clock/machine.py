"""The random search under `clock`: it begins near an edge, and the clock is set between records."""

from datetime import datetime, timedelta

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.hazards.clock.edges import EDGES, Edge
from tailproof.properties.invariants import headline
from tailproof.properties.writing import WritingMachine
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.steps.clock import BeginNear, SetClock
from tailproof.spec.steps.common import Close, Flush, Restart, Wait

periods = st.sampled_from([0.01, 0.3, 0.5, 1, 1, 2, 5])
pauses = st.sampled_from([Flush(), Flush(), Close(), Restart()])


class ClockMachine(WritingMachine):
    # No call fails under this hazard, so the rules that make calls fail are taken away.
    takes_faults = False
    fault = make_the_directory_read_only = heal = None  # type: ignore[assignment]

    def _ms(self, periods: float) -> int:
        declared = Declared.from_json(self.bench.simulation.hello.declares)
        return round(periods * declared.period_or_day.seconds * 1000)

    @initialize(edge=st.sampled_from(EDGES), ahead=periods, records=st.integers(1, 14))
    def begin_near_an_edge(self, edge: Edge, ahead: float, records: int) -> None:
        def opening() -> None:
            start = datetime.fromisoformat(edge.at) - timedelta(seconds=self._ms(ahead) // 1000)
            self.play(BeginNear(at=start.isoformat(), zone=edge.zone))
            self.write(self.cap // 3, records)

        self.once_begun(opening)

    @rule(pause=pauses, length=periods, records=st.integers(1, 8))
    def let_periods_pass(self, pause: Flush | Close | Restart, length: float, records: int) -> None:
        self.play(pause)
        self.play(Wait(ms=self._ms(length)))
        self.write(self.cap // 3, records)

    @rule(pause=pauses, by=periods, sign=st.sampled_from([-1, -1, 1]), records=st.integers(1, 8))
    def set_the_clock(self, pause: Flush | Close | Restart, by: float, sign: int, records: int) -> None:
        self.play(pause)
        self.play(SetClock(by_ms=sign * self._ms(by)))
        self.write(self.cap // 3, records)

    @rule(close=st.booleans())
    def restart(self, close: bool) -> None:
        self.play(Restart() if close else Flush())

    @headline("clock.no-loss", "clock.newest")
    def no_time_of_day_costs_a_record(self) -> None:
        """This holds at every edge of the calendar, and however the clock is set."""
