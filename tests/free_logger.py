"""A correct rotating logger that is unlike the example, in each way that is named on its command line."""

import gzip
import json
import os
import queue
import sys
import threading
import time
from contextlib import suppress

from tailproof.hosts.host import Host

FREEDOMS = {
    "json": "wraps records in JSON, with non-ASCII escaped",
    "worker": "writes from a worker thread",
    "buffer": "holds records back until close or until it has three, and has no flush",
    "copy": "rotates by copy and truncate",
    "gzip": "compresses the copy",
    "reuse": "gives a backup the name of the one that it has just removed",
    "stderr": "reports only on stderr",
    "late": "rotates after the record that reaches the cap",
    "grow": "writes on when it cannot rotate",
    "block": "retries until it succeeds",
    "stop": "gives up at the first failure",
    "dropped": "refuses a record longer than the cap",
    "timer": "removes old files 20 ms later",
}


class Logger:
    lock = threading.RLock()  # shared, as a timer may outlive its instance

    def __init__(self, directory, max_bytes, keep):
        self.directory, self.cap, self.keep = directory, max_bytes, keep
        self.path = f"{directory}/app.log"
        self.errors, self.held, self.stopped = 0, [], False
        if "worker" in USED:
            self.queue = queue.Queue()
            self.worker = threading.Thread(
                target=lambda: [self.write(line) for line in iter(self.queue.get, None)]
            )
            self.worker.start()

    def emit(self, record):
        if "json" in USED:
            record = json.dumps({"time": time.time(), "message": record, "level": "info"})
        self.held.append(record.encode() + b"\n")
        if "buffer" not in USED or len(self.held) == 3:
            self.pass_on()

    def pass_on(self):
        while self.held:
            (self.queue.put if "worker" in USED else self.write)(self.held.pop(0))

    def close(self):
        self.pass_on()
        if "worker" in USED:
            self.queue.put(None)
            self.worker.join()

    def stats(self):
        return {"errors": self.errors}

    def report(self, error):
        self.stopped = "stop" in USED
        if "stderr" in USED:
            print(error, file=sys.stderr, flush=True)
        else:
            self.errors += 1

    def write(self, line):
        while not self.stopped and not ("dropped" in USED and len(line) > self.cap):
            try:
                with self.lock:
                    return self.append(line)
            except OSError as error:
                self.report(error)
                if "block" not in USED:
                    break
                time.sleep(0.005)
        return None

    def append(self, line):
        content = self.read(self.path)
        content = content[: content.rfind(b"\n") + 1]  # a fragment is removed
        if content and len(content) + len(line) * ("late" not in USED) > self.cap:
            try:
                self.rotate(content)
                content = b""
            except OSError as error:
                if "grow" not in USED:
                    raise
                self.report(error)
        with open(self.path, "ab", buffering=0) as file:
            file.truncate(len(content))
            while line:
                line = line[file.write(line) :]

    def read(self, path):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            data = file.read()
            return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        return b""

    def backups(self):
        """Oldest first. A name may be reused, so the time of the last change tells."""
        paths = [
            f"{self.directory}/{name}" for name in os.listdir(self.directory) if name.startswith("app.log.")
        ]
        return sorted(paths, key=lambda path: os.stat(path).st_mtime_ns)

    def prune(self, leave):
        with self.lock:
            backups = self.backups()
            for path in backups[: max(0, len(backups) - leave)]:
                with suppress(FileNotFoundError):
                    os.unlink(path)

    def prune_later(self):
        with suppress(OSError):
            self.prune(self.keep - 1)

    def rotate(self, content):
        if self.keep == 1:
            os.truncate(self.path, 0)
            return
        backups = self.backups()
        if "copy" in USED and backups and content.startswith(self.read(backups[-1]) or b"?"):
            target = backups[-1]  # an earlier attempt got this far
        elif "reuse" in USED:
            names = (f"{self.path}.{number}" for number in range(1, 999))
            target = (
                backups[0] if len(backups) >= self.keep - 1 else next(n for n in names if n not in backups)
            )
        else:
            target = f"{self.path}.{time.time_ns()}"
        source = f"{self.directory}/.copy" if "copy" in USED else self.path
        if "copy" in USED:
            with open(source, "wb") as file:
                file.write(gzip.compress(content) if "gzip" in USED else content)
        os.utime(source, ns=(time.time_ns(),) * 2)
        os.replace(source, target)
        if "copy" in USED:
            os.truncate(self.path, 0)
        if "timer" in USED:
            threading.Timer(0.02, self.prune_later).start()
        else:
            self.prune(self.keep - 1)


if __name__ == "__main__":
    USED = set(sys.argv[1:])
    assert USED.issubset(FREEDOMS)
    policy = next((name for name in ("block", "stop") if name in USED), "drop")
    declares = {
        "files": ["app.log*"],
        "cap": "one-record" if "late" in USED else "hard",
        "oversize": "dropped" if "dropped" in USED else "whole",
        "onFault": {"write": policy, "rotate": "grow" if "grow" in USED else policy},
        "settleMs": 50 * ("timer" in USED),
    }
    Host(Logger, "free logger", "rotating", declares=declares).serve()
