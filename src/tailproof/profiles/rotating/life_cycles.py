"""The life cycles of a rotating logger: a restart at every stage of filling its directory, with no fault.

For each `keep`, the logger writes until it has rotated so many times, and leaves its active file part full,
full or empty. It is restarted, and then writes until every file has been replaced, with a rest after each
record. The one base only shows how many records a file takes and what the logger adds to each.

Where time passes in the base, it is time that rotates the log, and a period may also end while the logger
is idle or stopped.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Close, Restart, Wait
from tailproof.spec.steps.rotating import MOST_BYTES, MOST_EMITTED_BYTES, RECORD_BYTES, Emit
from tailproof.spec.steps.step import Step

OVER_A_DAY_MS = 25 * 3600 * 1000
KEEPS = range(1, 6)
TWO_DIGIT_KEEP = 12  # at which the numbers in names gain a digit


class LifeCycleSweep(Sweep):
    units = Units(("life cycle", "life cycles"))
    folder = "life-cycles"

    def find_points(self, base: Scenario) -> None:
        base = base.with_steps(base.steps[-1:])
        run, (sample,) = self.play(base, None), base.typed_steps()
        assert isinstance(run, RotatingRun) and isinstance(sample, Emit)
        log = run.observer.log
        records_a_file = min(round(sample.count / max(log.rotations, 1)), 3)
        room = base.config["maxBytes"] - sample.bytes - 2 * (log.directory.wrapping or 0)
        may_wait = log.has_clock and not sample.gap_ms
        cycles = _Cycles(sample, records_a_file, max(room, 0), base.config["maxBytes"], may_wait=may_wait)
        ignores_keep = log.declared.trims or log.declared.retention == "none"
        keeps = [1] if ignores_keep else [*KEEPS, TWO_DIGIT_KEEP]
        planned = [(keep, steps) for keep in keeps for steps in cycles.all_for(keep) if _fits(steps)]
        for number, (keep, steps) in enumerate(planned):
            if self.mine(number):
                config = log.declared.with_age({"maxBytes": base.config["maxBytes"], "keep": keep})
                scenario = Scenario(base.profile, config, [step.as_json() for step in steps])
                # A rank that scatters them, so that a short budget sees every `keep`.
                self.add(Stage.LIVES, partial(self._try, scenario), (number % 11,), points=1)

    def _try(self, scenario: Scenario) -> None:
        run = self.play(scenario, None)
        self.coverage.points -= run.refused
        self.coverage.points_tried += not (run.refused or run.cut_off)


def _fits(steps: list[Step]) -> bool:
    """Under the largest caps, filling a dozen files can take more than a scenario may emit."""
    emits = (step for step in steps if isinstance(step, Emit) and not step.then)
    return sum(sum(step.sizes) for step in emits) <= MOST_EMITTED_BYTES


class _Cycles:
    """Records like the `sample` rotate the log. After one of them, `room` bytes fill the active file."""

    def __init__(self, sample: Emit, records_a_file: int, room: int, cap: int, *, may_wait: bool) -> None:
        self._may_wait = may_wait
        self._size, self._gap_ms, self._records_a_file = sample.bytes, sample.gap_ms, records_a_file
        self._filling = Emit(bytes=room)
        # A logger that rotates after it writes answers this with an empty active file.
        self._overflowing = Emit(bytes=min(cap + 1, MOST_BYTES))

    def _files(self, files: int, more_records: int = 0) -> Emit:
        count = files * self._records_a_file + more_records
        return Emit(bytes=self._size, count=count, paced=True, gap_ms=self._gap_ms)

    def all_for(self, keep: int) -> Iterator[list[Step]]:
        life = [Emit(bytes=RECORD_BYTES), replace(self._files(keep + 1), paced=False, then="flush")]
        if keep == TWO_DIGIT_KEEP:
            yield from ([self._files(rotations, 1), Restart(), *life] for rotations in range(8, keep + 1))
            return
        once: list[Step] = [Restart()]
        a_day_later = [Close(), Wait(ms=OVER_A_DAY_MS), Restart()] if self._may_wait else once
        restarts: list[list[Step]] = [once, once * 2, [*a_day_later, self._files(1), Restart()]]
        yield from ([Restart(), *each, *life] for each in restarts[:2])  # with nothing written yet
        for rotations in range(keep + 1):
            part_full = self._files(rotations, 1)
            full = [replace(part_full, text="multibyte"), self._filling]  # it has fewer characters than bytes
            stages: list[list[Step]] = [[part_full], [*full], [part_full, self._overflowing]]
            if self._gap_ms:
                ended = Wait(ms=self._gap_ms)
                stages[1:] = [part_full, ended], [part_full, Close(), ended]
            for before in stages:
                yield from ([*before, *each, *life] for each in restarts)
        yield [
            self._files(keep, 1),
            Restart(new_process=True),
            self._files(1),
            Restart(new_process=True),
            *life,
        ]
