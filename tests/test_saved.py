"""A failure that was found once is checked from then on."""

import shutil
import sys
from pathlib import Path

import pytest
from commands import quick_check, runs_in, tailproof
from support import ROOT

from tailproof.spec.book import all_rules


def mutant(name):
    return ["--", sys.executable, "-m", "tailproof.mutants", name]


MUTE = mutant("sink-mute-at-the-cap")


def failure_of(folder, *words):
    assert quick_check(folder, "--rule=sink.tail", *words).exit_code == 1
    return runs_in(folder / "report.json")[0]["rules"][0]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return failure_of(tmp_path_factory.mktemp("out"), *MUTE)


def test_a_failure_comes_with_its_phase_and_its_cure(first):
    assert first["foundBy"] == "fixed"
    assert first["cure"] in " ".join(all_rules()["sink.tail"].text.split())
    assert f"  cure      {first['cure']}" in first["details"]


def test_each_target_replays_its_own_scenarios_and_leaves_those_of_others(first, tmp_path):
    shutil.copytree(Path(first["scenario"]).parent, tmp_path, dirs_exist_ok=True)
    again = failure_of(tmp_path, *MUTE)
    assert (again["foundBy"], again["scenario"]) == ("saved", f"{tmp_path}/sink.tail.json")
    before = (tmp_path / "sink.tail.json").stat().st_mtime_ns
    other = failure_of(tmp_path, *mutant("sink-trims-on-an-exact-fit"))
    assert other["foundBy"] == "fixed"
    assert Path(other["scenario"]).is_file()
    assert (tmp_path / "sink.tail.json").stat().st_mtime_ns == before


def test_a_corpus_is_played_first_and_may_hold_other_profiles(first, tmp_path):
    (tmp_path / "corpus/deeper").mkdir(parents=True)
    shutil.copy(first["scenario"], tmp_path / "corpus/deeper")
    shutil.copy(ROOT / "fixtures/mirror/01-rotations.json", tmp_path / "corpus")
    assert failure_of(tmp_path, f"--corpus={tmp_path}/corpus", *MUTE)["foundBy"] == "saved"


def test_replay_takes_files_and_folders(first, tmp_path):
    bases = ROOT / "fixtures/sink/sweep"
    assert tailproof("replay", first["scenario"], bases).exit_code == 0
    done = tailproof("replay", bases / "first-write.json", first["scenario"], *MUTE)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (1, "1 of 2 scenarios broke a rule")
    assert "found no scenario" in tailproof("replay", tmp_path).stderr


def test_replay_takes_a_logger():
    done = tailproof("replay", "--logger=stdlib", ROOT / "scoreboard/results/stdlib/rotating.cap.json")
    assert (done.exit_code, "rotating.cap (MUST)" in done.stdout) == (1, True)
