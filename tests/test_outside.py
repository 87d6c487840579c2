"""The hazard `outside`: its steps beside the real logrotate, and what its rules blame."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import ROOT, need

from tailproof.check import Subject
from tailproof.hazards import HAZARDS
from tailproof.hazards.outside.player import OutsidePlayer
from tailproof.loggers import ADAPTER
from tailproof.mutants import named
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.report.timeline import Timeline
from tailproof.spec.history import Request, Tampered
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, play

CONFIG = {"maxBytes": 1000, "keep": 3}
FOUR = {"do": "emit", "count": 4, "paced": True}
REOPEN = {"do": "reopen"}
MODES = {
    "create": {"do": "move-log", "create": True},
    "nocreate": {"do": "move-log"},
    "copytruncate": {"do": "truncate-log"},
}


def scenario(*steps):
    return Scenario("rotating", CONFIG, list(steps))


def mutant_process(name):
    return Subject((sys.executable, "-m", "tailproof.mutants", name))


class Logrotate(OutsidePlayer):
    """Leaves each change to the real program."""

    def _begin(self, step, name):
        mode = next(mode for mode, written in MODES.items() if written == step.as_json())
        disk = self.run.disk
        config, old = Path(disk.root, "logrotate.conf"), Path(disk.root, "old")
        old.mkdir()
        config.write_text(f'"{disk.path(name)}" {{\nrotate 1\nolddir {old}\n{mode}\n}}\n')
        config.chmod(0o600)
        subprocess.run([need("logrotate"), "--force", "--state", os.devnull, config], check=True)
        disk.inode(os.stat(old / "app.log.1").st_ino, created=mode == "copytruncate")
        if mode == "copytruncate":
            yield Tampered(name, disk.scan(), "truncated")
        else:
            yield Tampered(name, disk.scan(), "moved", "../old/app.log.1")


def outcome(target, player, change):
    """The directory right after the change and at the end, where the active file went, and the verdict."""
    records = []
    with RotatingRun(
        target, CONFIG, [replace(HAZARDS["outside"], player=player)], patience=10, listener=records.append
    ) as run:
        for step in scenario(FOUR, change, REOPEN, FOUR).typed_steps():
            run.play(step)
        run.finish()
    *_, changed = (record.files for record in records if isinstance(record, Tampered))
    first = next(record.inode for record in records if getattr(record, "stored", 0))
    directories = [
        {name: (file.data, file.mode, file.inode == first) for name, file in files.items() if name[0] != "."}
        for files in (changed, run.disk.files)
    ]
    moved_away = [file.data for name, file in changed.items() if name[0] == "." and file.inode == first]
    return directories, moved_away, set(run.judge.failures)


@pytest.mark.parametrize(
    ("writer", "broken"),
    [
        ("rotating-lacks-o-append", {"copytruncate": {"outside.whole-lines"}}),
        ("rotating-keeps-its-descriptor", {"create": {"outside.recovers"}, "nocreate": {"outside.recovers"}}),
    ],
)
def test_the_real_logrotate_does_what_the_steps_do_and_gets_the_same_verdict(writer, broken):
    need("logrotate")
    with mutant_process(writer).start() as target:
        for mode, change in MODES.items():
            ours = outcome(target, OutsidePlayer, change)
            assert ours == outcome(target, Logrotate, change), mode
            assert ours[-1] == broken.get(mode, set()), mode


def test_a_script_without_the_checker_shows_the_hole():
    script = ROOT / "scoreboard/confirm/no-append.outside.whole-lines.py"
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "freedoms", ["json worker", "buffer late", "copy gzip", "reuse stop", "timer block", "grow stderr"]
)
def test_a_correct_logger_of_another_design_passes(freedoms):
    with Subject((sys.executable, str(ROOT / "tests/free_logger.py"), *freedoms.split())).start() as target:
        paths, changes = VARIANTS["rotating", "outside"].fixture_paths(), 0
        for path in paths:
            run = play(target, load(path), patience=10)
            assert not run.judge.failures, path.name
            changes += run.players["outside"].strikes
    assert changes >= len(paths)


@pytest.mark.parametrize(
    ("told", "steps", "checks", "broken"),
    [
        (True, [{"do": "move-log"}, REOPEN], 1, set()),
        (True, [{"do": "remove-log"}], 0, set()),  # it has said that it must be told
        (False, [{"do": "move-log"}, REOPEN], 1, {"outside.recovers"}),
    ],
)
def test_a_piped_program_is_sent_its_signal(told, steps, checks, broken):
    declares = {
        "files": ["app.log"],
        "cap": "hard",
        "oversize": "whole",
        "onFault": {"write": "stop", "rotate": "stop"},
    } | ({"reopenSignal": "HUP"} if told else {})
    program = [sys.executable, str(ROOT / "tests/subjects/reopening_program.py"), "{dir}/app.log"]
    with Subject((*ADAPTER, "pipe", json.dumps(declares), *program)).start() as target:
        judge = play(target, scenario(FOUR, *steps, FOUR), patience=10).judge
    assert (judge.checks["outside.recovers"], set(judge.failures)) == (checks, broken)


@pytest.mark.parametrize(("records", "broken"), [(2, set()), (3, {"outside.recovers"})])
def test_two_records_may_be_lost(records, broken):
    mutant = named("rotating-keeps-its-descriptor")
    with Subject(profile="rotating", package=mutant.package()).start() as target:
        run = play(target, scenario(FOUR, {"do": "remove-log"}, FOUR | {"count": records}))
    assert set(run.judge.failures) == broken


def test_no_plain_rule_is_blamed_after_a_change():
    mutant = named("rotating-keeps-one-more")
    with Subject(profile="rotating", package=mutant.package()).start() as target:
        run = play(target, scenario(FOUR, {"do": "truncate-log"}, FOUR | {"count": 20, "bytes": 400}))
    assert {rule: each.unless for rule, each in run.judge.failures.items()} == {
        "outside.keep": "rotating.keep"
    }


def test_a_change_is_marked_in_the_plot_and_is_no_rotation():
    timeline, requests = Timeline("rotating", CONFIG), []

    def see(record):
        timeline.see(record)
        requests.extend([record.op] if isinstance(record, Request) else [])

    with Subject(profile="rotating").start() as target:
        play(target, scenario(FOUR, {"do": "move-log"}, REOPEN, FOUR), listener=see)
        assert ("reopen" in requests) == ("reopen" in target.hello.features)
    assert [kind for _, kind in timeline.marks] == ["outside"]
