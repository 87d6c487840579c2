"""A correct mirror that shares no code with the reference, and takes the other side of each freedom.

It starts on the first event, removes an inherited fragment, sorts the keys of its markers and rotates for
the last of them. One thread opens the file anew for each line, and unlinks the old file before a rename.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tailproof.hosts.host import Host


def spell(value, sort_keys=True):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys).encode() + b"\n"


class FreeMirror:
    def __init__(self, directory, max_file_bytes=64 * 2**20, max_queued_bytes=16 * 2**20):
        self.path, self.old_path = f"{directory}/events.jsonl", f"{directory}/events.1.jsonl"
        self.cap, self.bound = max_file_bytes, max_queued_bytes
        self.writer = ThreadPoolExecutor(1)
        self.size = None
        self.drops = {"droppedEvents": 0, "droppedBytes": 0}
        self.handed_in = self.accepted_bytes = self.planned = 0
        self.owed = self.closed = self.off = False
        # Only the writer changes these.
        self.finished_bytes = self.rotations = self.in_current = self.in_old = 0

    def resume(self):
        self.size = 0
        with suppress(FileNotFoundError), open(self.path, "r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            self.size = file.seek(max(0, size - 2**16)) + file.read().rfind(b"\n") + 1
            if self.size < size:
                file.truncate(self.size)

    def emit(self, event):
        if self.closed:
            return
        self.handed_in += 1
        try:
            if self.size is None:
                self.resume()
        except OSError:
            self.off = True
        line = spell(event, sort_keys=False)
        if not self.off and not self.offer(line):
            self.drops["droppedEvents"] += 1
            self.drops["droppedBytes"] += len(line)
            self.owed = True

    def offer(self, line):
        data = spell({"kind": "mirror-dropped", **self.drops}) * self.owed + line
        rotates = self.size + len(data) > self.cap
        if rotates:
            rotation = {"kind": "mirror-rotated", "rotatedBytes": self.size, "rotations": self.planned + 1}
            data = spell(rotation | self.drops) + line
        if len(data) > min(self.cap, self.bound - self.accepted_bytes + self.finished_bytes):
            return False
        offset = 0 if rotates else self.size
        self.size, self.owed = offset + len(data), False
        self.planned += rotates
        self.accepted_bytes += len(data)
        self.writer.submit(self.store, data, offset, rotates, bool(line))
        return True

    def store(self, data, offset, rotates, is_event):
        try:
            if not self.off:
                if rotates:
                    self.rotate()
                self.write(data, offset)
                self.in_current += is_event
        except OSError:
            self.off = True
        self.finished_bytes += len(data)

    def rotate(self):
        with suppress(FileNotFoundError):
            os.unlink(self.old_path)
        self.in_old = 0
        os.rename(self.path, self.old_path)
        self.rotations += 1
        self.in_old, self.in_current = self.in_current, 0

    def write(self, data, offset):
        fd = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            done = 0
            while done < len(data):
                done += os.pwrite(fd, data[done:], offset + done)
        finally:
            os.close(fd)

    def flush(self):
        self.writer.submit(int).result()

    def stats(self):
        lost = self.handed_in - self.in_current - self.in_old
        return {**self.drops, "rotations": self.rotations, "lostEvents": lost}

    def close(self):
        self.flush()
        if self.owed and not self.off:
            self.offer(b"")
        self.closed = True
        self.writer.shutdown()


if __name__ == "__main__":
    Host(FreeMirror, "free mirror", "mirror", ["ledger"]).serve()
