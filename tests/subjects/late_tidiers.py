"""Correct loggers that leave some of their housekeeping to a timer, and declare that."""

import gzip
import os
import threading
from contextlib import suppress
from pathlib import Path

from tailproof.loggers import example

LATER_SECONDS = float(os.environ.get("LATER_SECONDS", "0.2"))


class Late(example.Logger):
    declares = example.DECLARES | {"settleMs": 5000}

    def __init__(self, directory, max_bytes, keep):
        self.log = Path(directory, "app.log")
        super().__init__(directory, max_bytes, keep)

    def later(self, action):
        def unless_the_scenario_is_over():
            with suppress(FileNotFoundError):
                action()

        threading.Timer(LATER_SECONDS, unless_the_scenario_is_over).start()


class RemovesItsSpareCopyLate(Late):
    """Keeps a copy of its first record in a file of its own, and removes older ones after a flush."""

    spare = None

    def emit(self, record):
        if not self.spare:
            self.spare = self.log.with_name(f"spare-{os.urandom(4).hex()}")
            self.spare.write_text(record)
        super().emit(record)

    def flush(self):
        for path in set(self.log.parent.glob("spare-*")) - {self.spare}:
            self.later(path.unlink)


class FinishesItsArchiveLate(Late):
    """After `close` it packs a note into an archive, in two goes."""

    def close(self):
        super().close()
        archive, packed = self.log.with_name("app.log.note.gz"), gzip.compress(b"closed\n")
        archive.write_bytes(packed[:-4])
        self.later(lambda: archive.write_bytes(packed))


class RemovesAnEmptyFileLate(Late):
    """Sets a name aside with an empty file, and gives it up some time after a flush."""

    declares = Late.declares | {"slack": {"files": 1}}

    def __init__(self, directory, max_bytes, keep):
        super().__init__(directory, max_bytes, keep)
        self.reserved = self.log.with_name("app.log.reserved")
        self.reserved.touch()

    def flush(self):
        self.later(self.reserved.unlink)


class TimerGoesOffDuringStats(Late):
    """Stands for a timer that is halfway through its work just as `stats` is first answered."""

    asked = False

    def stats(self):
        if not self.asked:
            self.asked = True
            copy = self.log.with_name("app.log.copy")
            copy.write_bytes(max(self.log.parent.glob("app.log.*")).read_bytes())
            self.later(copy.unlink)
        return super().stats()
