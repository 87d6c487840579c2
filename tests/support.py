"""Shared by the tests."""

import os
import shutil
from pathlib import Path

import pytest

from tailproof.loggers.manifest import find

ROOT = Path(__file__).resolve().parent.parent
SHORTCUTS = ROOT / "tests/shortcuts.py"  # a script: `tailproof` for a test that only reads verdicts


def lacking(what):
    """Skips the test, but in CI fails it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def need(program):
    """The path of a program that a test needs."""
    path = shutil.which(program)
    if not path:
        lacking(program)
    return path


def need_logger(name):
    if missing := find(name).missing:
        lacking(missing[0])
