"""Loggers that are hard to get evidence from. Apart from that, each is the example logger."""

import os
import threading
import time
from pathlib import Path

from tailproof.loggers import example


class Plain(example.Logger):
    declares = example.DECLARES


class RefusesOneFile(Plain):
    def __init__(self, directory, max_bytes, keep):
        if self.refuses(max_bytes, keep):
            raise ValueError("not supported")
        super().__init__(directory, max_bytes, keep)

    def refuses(self, max_bytes, keep):
        return keep == 1


class RefusesSmallCaps(RefusesOneFile):
    def refuses(self, max_bytes, keep):
        return max_bytes < 10**9


class SlowAndLossy(Plain):
    """It is slow to start, and drops every tenth record."""

    def __init__(self, directory, max_bytes, keep):
        time.sleep(0.6)
        super().__init__(directory, max_bytes, keep)

    def emit(self, record):
        if not record.endswith("7R"):
            super().emit(record)


class HangsOnce(Plain):
    """The first one with a single file deadlocks as it opens. $HUNG names a file that remembers that."""

    def __init__(self, directory, max_bytes, keep):
        if keep == 1 and not os.path.exists(os.environ["HUNG"]):
            Path(os.environ["HUNG"]).touch()
            threading.Event().wait()
        super().__init__(directory, max_bytes, keep)
