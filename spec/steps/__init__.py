"""The steps of a scenario as typed values: the common ones, and a module for each profile and hazard."""

from tailproof.spec.history import Json
from tailproof.spec.steps import (
    clock,
    common,
    daemon,
    exporter,
    memory,
    mirror,
    outside,
    peers,
    power,
    rotating,
    sink,
    threads,
)
from tailproof.spec.steps.step import Step

_OWN_STEPS = {
    "sink": sink.STEPS,
    "mirror": mirror.STEPS,
    "daemon": daemon.STEPS,
    "rotating": rotating.STEPS,
    "exporter": exporter.STEPS,
}
_HAZARD_STEPS = (*peers.STEPS, *threads.STEPS, *outside.STEPS, *power.STEPS, *memory.STEPS, *clock.STEPS)
_BY_NAME = {
    profile: {step.do: step for step in (*common.STEPS, *_HAZARD_STEPS, *own)}
    for profile, own in _OWN_STEPS.items()
}


def class_of(profile: str, written: Json) -> type[Step]:
    """`written` must be valid by the scenario's schema."""
    return _BY_NAME[profile][written["do"]]


def parse_step(profile: str, written: Json) -> Step:
    return class_of(profile, written).from_json(written)
