"""Loggers whose state outlives an instance: in a file beside the log, or in the process."""

import os
from pathlib import Path

from tailproof.loggers import example


class Careful(example.Logger):
    declares = example.DECLARES

    def stats(self):
        return super().stats() | {"pid": os.getpid()}


class ClaimsByPid(Careful):
    """It prunes only while no other process has a claim, and a kill leaves one for good."""

    def _rotate(self):
        claim = Path(self._directory, f".claim-{os.getpid()}")
        if set(claim.parent.glob(".claim-*")) - {claim}:
            self._keep = 1000
        claim.touch()
        try:
            super()._rotate()
        finally:
            claim.unlink()


class TrustsItsCounter(Careful):
    """It rewrites a counter in place, so a kill can leave that empty. No call on the log is involved."""

    def _rotate(self):
        counter = Path(self._directory, ".rotations")
        count = int(counter.read_text()) if counter.exists() else 0
        counter.write_text(str(count + 1))
        super()._rotate()


class LosesInEveryOtherProcess(Careful):
    def __init__(self, *arguments, **config):
        super().__init__(*arguments, **config)
        with open(os.environ["STARTS"], "a") as starts:
            self._loses = starts.tell() % 2 == 0
            starts.write(".")

    def emit(self, record):
        if not self._loses:
            super().emit(record)
