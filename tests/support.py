"""Shared by the tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tailproof.loggers import lumberjack

ROOT = Path(__file__).resolve().parent.parent
LOGGER_PROGRAMS = {"winston": "node", "lumberjack": "go", "rotatelogs": "rotatelogs", "svlogd": "svlogd"}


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
    if name in LOGGER_PROGRAMS:
        need(LOGGER_PROGRAMS[name])
    resolve = ["node", "-e", "require.resolve('winston')"]
    if name == "winston" and subprocess.run(resolve, capture_output=True).returncode:
        lacking(name)
    if name == "lumberjack" and not Path(lumberjack.DEBIAN_GOPATH, lumberjack.PACKAGE).is_dir():
        lacking(name)
