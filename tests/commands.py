"""Runs tailproof's commands in the test's own process, as a user would type them."""

import json
import sys

from click.testing import CliRunner

from tailproof.cli import main


def tailproof(*words, env=None):
    return CliRunner().invoke(main, list(map(str, words)), env=env, catch_exceptions=False)


def runs_in(path):
    return json.loads(path.read_text())["runs"]


def verdicts(run):
    return {rule["id"]: rule["verdict"] for rule in run["rules"]}


def class_adapter(profile, reference):
    return [sys.executable, "-m", "tailproof", "adapter", profile, "--class", reference]


def quick_check(folder, *words):
    """Only the fixed scenarios, on one core, with every report written to the folder."""
    reports = [f"--{kind}={folder}/report.{kind}" for kind in ("json", "junit")]
    return tailproof("check", "--budget=0", "--seed=1", "-j1", f"--out={folder}", *reports, *words)
