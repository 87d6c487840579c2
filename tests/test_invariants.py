"""Each headline invariant fails by its own name, whatever else the same bug breaks."""

import pytest

from tailproof.drivers import Subject
from tailproof.mutants import Patch, mutant, named
from tailproof.properties.invariants import BrokenInvariant, BrokenInvariants
from tailproof.properties.machine import Bench, explore
from tailproof.spec.steps.sink import Emit
from tailproof.variants import VARIANTS

SINK = VARIANTS["sink", None]
THE_REST = "whatever_else_the_book_says"


def sink_that(name, old, new):
    return mutant("sink-" + name, "", "", Patch("sink", old, new))


def broken_invariants(faulty):
    with (
        Subject(profile="sink", package=faulty.package()).start() as target,
        pytest.raises(BrokenInvariants) as caught,
    ):
        explore(Bench(target, SINK), seed=0, examples=6)
    return {error.name: str(error) for error in caught.value.exceptions}


@pytest.mark.parametrize(
    ("faulty", "name", "rule"),
    [
        (
            sink_that("overshoots", "len(ending), len(line),", "len(ending), 1,"),
            "every_write_fits_the_cap",
            "sink.cap",
        ),
        (named("sink-marker-goes-last"), "exactly_one_seam_marker", "sink.one-marker"),
        (named("sink-counts-start-afresh"), "dropped_plus_on_disk_equals_emitted", "sink.counts"),
        (named("sink-marker-stamped-now"), "seq_and_ts_are_ordered", "sink.order"),
        (
            sink_that("throws-its-warning", "_log.warning(problem, session)", "assert problem == TOO_LARGE"),
            "a_read_only_directory_never_throws",
            "common.no-throw",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_headline_invariant_fails_by_its_own_name(faulty, name, rule):
    broken = broken_invariants(faulty)
    assert broken.keys() - {THE_REST} == {name}
    assert broken[name].startswith(f"{name}: {rule}: ")


def test_an_exception_in_the_same_step_does_not_take_the_caps_failure():
    read = "        content = _read(fd, size) + ending\n"
    faulty = sink_that("overshoots-and-throws", read, "        write_all(fd, line)\n        1 / 0\n")
    assert broken_invariants(faulty).keys() >= {
        "every_write_fits_the_cap",
        "a_read_only_directory_never_throws",
    }


def test_an_earlier_failure_of_another_rule_does_not_take_it_either():
    broken = broken_invariants(named("sink-marker-overshoots"))
    assert ": sink.cap: " in broken["every_write_fits_the_cap"]
    assert ": sink.cap: " not in broken[THE_REST]


def test_a_failure_at_the_final_close_has_its_name():
    faulty = sink_that("throws-at-close", '"""No file stays open between events."""', "1 / 0")
    with Subject(profile="sink", package=faulty.package()).start() as target:
        machine = SINK.machine(Bench(target, SINK))
        machine.begin({"maxBytes": 2000})
        machine.play(Emit())
        machine.a_read_only_directory_never_throws()
        with pytest.raises(BrokenInvariant, match=r"^a_read_only_directory_never_throws: common\.no-throw"):
            machine.teardown()
