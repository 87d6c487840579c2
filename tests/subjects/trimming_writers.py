"""Two correct writers that cut one file from the head, and have nothing else in common.

Serve one by `tailproof adapter rotating --class tests/subjects/trimming_writers.py:JsonTrace`.
"""

import glob
import json
import os
import queue
import sys
import tempfile
import threading
import time
from contextlib import suppress


def read_lines(path):
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.readlines()
    return []


class JsonTrace:
    """JSON lines from a worker thread, in batches, behind one marker that counts refused records too.

    Its temp file has a fixed name that `files` matches, and takes new records before the log does.
    """

    declares = {  # noqa: RUF012
        "files": ["trace.ndjson*"],
        "cap": "hard",
        "oversize": "dropped",
        "onFault": {"write": "drop", "rotate": "drop"},
        "trims": True,
        "marker": {"pattern": r'^\{"omitted": (?<events>\d+)\}$', "counts": "total"},
    }

    def __init__(self, directory, max_bytes, keep):
        self.path, self.cap = f"{directory}/trace.ndjson", max_bytes
        self.errors = self.refused = 0
        self.queue = queue.Queue()
        self.worker = threading.Thread(target=self.work)
        self.worker.start()

    def emit(self, record):
        self.queue.put(json.dumps({"kind": "event", "text": record}).encode() + b"\n")

    def flush(self):
        self.queue.join()

    def close(self):
        self.queue.put(None)
        self.worker.join()

    def stats(self):
        return {"errors": self.errors}

    def work(self):
        batch = []
        while None not in batch:
            batch = [self.queue.get()]
            batch += [self.queue.get() for _ in range(self.queue.qsize())]
            lines = [line for line in batch if line and len(line) <= self.cap // 2]
            self.refused += len(batch) - len(lines) - (None in batch)
            try:
                if lines:
                    self.store(lines)
            except OSError:
                self.errors += 1
            for _ in batch:
                self.queue.task_done()

    def store(self, new):
        old = read_lines(self.path)
        is_torn = old and not old[-1].endswith(b"\n")
        if not is_torn and sum(map(len, old + new)) <= self.cap:
            with open(self.path, "ab") as file:
                file.writelines(new)
            return
        omitted = json.loads(old.pop(0))["omitted"] if old and old[0].startswith(b'{"omitted"') else 0
        lines = [line for line in old if line.endswith(b"\n")] + new
        while sum(map(len, lines)) > self.cap * 2 // 3:
            del lines[0]
            omitted += 1
        with open(self.path + ".next", "wb") as file:
            file.writelines([b'{"omitted": %d}\n' % (omitted + self.refused), *lines])
        os.replace(self.path + ".next", self.path)
        self.refused = 0


class TextLog:
    """Text with a time on each line. It cuts once the cap is passed, and notes each cut at the file's end.

    Those notes are cut in their turn. Its temp files have random names, and it reports on stderr.
    """

    declares = {  # noqa: RUF012
        "files": ["service.log"],
        "cap": "one-record",
        "oversize": "whole",
        "onFault": {"write": "drop", "rotate": "drop"},
        "trims": True,
        "marker": {"pattern": r"--- (?P<events>\d+) lines cut ---", "counts": "each"},
    }

    def __init__(self, directory, max_bytes, keep):
        self.directory, self.path, self.cap = directory, f"{directory}/service.log", max_bytes

    def emit(self, record):
        try:
            lines = read_lines(self.path)
            if lines and not lines[-1].endswith(b"\n"):
                os.truncate(self.path, sum(map(len, lines[:-1])))
                del lines[-1]
            if sum(map(len, lines)) > self.cap:
                self.cut(lines)
            with open(self.path, "a", encoding="utf-8") as file:
                print(time.strftime("%H:%M:%S"), "INFO", record, file=file)
        except OSError as error:
            print(error, file=sys.stderr, flush=True)

    def stats(self):
        return {"errors": 0}

    def cut(self, lines):
        count = 0
        while sum(map(len, lines)) > self.cap // 2:
            count += not lines.pop(0).startswith(b"---")
        for stale in glob.glob(glob.escape(self.directory) + "/.cut-*"):
            os.unlink(stale)
        fd, temp = tempfile.mkstemp(prefix=".cut-", dir=self.directory)
        with open(fd, "wb") as file:
            file.writelines([*lines, b"--- %d lines cut ---\n" % count])
        os.replace(temp, self.path)
