"""The steps of the `daemon` profile. `daemon.md` says what each does."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tailproof.spec.history import Json
from tailproof.spec.steps.step import Step

SizedBy = Literal["ring", "queue", "batch"]
SIZED_BY = {"ring": "ringSpans", "queue": "queueSpans", "batch": "batchSpans"}

PlacedKind = Literal["file", "symlink", "dangling", "hardlink", "fifo"]
LinkKind = Literal["symlink", "dangling"]


def id_of(prefix: str, number: int) -> str:
    """Between them, the first few use every letter that an id may have."""
    return f"{prefix}_" + ("0123456789ABCDEFGHJKMNPQRSTVWXYZ" * 2)[number * 6 % 32 :][:25] + str(number)


def choices(do: str, key: str) -> list[str]:
    """The words that a field of a step may be, by the schema. `do` may also be "config"."""
    schema = json.loads((Path(__file__).parents[1] / "schemas" / "steps-daemon.json").read_bytes())["$defs"]
    steps = {case["if"]["properties"]["do"]["const"]: case["then"] for case in schema["step"]["allOf"]}
    return list({"config": schema["config"], **steps}[do]["properties"][key]["enum"])


@dataclass(frozen=True, kw_only=True)
class WithMetadata(Step):
    session: int | None = None
    turn: int | None = None
    metadata: Json | None = None

    @property
    def all_metadata(self) -> Json:
        """With the ids that `session` and `turn` stand for."""
        numbers = (("sessionId", "ses", self.session), ("turnId", "trn", self.turn))
        ids = {key: id_of(prefix, number) for key, prefix, number in numbers if number is not None}
        return ids | (self.metadata or {})


@dataclass(frozen=True, kw_only=True)
class NewSpan(WithMetadata):
    name: str = "session.llm"
    operation: str | None = None
    bare: bool = False


@dataclass(frozen=True, kw_only=True)
class Emit(NewSpan):
    do = "emit"
    status: str = "ok"
    count: int = 1
    plus: SizedBy | None = None
    new_sessions: bool = False
    late: bool = False


@dataclass(frozen=True, kw_only=True)
class Start(NewSpan):
    do = "start"
    span: int = 0


@dataclass(frozen=True, kw_only=True)
class End(WithMetadata):
    do = "end"
    span: int = 0
    status: str = "ok"
    error: bool = False


@dataclass(frozen=True, kw_only=True)
class Sample(WithMetadata):
    do = "sample"
    conn: str = "a"
    name: str = "tui.frame"
    bare: bool = False
    status: str = "ok"
    duration_ms: float = 0
    flaw: str | None = None


@dataclass(frozen=True, kw_only=True)
class ChangeSetting(Step):
    do = "setting"
    on: bool = False
    conn: str | None = None

    def spelt_out(self) -> Json:
        return {"on": self.on} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class OptIn(Step):
    do = "opt-in"
    conn: str = "a"


@dataclass(frozen=True, kw_only=True)
class OptOut(Step):
    do = "opt-out"
    conn: str = "a"


@dataclass(frozen=True, kw_only=True)
class Disconnect(Step):
    do = "disconnect"
    conn: str = "a"


@dataclass(frozen=True, kw_only=True)
class Query(Step):
    do = "query"
    conn: str = "a"
    session: int | None = None
    limit: object = None


@dataclass(frozen=True, kw_only=True)
class Flags(Step):
    do = "flags"
    argv: tuple[str, ...] = ()
    env: str | None = None


@dataclass(frozen=True, kw_only=True)
class Eavesdrop(Step):
    do = "eavesdrop"
    on: Literal["proxy", "https"]


@dataclass(frozen=True, kw_only=True)
class TryEndpoint(Step):
    do = "endpoint"
    url: str = "plain"
    token: str = "good"

    def spelt_out(self) -> Json:
        return {"url": self.url} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class Place(Step):
    do = "place"
    kind: PlacedKind = "file"
    size: int | None = None
    room: int = 0
    torn: int = 0
    mode: str = "644"

    def spelt_out(self) -> Json:
        room = {"room": self.room} if self.kind == "file" and self.size is None else {}
        return room | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class PlantLink(Step):
    do = "plant-link"
    kind: LinkKind = "symlink"


@dataclass(frozen=True, kw_only=True)
class RemoveLink(Step):
    do = "remove-link"


@dataclass(frozen=True, kw_only=True)
class Fit(Step):
    do = "fit"
    into: Literal["file", "cap"] = "file"
    spare: int = 0
    torn: int = 0

    def spelt_out(self) -> Json:
        return {"into": self.into, "spare": self.spare} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class ChangeCollector(Step):
    do = "collector"
    answer: str = "accept"
    times: int | None = None

    def spelt_out(self) -> Json:
        return {"answer": self.answer} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class AwaitExport(Step):
    do = "await-export"


@dataclass(frozen=True, kw_only=True)
class AwaitDeadline(Step):
    do = "await-deadline"


STEPS: tuple[type[Step], ...] = (
    *(Emit, Start, End, Sample),
    *(ChangeSetting, OptIn, OptOut, Disconnect, Query),
    *(Flags, TryEndpoint, Eavesdrop),
    *(Place, PlantLink, RemoveLink, Fit),
    *(ChangeCollector, AwaitExport, AwaitDeadline),
)
