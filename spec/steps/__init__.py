"""The steps of a scenario as typed values: the common ones, and a module for each profile and hazard."""

from dataclasses import dataclass

from tailproof.spec.history import Json
from tailproof.spec.steps import common, daemon, memory, mirror, outside, peers, power, rotating, sink
from tailproof.spec.steps.step import Step

_OWN_STEPS = {"sink": sink.STEPS, "mirror": mirror.STEPS, "daemon": daemon.STEPS, "rotating": rotating.STEPS}
_HAZARD_STEPS = (*peers.STEPS, *outside.STEPS, *power.STEPS, *memory.STEPS)
_BY_NAME = {
    profile: {step.do: step for step in (*common.STEPS, *_HAZARD_STEPS, *own)}
    for profile, own in _OWN_STEPS.items()
}


@dataclass(frozen=True, kw_only=True)
class Untyped(Step):
    """A step of a profile that has no class for it yet."""

    written: Json

    @property
    def ends_process(self) -> bool:
        return bool(self.written["do"] == "tear")

    def as_json(self) -> Json:
        return self.written

    def describe(self) -> str:
        return str(self.written["do"]) + " " + " ".join(f"{k}={v}" for k, v in self.spelt_out().items())


def parse_step(profile: str, written: Json) -> Step:
    """`written` must be valid by the scenario's schema."""
    if written["do"] not in _BY_NAME[profile]:
        return Untyped(written=written, hurry=written.get("hurry", False))
    return _BY_NAME[profile][written["do"]].from_json(written)
