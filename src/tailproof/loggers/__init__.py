"""Adapters for real rotating loggers. They restart at every kill, so this file imports next to nothing.

Each folder with a `manifest.toml` is one logger; manifest.py says what it holds. `runtimes/` has what the
loggers of one language share, and `own/` reads a set-up that the user brings.
"""

import sys
from collections.abc import Iterator, Sequence

ADAPTER = (sys.executable, "-m", "tailproof.loggers")


def command_for(name: str, injector: str = "auto") -> list[str]:
    """The adapter's command for `--logger NAME`. NoVerdict says what is wrong or has to be installed."""
    return next(commands_for(name, injector))


def commands_for(name: str, injector: str = "auto") -> Iterator[list[str]]:
    """Likewise, but a config with several logs has a command for each, unless `#` chooses one."""
    from tailproof.loggers import manifest, own, trial
    from tailproof.loggers.service import Service

    # A first build may take longer than an adapter has to start, so it is done here.
    if not own.is_own(name):
        logger = manifest.find(name)
        adapter = logger.start()
        is_service = isinstance(adapter, list) and Service.described_by(adapter)  # whose driver makes a trial
        if is_service or logger.profile != "rotating":
            yield [*ADAPTER, name]
            return
    hello = trial.hello_of(list(without_launcher([*ADAPTER, name])), injector, rotating=own.is_own(name))
    yield [*ADAPTER, name]
    if own.source_and_handler(name)[1] is None:
        for handler in hello.get("config", {}).get("logs", [])[1:]:
            yield trial.tried([*ADAPTER, f"{name}#{handler}"], injector, rotating=True)


def without_launcher(command: Sequence[str]) -> Sequence[str]:
    """What a known logger's command goes on to execute, if anything. That saves each restart a Python."""
    from tailproof.loggers import manifest, own

    if tuple(command[:-1]) != ADAPTER or (own.is_own(name := command[-1]) and not own.is_xml(name)):
        return command
    adapter = own.start(name) if own.is_own(name) else manifest.find(name).start()
    return adapter if isinstance(adapter, list) else command
