"""What a logger promises in `hello`. `rotating.md` gives the meaning of each value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, Self

from tailproof.spec.history import Json

Activity = Literal["write", "rotate"]
Policy = Literal["drop", "grow", "block", "stop"]


@dataclass(frozen=True)
class Declared:
    files: tuple[str, ...]
    cap: Literal["hard", "one-record"]
    oversize: Literal["whole", "dropped", "split"]
    on_fault: Mapping[Activity, Policy]
    retention: Literal["directory", "instance"]
    settle_seconds: float

    @classmethod
    def from_json(cls, declares: Json) -> Self:
        return cls(
            files=tuple(declares["files"]),
            cap=declares["cap"],
            oversize=declares["oversize"],
            on_fault=declares["onFault"],
            retention=declares.get("retention", "directory"),
            settle_seconds=declares.get("settleMs", 0) / 1000,
        )


def is_log(name: str, globs: Iterable[str]) -> bool:
    hidden = name.rpartition("/")[2].startswith(".")
    return not name.startswith("../") and any(
        fnmatchcase(name, glob.removeprefix("./")) and (not hidden or glob.rpartition("/")[2].startswith("."))
        for glob in globs
    )
