"""The published schemas accept what the references and the harness really write, and little else."""

import json

import pytest
from jsonschema import Draft202012Validator
from support import ROOT

from tailproof.check import Subject
from tailproof.hosts.references import REFERENCES, host
from tailproof.spec.history import Reply, Request, Rest
from tailproof.spec.lines import parse, split
from tailproof.spec.scenario import load, load_fixture
from tailproof.spec.validation import validator
from tailproof.variants import VARIANTS, fixtures, play


@pytest.mark.parametrize("path", sorted((ROOT / "spec/schemas").glob("*.json")), ids=lambda path: path.name)
def test_each_schema_is_one(path):
    Draft202012Validator.check_schema(json.loads(path.read_text()))


def shape(value):
    """Values of one shape validate alike, so one of each is enough."""
    if isinstance(value, dict):
        return tuple((key, item if key in ("op", "ok") else shape(item)) for key, item in value.items())
    return frozenset(map(shape, value)) if isinstance(value, list) else type(value)


@pytest.mark.parametrize("profile", REFERENCES)
def test_the_lines_and_messages_of_the_fixed_scenarios(profile):
    lines_schema = f"lines-{profile}.json"
    found = {}

    def observe(record):
        if isinstance(record, Request):
            note("protocol.json#/$defs/request", {"id": 1, "op": record.op, **record.fields})
        elif isinstance(record, Reply):
            note(f"protocol.json#/$defs/{'statsReply' if record.op == 'stats' else 'reply'}", record.body)
        elif isinstance(record, Rest) and record.closed and not places_files:
            for name, file in record.files.items():
                if name.endswith((".jsonl", ".ndjson")):
                    for line in filter(None, map(parse, split(file.data))):
                        note(lines_schema, line)

    def note(schema, value):
        found.setdefault((schema, shape(value)), value | {"id": 1} if "protocol" in schema else value)

    with Subject(profile=profile).start() as target:
        for scenario in fixtures(profile):
            places_files = any(step["do"] == "place" for step in scenario.steps)
            play(target, scenario, listener=observe)
    for (schema, _), value in found.items():
        validator(schema).validate(value)
    assert profile == "exporter" or sum(schema == lines_schema for schema, _ in found) >= 2  # it has no files
    validator("protocol.json#/$defs/helloReply").validate(host(profile).handle({"id": 1, "op": "hello"}))


STAMP = {"seq": 1, "sessionId": "a", "ts": 1}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ("lines-sink.json", {"type": "step"}),
        ("lines-sink.json", {"type": "trace_truncated", **STAMP, "reason": "", "droppedEvents": 1}),
        ("lines-mirror.json", {"kind": "mirror-dropped", "droppedEvents": -1, "droppedBytes": 1}),
        ("lines-daemon.json", {"name": "session.turn"}),
        ("protocol.json", {"id": 1, "op": "open"}),
        ("protocol.json", {"id": 1, "ok": False}),
        ("protocol.json", {"id": 1, "ok": False, "refused": "no"}),
        (
            "protocol.json#/$defs/helloReply",
            {"id": 1, "ok": True, "name": "", "profile": "rotating", "features": []},
        ),
        ("report.json#/$defs/rule", {"id": "sink.cap", "level": "MUST", "verdict": "pass", "checks": 0}),
        ("report.json#/$defs/rule", {"id": "sink.cap", "level": "MUST", "verdict": "fail", "checks": 1}),
    ],
)
def test_what_is_wrong_is_refused(schema, value):
    assert not validator(schema).is_valid(value)


@pytest.mark.parametrize(("profile", "hazard"), VARIANTS)
def test_every_fixture_is_a_valid_scenario(profile, hazard):
    variant = VARIANTS[profile, hazard]
    paths = variant.fixture_paths() + variant.fixture_paths("sweep")
    assert paths
    for path in paths:
        assert load(path).dumps() == load_fixture(path).dumps()
