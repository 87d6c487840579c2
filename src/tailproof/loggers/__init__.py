"""Adapters for real rotating loggers. They restart at every kill, so this file imports next to nothing."""

import sys

ADAPTER = (sys.executable, "-m", "tailproof.loggers")


def command_for(name: str) -> list[str]:
    """The adapter's command for `--logger NAME`. NoVerdict says what is wrong or has to be installed."""
    from tailproof.loggers import lumberjack, trial

    if name == "lumberjack":
        lumberjack.command()  # a first build may take longer than an adapter has to start
    return trial.tried([*ADAPTER, name])
