"""Declarations of the `rotating` profile: writers that trim, markers, archives, and fitted scenarios."""

import sys
from itertools import accumulate

import pytest
from commands import class_adapter, quick_check, runs_in, tailproof, verdicts
from support import ROOT

from tailproof.check import Plan, Subject, check
from tailproof.mutants import named
from tailproof.mutants.rotating_designs import DESIGNS
from tailproof.profiles.rotating.bystanders import names_beside
from tailproof.profiles.rotating.caps import find_caps
from tailproof.profiles.rotating.fitting import fitted
from tailproof.spec.errors import NoVerdict
from tailproof.spec.rules.rotating.declared import Caps, Declared
from tailproof.spec.rules.rotating.markers import MarkerFormat
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, fixture_paths, play

WRITERS = ROOT / "tests/subjects/trimming_writers.py"
PLAIN = Declared.from_json(VARIANTS["rotating", None].profile.template.declares)


@pytest.mark.parametrize("writer", ["JsonTrace", "TextLog"])
def test_a_correct_trimming_writer_passes(tmp_path, writer):
    done = quick_check(tmp_path, "--strict", "--", *class_adapter("rotating", f"{WRITERS}:{writer}"))
    assert done.exit_code == 0, done.output
    found = verdicts(runs_in(tmp_path / "report.json")[0])
    assert {found[f"rotating.{rule}"] for rule in ("atomic", "marker", "newest", "leftovers")} == {"pass"}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"lost (?P<events>\d+", "not a regular expression"),
        (r"lost (\d+)", "no group named events"),
        (r"(?P<events>\w+) a", "for the count"),
        (r"^(a|aa|lost| )+(?P<events>\d+)?$", "takes too long"),
        (r"((?P<events>a{9999}){9999}){9999}", "too large"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(monkeypatch, pattern, cause):
    monkeypatch.setattr("tailproof.spec.rules.rotating.markers.MATCH_SECONDS", 0.1)
    with pytest.raises(NoVerdict, match=cause):
        MarkerFormat(pattern, "total").count_in(b"lost " + b"a" * 80 + b"!")


def test_a_line_with_a_record_is_no_marker():
    marker = MarkerFormat(r"(?<events>\d+)$", "each")
    assert [marker.count_in(line) for line in (b"lost 7\r", b"R1(xx)1R 7", b"banner")] == [7, None, None]


def test_bystanders_are_named_after_the_log_and_match_no_glob():
    names = names_beside(["old/app.log.1", "app.log"], ("app.log*", "app2*"))
    assert {"app-audit.log", "app.notes"} <= set(names)
    assert not {"app.log.notes", "app2.log"} & set(names)
    assert "trace.jsonl.notes" in names_beside([], ("trace*.jsonl",))


@pytest.mark.parametrize(
    "caps",
    [Caps(), Caps(4096), Caps(204800), Caps(3001), Caps(1024, 1024), Caps(5000, 1000), Caps(2**20, 2**20)],
)
def test_the_smallest_cap_and_the_unit_are_found_from_refusals(caps):
    assert find_caps(Caps(), lambda cap: caps.nearest(cap) == cap) == caps


@pytest.mark.parametrize("caps", [Caps(1001), Caps(4096), Caps(1, 1024), Caps(204800)])
def test_an_exact_fit_stays_exact(caps):
    scenario = fitted(load(ROOT / "fixtures/rotating/02-exact-fit.json"), PLAIN, caps)
    cap, ends = scenario.config["maxBytes"], list(accumulate(sum(s.sizes) for s in scenario.typed_steps()))
    assert (cap, ends[1], ends[3] - ends[1]) == (caps.nearest(1000), cap, cap + 1)


@pytest.mark.parametrize("caps", [Caps(4096), Caps(2**20, 2**20)])
def test_a_fitted_scenario_is_a_valid_one(tmp_path, caps):
    for path in fixture_paths("rotating"):
        scenario = fitted(load(path), PLAIN, caps)
        (tmp_path / path.name).write_text(scenario.dumps())
        assert load(tmp_path / path.name) == scenario


def test_a_finding_has_real_numbers_and_replays_as_it_is():
    mutant = named("rotating-one-byte-over-in-kibibytes")
    subject = Subject(profile="rotating", package=mutant.package())
    result = check(subject, Plan(budget=0, rules=(mutant.rule,)))
    finding = result.tally.findings[mutant.rule]
    assert (finding.scenario.config["maxBytes"], finding.failure.seen) == (3072, "3073 bytes in app.log")
    with subject.start() as target:
        run = play(target, finding.scenario)
    assert (run.scenario, run.judge.failures[mutant.rule]) == (finding.scenario, finding.failure)


def test_a_cap_below_the_declared_one_is_never_asked_for():
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [{"do": "emit", "count": 30}])
    with Subject(profile="rotating", package=DESIGNS["smallest"].package()).start() as target:
        run = play(target, scenario)
    assert run.refused and not run.judge.failures


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--marker=("], "not a regular expression"),
        (["--trims", "--total=all"], "cannot declare a total"),
        (["--smallest-cap=2M"], "smallestCap"),
        (["--period=fortnight"], "period"),
        (["--period=13 months"], "a year at most"),
        (["--period=hour", "--grace-ms=3600000"], "graceMs must be shorter"),
        (["--period=hour", "--period-from=file", "--period-offset-ms=1"], "periodOffsetMs needs"),
        (["--grace-ms=5"], "period"),
        (["--trims", "--period=day"], "by time"),
        (["--retention=age"], "{days}"),
    ],
)
def test_pipe_refuses_bad_declarations(options, cause):
    done = tailproof("pipe", "--files=a", *options, "--", sys.executable, "{dir}", "{cap}")
    assert done.exit_code == 2 and cause in done.output


def test_the_head_of_a_burst_that_is_cut_unwritten_is_no_loss_to_a_fault():
    steps = [{"do": "fault", "effect": "short"}, {"do": "emit", "bytes": 168, "count": 60}]
    with Subject(tuple(class_adapter("rotating", f"{WRITERS}:JsonTrace"))).start() as target:
        run = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 1}, steps), patience=10)
    assert run.faults_fired and not run.judge.failures
