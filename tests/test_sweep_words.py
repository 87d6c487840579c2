"""Each sweep is reported in its own units."""

from tailproof.check import Plan, Result, Subject, Tally
from tailproof.engine.sweep import Coverage
from tailproof.report.untried import untried
from tailproof.report.wording import effort

SWEEPS = {
    None: Coverage(points=9, points_tried=2, waiting=7),
    "peers": Coverage(points=8, points_tried=3, pairs=2000, pairs_tried=1, waiting=2004),
    "outside": Coverage(points=4, points_tried=4, pairs=3, pairs_tried=2, waiting=1),
    "power": Coverage(points=30, points_tried=10, waiting=20),
    "memory": Coverage(points=6, points_tried=5, waiting=1),
}
HAZARDS = ("peers", "outside", "power", "memory", "clock", "threads")
RESULT = Result(
    Subject(profile="rotating"),
    Plan(),
    "x",
    "rotating",
    "seccomp",
    tally=Tally(sweeps=SWEEPS),
    hazards=HAZARDS,
)


def test_the_line_of_effort():
    assert (
        "Swept 2 of 9 fault points, 3 of 8 schedules with one switch, "
        "1 of 2,000 schedules with two switches, "
        "4 of 4 outside changes, 2 of 3 pairs of outside changes, 10 of 30 crash states and 5 of 6 floods."
    ) in effort(RESULT)


def test_what_is_left_has_pairs_only_where_a_sweep_has_them():
    assert untried([RESULT]) == [
        "7 fault points",
        "all pairs of faults",
        "5 schedules with one switch",
        "1,999 schedules with two switches",
        "1 pair of outside changes",
        "20 crash states",
        "1 flood",
        "the random search",
    ]
