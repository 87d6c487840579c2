"""Mirrors as processes on real files: correct ones raise no alarm, and faulty ones are caught."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, need

from tailproof.check import Plan, Subject, check
from tailproof.mutants import named
from tailproof.properties.machine import Bench, explore
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, play

REFERENCE = (sys.executable, "-m", "tailproof", "adapter", "mirror")
FREE_MIRROR = (sys.executable, str(ROOT / "tests/subjects/free_mirror.py"))

# Faults that have been seen in shipped or reviewed mirrors, and one that ends the process.
SHIPPED = [
    "mirror-burst-passes-the-cap",
    "mirror-restart-passes-the-cap",
    "mirror-writes-an-oversized-line",
    "mirror-rotation-marker-uncounted",
    "mirror-queue-per-file",
    "mirror-stream-error-kills-the-host",
    "mirror-rotation-marker-skips-the-bound",
    "mirror-marker-under-a-tiny-bound",
    "mirror-last-drops-unmarked",
    "mirror-rotates-then-drops",
    "mirror-flush-hangs-on-the-old-file",
    "mirror-flush-returns-on-any-failure",
    "mirror-default-cap-65-mib",
]


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    def go():
        binary = tmp_path_factory.mktemp("go") / "mirror"
        environment = os.environ | {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false"}
        subprocess.run(
            [need("go"), "build", "-o", binary], cwd=ROOT / "adapters/go", env=environment, check=True
        )
        return (str(binary),)

    def node():
        return need("node"), str(ROOT / "adapters/node/mirror-adapter.js")

    return {"go": go, "node": node, "reference": lambda: REFERENCE}


def not_passed(command, injector="seccomp"):
    result = check(Subject(command, injector=injector), Plan(budget=0))
    assert not result.error
    return {each.rule.id: each.verdict for each in result.rules() if each.verdict != "pass"}


@pytest.mark.parametrize(("name", "seed"), [("reference", 1), ("node", 2), ("go", 3)])
def test_a_correct_mirror_passes_with_every_rule_that_applies_exercised(commands, name, seed):
    command = commands[name]()
    # A single writer that also renames never writes to a file that it has rotated out.
    assert not_passed(command) == ({"mirror.isolation": "not-exercised"} if name == "go" else {})
    with Subject(command).start() as target:
        failures = []
        explore(
            Bench(
                target,
                VARIANTS["mirror", None],
                raises=False,
                ran=lambda run: failures.extend(run.judge.failures.values()),
            ),
            seed,
            examples=20,
        )
    assert not [failure for failure in failures if not failure.timing]


def test_no_alarm_for_a_mirror_that_uses_its_freedoms():
    assert not_passed(FREE_MIRROR) == {"mirror.isolation": "not-exercised"}


@pytest.mark.parametrize(
    "steps",
    [
        [{"do": "place", "size": 900, "torn": 1}, {"do": "emit"}],
        [{"do": "place", "size": 1000}, {"do": "emit"}] * 2,
    ],
    ids=["the next line starts like the removed fragment", "a rotation leaves an old file like the last"],
)
def test_the_portable_injector_is_not_fooled_by_equal_bytes(steps):
    with Subject(FREE_MIRROR, injector="portable").start() as target:
        assert not play(target, Scenario("mirror", {"maxFileBytes": 1000}, steps)).judge.failures


def test_the_portable_injector_leaves_held_writes_unexercised():
    found = not_passed(REFERENCE, "portable")
    assert set(found.values()) == {"not-exercised"}
    assert "mirror.async" in found and "mirror.cap" not in found


def test_the_portable_injector_sees_lines_that_were_written_just_before_a_flush_returned():
    steps = [{"do": "emit", "count": 3, "hurry": True}, {"do": "flush"}, {"do": "emit", "hurry": True}]
    with Subject(REFERENCE, injector="portable").start() as target:
        assert not play(target, Scenario("mirror", {"maxFileBytes": 1000}, steps)).judge.failures


def test_a_line_written_behind_a_hole_breaks_stays_off(tmp_path):
    source = Path(FREE_MIRROR[1]).read_text()
    careless = tmp_path / "careless.py"
    careless.write_text(source.replace("while done < len(data):", "if data:"))
    steps = [{"do": "fault", "effect": "short"}, {"do": "emit"}, {"do": "emit"}]
    with Subject((sys.executable, str(careless))).start() as target:
        assert "mirror.stays-off" in play(target, Scenario("mirror", {}, steps)).judge.failures


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_fault_is_caught_behind_an_adapter_and_replays(name):
    rule = named(name).rule
    result = check(Subject((sys.executable, "-m", "tailproof.mutants", name)), Plan(budget=20, rules=(rule,)))
    finding = result.tally.findings[rule]
    assert finding.recurs
    with Subject(REFERENCE).start() as reference:
        assert not play(reference, finding.scenario).judge.failures
