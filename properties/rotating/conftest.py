import signal
import sys

import pytest

from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference import handlers
from tailproof.reference.handlers import lock, taking_turns


@pytest.fixture
def make(tmp_path, tmp_path_factory, monkeypatch):
    """Makes handlers of `app.log`, and keeps what they report. A wait for a lock takes no time."""
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))  # where a mutant's stray files go
    monkeypatch.setattr(lock, "SLOW_TRIES", 3)
    monkeypatch.setattr(lock, "PAUSE_SECONDS", 1e-6)
    taking_turns.turns.clear()
    monkeypatch.setattr(taking_turns, "_writers", type(taking_turns._writers)())
    # A mutant that went round in a loop would take up all of mutmut's time limit.
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("still at work after a second of CPU"))
    signal.setitimer(signal.ITIMER_PROF, *(1, 1) if UNDER_MUTMUT else (0,))
    made = []

    def make(*arguments, kind=handlers.RotatingFileHandler, path=tmp_path / "app.log", **options):
        handler = kind(path, *arguments, **options)
        handler.reports = []
        handler.handleError = lambda record: handler.reports.append((record.msg, str(sys.exception())))
        made.append(handler)
        return handler

    yield make
    monkeypatch.undo()
    try:
        for handler in made:
            handler.close()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
