"""What every step is: a frozen value that converts to and from its form in a scenario file."""

import json
import re
from collections.abc import Hashable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from typing import ClassVar, Self, cast

from tailproof.spec.history import Json


@dataclass(frozen=True, kw_only=True)
class Step:
    """A field `new_sessions` is the key `newSessions` in a file, and a tuple is a list there."""

    do: ClassVar[str]
    hazard: ClassVar[str | None] = None  # that it belongs to
    takes_seconds: ClassVar[bool] = False  # so a failure in it is played again as seldom as possible
    hurry: bool = False

    @property
    def is_fault(self) -> bool:
        """Whether it makes calls fail, or damages a file. A hold only delays."""
        return False

    @property
    def ends_process(self) -> bool:
        return False

    @property
    def needs_clock(self) -> bool:
        """Whether it can be played only under the virtual clock."""
        return False

    def without_hazard(self) -> "list[Step]":
        """For a step of a hazard: what stands for it when the scenario is played without that hazard."""
        return []

    @classmethod
    def from_json(cls, written: Json) -> Self:
        """`written` must be valid by the scenario's schema."""
        values = {name: written[key] for key, name, _ in _keys(cast(Hashable, cls)) if key in written}
        values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values)

    def as_json(self) -> Json:
        """Without the fields that have their default."""
        written: Json = {"do": self.do}
        for key, name, default in _keys(cast(Hashable, type(self))):
            value = getattr(self, name)
            if value != default or type(value) is not type(default):  # 0 is not False
                written[key] = list(value) if isinstance(value, tuple) else value
        return written

    def spelt_out(self) -> Json:
        """The fields for a report. A step that would say too little adds some defaults."""
        return {key: value for key, value in self.as_json().items() if key != "do"}

    def describe(self) -> str:
        """On one line, such as `emit bytes=100 count=11`."""
        return f"{self.do} {describe_fields(self.spelt_out())}".strip()


@cache
def _keys(step_class: object) -> list[tuple[str, str, object]]:
    """For each field: its key in a file, its name, and its default. `hurry` comes last."""
    assert is_dataclass(step_class)
    hurry, *others = fields(step_class)
    return [
        (
            re.sub("_(.)", lambda match: match[1].upper(), field.name),
            field.name,
            field.default if field.default_factory is MISSING else field.default_factory(),
        )
        for field in [*others, hurry]
    ]


def describe_fields(values: Json) -> str:
    return " ".join(key if value is True else f"{key}={_word(value)}" for key, value in values.items())


def _word(value: object) -> str:
    plain = isinstance(value, str) and value.replace("-", "").isalnum()
    return str(value) if plain else json.dumps(value, separators=(",", ":"))
