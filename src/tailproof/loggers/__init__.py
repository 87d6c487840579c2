"""Adapters for real rotating loggers. They restart at every kill, so this file imports next to nothing.

Each folder with a `manifest.toml` is one logger; manifest.py says what it holds. `runtimes/` has what the
loggers of one language share, and `own/` reads a set-up that the user brings.
"""

import sys
from collections.abc import Sequence

ADAPTER = (sys.executable, "-m", "tailproof.loggers")


def command_for(name: str, injector: str = "auto") -> list[str]:
    """The adapter's command for `--logger NAME`. NoVerdict says what is wrong or has to be installed."""
    from tailproof.loggers import manifest, own, trial

    # A first build may take longer than an adapter has to start, so it is done here.
    if not own.is_own(name):
        manifest.find(name).start()
        return trial.tried([*ADAPTER, name], injector)
    if own.is_xml(name):
        own.start(name)
    return trial.tried([*ADAPTER, name], injector, rotating=True)


def without_launcher(command: Sequence[str]) -> Sequence[str]:
    """What a known logger's command goes on to execute, if anything. That saves each restart a Python."""
    from tailproof.loggers import manifest, own

    if tuple(command[:-1]) != ADAPTER or own.is_own(command[-1]):
        return command
    adapter = manifest.find(command[-1]).start()
    return adapter if isinstance(adapter, list) else command
