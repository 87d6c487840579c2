"""Fits a written scenario to one logger, before it is played.

What is played, reported and saved is the result, with its real numbers. So a replay fits nothing.

If the logger needs a larger cap, each record grows in proportion. Rounding would spoil an exact fit,
so a model fills one file at each scale. A record that ends within a byte of the cap in the first gets
the size that ends as near to the cap in the second.
"""

from collections.abc import Iterator
from dataclasses import replace

from tailproof.spec.history import Json
from tailproof.spec.rules.rotating.declared import Caps, Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Restart
from tailproof.spec.steps.rotating import MOST_BYTES, MOST_EMITTED_BYTES, Emit, Tear
from tailproof.spec.steps.step import Step

MOST_STEP_BYTES = MOST_EMITTED_BYTES // 4  # of a step that has grown
PIECES = 3  # that stand in for a record which a trimming logger may refuse


def fitted(scenario: Scenario, declared: Declared, caps: Caps) -> Scenario:
    def fit_config(config: Json) -> Json:
        config = declared.with_age(config) | {"maxBytes": caps.nearest(config["maxBytes"])}
        return config | ({"keep": 1} if declared.has_one_file else {})

    if not declared.trims and declared.retention != "age" and caps == Caps():
        return scenario
    scale = _Scale(scenario.config["maxBytes"], caps)
    steps: list[Step] = []
    for step in scenario.typed_steps():
        if isinstance(step, Restart) and step.config:
            scale = _Scale(step.config["maxBytes"], caps)
            steps.append(replace(step, config=fit_config(step.config)))
        elif declared.trims and declared.oversize != "whole":
            steps += _with_stand_ins(scale.step(step), scale.cap)
        else:
            steps.append(scale.step(step))
    return Scenario(scenario.profile, fit_config(scenario.config), [step.as_json() for step in steps])


def _with_stand_ins(step: Step, cap: int) -> Iterator[Step]:
    """Records that are refused fill no file, so smaller ones follow that do."""
    yield step
    if isinstance(step, Emit) and step.bytes * 2 > cap:
        size = min(step.bytes * step.count, cap) // PIECES
        yield replace(step, bytes=size, count=PIECES, before=(), cold=False)


class _File:
    """The active file of a logger with a hard cap that adds nothing to its records."""

    def __init__(self, cap: int) -> None:
        self.cap, self.size, self._last = cap, 0, 0

    def add(self, size: int) -> None:
        self.size = size if self.size + size > self.cap else self.size + size
        self._last = size

    def tear(self) -> None:
        if self._last:
            self.size -= self._last - (self._last - 1) // 2
        self._last = 0


class _Scale:
    def __init__(self, written_cap: int, caps: Caps) -> None:
        self.cap = caps.nearest(written_cap)
        self._written, self._real = _File(written_cap), _File(self.cap)

    def step(self, step: Step) -> Step:
        if self.cap == self._written.cap:
            return step
        if isinstance(step, Emit):
            return self._emit(step)
        if isinstance(step, Tear):
            self._written.tear()
            self._real.tear()
        elif isinstance(size := getattr(step, "bytes", None), int):  # a hazard's own way to emit
            return step.from_json(step.as_json() | {"bytes": self._grown(size)})
        return step

    def _emit(self, step: Emit) -> Emit:
        before = tuple(self._add(size, 1) for size in step.before)
        count = min(step.count, max(1, MOST_STEP_BYTES // max(1, self._grown(step.bytes))))
        return replace(step, before=before, bytes=self._add(step.bytes, count), count=count)

    def _add(self, size: int, count: int) -> int:
        """Returns the real size of these records."""
        over = self._written.size + size - self._written.cap
        real = self._grown(size)
        if count == 1 and abs(over) <= 1 and self._real.size < self.cap:
            real = min(self.cap + over - self._real.size, MOST_BYTES)
        for _ in range(count):
            self._written.add(size)
            self._real.add(real)
        return real

    def _grown(self, size: int) -> int:
        over = size - self._written.cap
        return min(self.cap + over if abs(over) <= 1 else size * self.cap // self._written.cap, MOST_BYTES)
