"""Options as people write them: in pyproject.toml, in a workflow, and with units."""

import json
import re
import subprocess
import sys

import click
import pytest
from commands import runs_in, tailproof, verdicts
from support import ROOT, need

from tailproof.cli.sizes import SIZE


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: (tmp_path / "pyproject.toml").write_text(f"\ufeff[tool.tailproof]\r\n{text}\r\n")


def block_of(language):
    return re.search(rf"^```{language}\n(.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S)[1]


def test_the_file_gives_options_and_the_command_line_overrides_them(settings, tmp_path):
    command = json.dumps([sys.executable, "-m", "tailproof.mutants", "sink-mute-at-the-cap"])
    options = 'budget = 0\njobs = 1\nseed = 7\nrule = "sink.tail"\njson = "r.json"\nstrict = true'
    settings(f"command = {command}\n{options}")
    assert tailproof("check", "--seed=8").exit_code == 1
    (run,) = runs_in(tmp_path / "r.json")
    assert (run["seed"], verdicts(run)) == (8, {"sink.tail": "fail"})
    assert tailproof("replay", "tailproof-out").exit_code == 1
    assert (
        tailproof(
            "replay", "tailproof-out", "--", sys.executable, "-m", "tailproof", "adapter", "sink"
        ).exit_code
        == 0
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budgets = 1", "no option 'budgets'. Did you mean budget?"),
        ('jobs = "many"', "jobs in [tool.tailproof]: 'many' is not a valid integer"),
        ("seed = [1]", "give a string, a number or a boolean"),
        ('command = "node a.js"', "one string for each word"),
        ("check = 1", "must be a table"),
        ("seed = ", "is not valid TOML"),
        ('command = ["a"]\nlogger = "b"', "not both"),
    ],
)
def test_a_wrong_setting_is_named(settings, text, cause):
    settings(text)
    done = tailproof("check")
    assert done.exit_code == 2
    assert cause in done.stderr


def test_the_manuals_workflow_passes_actionlint():
    done = subprocess.run([need("actionlint"), "-"], input=block_of("yaml"), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("0", 0),
        ("512B", 512),
        ("2K", 2048),
        ("2kB", 2000),
        ("10M", 10 << 20),
        ("64 MiB", 64 << 20),
        ("1.5G", 3 << 29),
    ],
)
def test_a_size(text, size):
    assert SIZE(text) == size


@pytest.mark.parametrize("text", ["", "-1", "1.5", "10X", "M", "1iB", "9" * 5000], ids=lambda text: text[:5])
def test_what_is_no_size(text):
    with pytest.raises(click.BadParameter, match="is not a size"):
        SIZE(text)
