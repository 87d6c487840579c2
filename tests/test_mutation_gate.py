"""The gate on mutmut's results fails when it should."""

import json

import pytest

from tailproof.mutants.gate import (
    CANARY,
    Change,
    killed_equivalents,
    problems,
    read_results,
    scores_by_module,
)

HARMLESS = Change("sink._read", "a", "b")
LISTED = [(HARMLESS, "a reason")]
KILLS = [(Change("sink._read", "a", str(n)), 1, "key") for n in range(50)]
GOOD = [(CANARY, 1, "canary"), (HARMLESS, 0, "harmless"), *KILLS]


def test_each_module_has_a_score():
    assert [" ".join(line.split()) for line in scores_by_module(GOOD)] == [
        "sink 50 of 51 killed 98.0%",
        "sink_plan 1 of 1 killed 100.0%",
    ]


def test_an_equivalent_is_tried_again_unless_it_or_its_twin_survived():
    assert killed_equivalents([*KILLS, (HARMLESS, 1, "harmless")], LISTED) == ["harmless"]
    assert killed_equivalents([*GOOD, (HARMLESS, 1, "twin")], LISTED) == []


def test_a_clean_result_passes():
    assert problems(GOOD, LISTED) == []


@pytest.mark.parametrize(
    ("results", "listed", "complaint"),
    [
        ([*GOOD, (Change("f", "a", "b"), 0, "k")], LISTED, "k survived"),
        ([*GOOD, (HARMLESS, 0, "twin")], LISTED, "twin survived"),
        ([*GOOD, (Change("f", "a", "b"), 33, "k")], LISTED, "k was not tested"),
        ([*GOOD, (Change("f", "a", "b"), None, "k")], LISTED, "k was not tested"),
        (GOOD, [*LISTED, (Change("f", "a", "b"), "why")], "was killed, or is gone"),
        (GOOD, [(HARMLESS, "")], "no reason"),
        (GOOD[1:], LISTED, "canary"),
        ([GOOD[0], *KILLS], [], "no known equivalent survived"),
        (GOOD[:5], LISTED, "fewer than 95%"),
        ([], LISTED, "no results"),
    ],
)
def test_each_kind_of_bad_result_fails(results, listed, complaint):
    (problem,) = problems(results, listed)
    assert complaint in problem


def test_a_mutant_is_named_by_its_change_whatever_its_number_or_layout(tmp_path):
    (tmp_path / "m.py").write_text(
        "def x_f__mutmut_orig(a):\n    return (a +\n 1)\n\ndef x_f__mutmut_7(a):\n    return a - 1\n",
        encoding="utf-8",
    )
    (tmp_path / "m.py.meta").write_text(json.dumps({"exit_code_by_key": {"p.m.x_f__mutmut_7": 0}}))
    assert read_results(tmp_path) == [(Change("m.f", "return a + 1", "return a - 1"), 0, "p.m.x_f__mutmut_7")]
