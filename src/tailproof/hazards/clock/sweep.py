"""The sweep of the hazard `clock`: each edge, each jump of the clock and each long idle time, with restarts.

The logger first fills its files, then meets the event, and then writes until every file has been replaced.
It does so once for each placing of restarts around the event. The base only supplies the cap.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units
from tailproof.hazards.clock.edges import EDGES, ORDINARY, RECURRENCES, Edge
from tailproof.spec.calendar_script import Script
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.rules.rotating.periods import DAY, HOUR, Period
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.clock import BeginNear, SetClock
from tailproof.spec.steps.common import Close, Flush, Restart
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step

KEEP = 4
MOST_IDLE_PERIODS = 400  # a timer may rotate in each of them
# Without a period, a logger's names may still hold the time. At this pace, they meet a repeated hour.
PACE_WITHOUT_A_PERIOD = Period("minute", 30)
# A change of daylight saving excuses a new file, so only a later record shows if that day ends early.
WELL_AFTER = 3 * HOUR


@dataclass(frozen=True)
class Restarts:
    """The steps just before and just after an event, and those that end each period."""

    before: tuple[Step, ...] = ()
    after: tuple[Step, ...] = ()
    each_period: Step = field(default_factory=Flush)


RESTARTS = (
    Restarts(),
    Restarts(before=(Close(),)),  # it is down meanwhile
    Restarts(before=(Restart(),)),
    Restarts(after=(Restart(),)),
    Restarts(each_period=Restart()),
)


class _Scripts:
    def __init__(self, declared: Declared, cap: int) -> None:
        self._period = declared.period_or_day if declared.is_timed else PACE_WITHOUT_A_PERIOD
        self._small = Emit(bytes=cap // 16)
        # One record in each period is large enough to rotate a log that has no period.
        self._first = self._small if declared.period else Emit(bytes=cap * 6 // 10)
        self._has_cap = declared.cap != "none"

    def events(self) -> Iterator[Callable[[Restarts], Script]]:
        period = self._period.seconds
        yield from (partial(self._across, edge) for edge in EDGES)
        for seconds in -min(60, period / 2), -period, -2 * period, -400 * DAY, 1.5 * period, 400 * DAY:
            yield partial(self._set_by, seconds)
        yield self._set_forward_and_back
        for seconds in RECURRENCES:
            if period < seconds <= MOST_IDLE_PERIODS * period:
                yield partial(self._idle_for, seconds)

    def _until(self, edge: Edge, restarts: Restarts) -> Script:
        """Up to the last moment before the edge."""
        start = edge.time - (KEEP - 1 / 2) * self._period.seconds
        script = Script(self._period, start, edge.zone, BeginNear)
        while script.next_period < edge.time:
            self._one_period(script, restarts)
        return script.do(self._first).wait_until_just_before(edge.time).do(self._small)

    def _one_period(self, script: Script, restarts: Restarts) -> None:
        end = script.next_period
        script.do(self._first).wait_until_just_before(end).do(self._small, restarts.each_period)
        script.wait_until_just_after(end)

    def _go_on(self, script: Script, restarts: Restarts) -> Script:
        script.do(*restarts.after, self._small, Flush())
        if script.now + WELL_AFTER < script.next_period - HOUR:
            script.wait_until(script.now + WELL_AFTER)
        for _ in range(KEEP + 2):
            self._one_period(script, restarts)
        return script.do(self._first)

    def _across(self, edge: Edge, restarts: Restarts) -> Script:
        script = self._until(edge, restarts).do(*restarts.before).wait_until_just_after(edge.time)
        if self._period.seconds == HOUR:  # a repeated hour is one period, but may be taken for two
            script.do(*restarts.after, self._first).wait(1 / 2)
        return self._go_on(script, restarts)

    def _into_a_period(self, restarts: Restarts) -> Script:
        script = self._until(ORDINARY, restarts).wait_for_the_next_period()
        return script.do(self._first, Flush(), *restarts.before)

    def _set(self, script: Script, seconds: float) -> Script:
        script.now += seconds
        return script.do(SetClock(by_ms=round(seconds * 1000)))

    def _set_by(self, seconds: float, restarts: Restarts) -> Script:
        script = self._set(self._into_a_period(restarts), seconds)
        if self._has_cap and seconds < 0:
            script.do(*restarts.after, Emit(bytes=self._small.bytes * 7, count=3, paced=True))
        return self._go_on(script, restarts)

    def _set_forward_and_back(self, restarts: Restarts) -> Script:
        script = self._set(self._into_a_period(restarts), 400 * DAY).do(
            self._first, Flush(), *restarts.before
        )
        return self._go_on(self._set(script, -400 * DAY), restarts)

    def _idle_for(self, seconds: float, restarts: Restarts) -> Script:
        script = self._into_a_period(restarts)
        return self._go_on(script.wait_until(script.now + seconds), restarts)


class ClockSweep(Sweep):
    units = Units(("edge of time", "edges of time"))

    def find_points(self, base: Scenario) -> None:
        declared, cap = Declared.from_json(self.setting.declares), base.config["maxBytes"]
        config = declared.with_age({"maxBytes": cap, "keep": 1 if declared.trims else KEEP})
        for number, (restarts, event) in enumerate(product(RESTARTS, _Scripts(declared, cap).events())):
            if self.mine(number):
                self.add(Stage.SINGLES, partial(self._try, event(restarts).scenario(config)), points=1)

    def _try(self, scenario: Scenario) -> None:
        run = self.play(scenario, None)
        self.coverage.points -= run.refused
        self.coverage.points_tried += not (run.refused or run.cut_off)
