"""The reference sink with two faults: a cap that is one byte loose, and a descriptor left open."""

import os

from tailproof.reference.sink import Sink

print("imported")  # must not be taken for a reply


class LooseSink(Sink):
    def __init__(self, directory, max_bytes=10_485_760):
        super().__init__(directory, max_bytes + 1)
        self.leak_under = directory

    def close(self):
        try:
            os.open(os.path.join(self.leak_under, "a.ndjson"), os.O_RDONLY)
        except OSError:
            return
