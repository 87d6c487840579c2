"""Writes a scenario on one logger's calendar: its steps wait for the ends of that logger's periods."""

from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from tailproof.spec.history import Json
from tailproof.spec.rules.rotating.periods import Period
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Begin, Wait
from tailproof.spec.steps.step import Step

LAST_MOMENT = 10  # seconds before the end of a period: real time runs on too, and a process has to start
FIRST_MOMENT = 0.05  # seconds after its end: the times of files lag behind the clock by a few milliseconds


class Script:
    """`now` is the time that the steps so far lead to. Each method adds steps, and returns the script."""

    def __init__(self, period: Period, start: float, zone: str, begin: type[Begin] = Begin) -> None:
        self.period, self.now, self._zone = period, start, ZoneInfo(zone)
        self._steps: list[Step] = [begin(at=datetime.fromtimestamp(start, self._zone).isoformat(), zone=zone)]

    @property
    def next_period(self) -> int:
        """When it begins."""
        return self.period.next_start(self.now, self._zone)

    def do(self, *steps: Step) -> Self:
        self._steps += steps
        return self

    def wait_until(self, time: float) -> Self:
        if (ms := round((time - self.now) * 1000)) > 0:
            self._steps.append(Wait(ms=ms))
            self.now = time
        return self

    def wait(self, periods: float) -> Self:
        return self.wait_until(self.now + periods * self.period.seconds)

    def wait_for_the_next_period(self) -> Self:
        return self.wait_until_just_after(self.next_period)

    def wait_until_just_after(self, time: float) -> Self:
        return self.wait_until(time + FIRST_MOMENT)

    def wait_until_just_before(self, time: float) -> Self:
        return self.wait_until(time - min(LAST_MOMENT, self.period.seconds / 5))

    def scenario(self, config: Json) -> Scenario:
        return Scenario("rotating", config, [step.as_json() for step in self._steps])
