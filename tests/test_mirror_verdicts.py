"""The mirror's rules blame the right thing, and nothing where a mirror is within its rights."""

import pytest

from tailproof.drivers import Subject
from tailproof.mutants import mutant, named
from tailproof.mutants.mirror import WRITE, mirror
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

FAILED_WRITE = {"do": "fault", "call": "write"}
SHORT_WRITE = {"do": "fault", "effect": "short", "keep": 130}


def played(variant, *steps, cap=1000):
    with Subject(profile="mirror", package=variant and variant.package()).start() as target:
        return play(target, Scenario("mirror", {"maxFileBytes": cap}, list(steps)))


def broken(variant, *steps, **config):
    return set(played(variant, *steps, **config).judge.failures)


def variant(name, *patches):
    return mutant(f"mirror-that-{name}", "", "", *patches)


def after_a_short_write(name, *lines):
    code = "".join(f"                {line}\n" for line in lines)
    return variant(name, mirror(WRITE, f"{WRITE}            if count < len(batch):\n{code}"))


@pytest.mark.parametrize("call", ["write", "rename"])
@pytest.mark.parametrize("before", [[], [100]])
def test_an_oversized_line_that_was_accepted_and_lost_is_no_drop(call, before):
    steps = {"do": "fault", "call": call, "lasting": True}, {"do": "emit", "before": before, "bytes": 2000}
    run = played(named("mirror-writes-an-oversized-line"), *steps)
    assert run.faults_fired and not run.judge.failures


def test_a_line_that_was_passed_over_before_a_failure_is_a_drop():
    forgetful = variant(
        "forgets-its-drops",
        mirror("is self._current:\n", "is self._current:\n            self._drops = Drops(0, 0)\n"),
    )
    assert broken(forgetful, FAILED_WRITE, {"do": "emit", "before": [2000]}) == {"mirror.counts"}


@pytest.mark.parametrize("hole", [5000, 3_000_000])
def test_a_hole_counts_against_the_cap_and_is_no_line(hole):
    sparse = variant(
        f"leaves-a-hole-of-{hole}", mirror(WRITE, f"            os.ftruncate(fd, {hole})\n{WRITE}")
    )
    assert broken(sparse, {"do": "emit"}) == {"mirror.cap", "common.whole-lines"}


@pytest.mark.parametrize(("name", "junk"), [("zeros", b"\0" * 9), ("text", b"#####"), ("a-line", b"#####\n")])
def test_a_short_write_does_not_excuse_bytes_that_nobody_handed_in(name, junk):
    littering = after_a_short_write(f"adds-{name}", f"os.write(fd, {junk!r})", "raise OSError")
    assert "common.whole-lines" in broken(littering, SHORT_WRITE, {"do": "emit", "count": 2})


@pytest.mark.parametrize("keep", [30, 130])
def test_a_mirror_may_take_back_a_short_batch_and_write_it_again(keep):
    careful = after_a_short_write("rolls-back", "os.ftruncate(fd, os.fstat(fd).st_size - count)", "continue")
    run = played(
        careful,
        {"do": "emit"},
        SHORT_WRITE | {"keep": keep},
        {"do": "emit", "count": 2},
        {"do": "emit", "count": 9},
    )
    assert run.faults_fired
    assert (run.judge.failures, run.cut_off) == ({}, None)


@pytest.mark.parametrize("errno", [{}, {"errno": "EIO"}], ids=["completes", "fails"])
@pytest.mark.parametrize("call", ["open", "stat", "rename"])
def test_a_held_call_that_is_no_write_raises_no_alarm(call, errno):
    burst = {"do": "emit", "count": 12}
    run = played(None, {"do": "hold", "call": call}, burst, burst, {"do": "release", **errno}, burst)
    assert run.faults_fired
    assert (run.judge.failures, run.cut_off) == ({}, None)
    assert not run.judge.checks["mirror.async"]


def test_emit_may_wait_for_a_held_stat():
    looking = variant(
        "stats-in-emit",
        mirror(
            "        in_turn(self._call, self._accept,",
            "        os.stat(self._path)\n        in_turn(self._call, self._accept,",
        ),
    )
    run = played(looking, {"do": "emit"}, {"do": "hold", "call": "stat"}, {"do": "emit"}, {"do": "release"})
    assert run.faults_fired and not run.judge.failures


def test_a_kill_that_keeps_an_emit_from_being_sent_raises_no_alarm():
    kill = {"do": "fault", "call": "write", "effect": "kill-after"}
    emit = {"do": "emit"}
    assert not broken(None, kill, {"do": "hold"}, emit, {"do": "flush"}, emit, emit)
