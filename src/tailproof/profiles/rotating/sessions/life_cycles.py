"""The life cycles of a logger with sessions: a restart at every number of sessions, with no fault.

For each `keep`, the logger writes some sessions, whose names rise or fall. The first of them may be written
again, before the restart or after it, so that neither its name nor its creation tells its age. New sessions
then replace them all, with a rest after each. The one base only supplies a cap that the logger takes.
"""

from collections.abc import Iterator
from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.profiles.rotating.life_cycles import KEEPS, TWO_DIGIT_KEEP, LifeCycleSweep
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Restart
from tailproof.spec.steps.rotating import NEW_SESSION, Emit
from tailproof.spec.steps.step import Step


class SessionLifeCycleSweep(LifeCycleSweep):
    def find_points(self, base: Scenario) -> None:
        declared = Declared.from_json(self.setting.declares)
        keeps = [*KEEPS, TWO_DIGIT_KEEP] if declared.counts_files or declared.total else [2]
        cap = base.config["maxBytes"]
        size = cap * 45 // 100 if declared.total else cap // 10  # so that few sessions reach a total
        planned = [(keep, steps) for keep in keeps for steps in _cycles(keep, size, cap)]
        for number, (keep, steps) in enumerate(planned):
            if self.mine(number):
                scenario = Scenario(base.profile, base.config | {"keep": keep}, [s.as_json() for s in steps])
                # A rank that scatters them, so that a short budget sees every `keep`.
                self.add(Stage.LIVES, partial(self._try, scenario), (number % 11,), points=1)


def _cycles(keep: int, size: int, cap: int) -> Iterator[list[Step]]:
    life = Emit(session=NEW_SESSION, bytes=size, count=keep + 1, then="flush")
    for count in [keep] if keep == TWO_DIGIT_KEEP else range(1, keep + 2):
        rising = tuple(f"s{number}" for number in range(1, count + 1))
        for ids in dict.fromkeys([rising, rising[::-1]]):
            start = Emit(session=ids, bytes=size, count=count, then="flush")
            again = Emit(session=ids[0], bytes=size, then="flush")
            filling = Emit(session=ids[0], bytes=cap // 4, count=6, then="flush")
            yield [start, Restart(), life]
            yield [start, again, Restart(), Restart(), life]
            yield [start, Restart(), again, life, again]
            if count == keep:
                yield [start, filling, Restart(new_process=ids is rising), filling, life, filling]
