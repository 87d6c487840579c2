"""Runs tailproof's commands in the test's own process, as a user would type them."""

import json
from pathlib import Path

from click.testing import CliRunner

from tailproof.cli import main

ROOT = Path(__file__).parent.parent


def tailproof(*words, env=None):
    return CliRunner().invoke(main, list(map(str, words)), env=env, catch_exceptions=False)


def runs_in(path):
    return json.loads(path.read_text())["runs"]


def verdicts(run):
    return {rule["id"]: rule["verdict"] for rule in run["rules"]}
