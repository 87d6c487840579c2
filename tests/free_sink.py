"""A correct sink that shares no code with the reference, and uses the rule book's freedoms as told.

Run as an adapter: `python free_sink.py FREEDOM...`.
"""

import contextlib
import json
import os
import re
import sys
import tempfile

from tailproof.hosts.host import Host

FREEDOMS = {
    "sorted-keys": "writes keys in another order",
    "random-temp": "names each temp file anew, and sweeps old ones away",
    "kept-open": "keeps one descriptor per session, without O_APPEND",
    "event-inside": "writes the triggering event into the new file",
    "long-tail": "keeps all the tail that fits in half",
    "ends-fragments": "ends a fragment instead of removing it, and keeps it through trims",
    "counts-refusals": "adds events refused for their size to the marker",
    "stops-early": "stops a session after any failure",
    "trims-large": "trims for an event above half if it then fits",
    "copies": "builds the new file by sendfile, with an fsync",
}
free = set(sys.argv[1:]) if __name__ == "__main__" else set()


def spell(value):
    return (
        json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys="sorted-keys" in free).encode()
        + b"\n"
    )


def read(line):
    with contextlib.suppress(ValueError):
        return json.loads(line)
    return {}


def write(fd, data):
    while data:
        data = data[os.write(fd, data) :]


class FreeSink:
    def __init__(self, directory, max_bytes=10 * 2**20):
        self.directory, self.cap = directory, max_bytes
        self.warnings, self.stopped, self.refusing, self.refused, self.fds = 0, set(), set(), {}, {}

    def stats(self):
        return {"warnings": self.warnings}

    def close(self):
        while self.fds:
            os.close(self.fds.popitem()[1])

    def emit(self, event):
        session = re.sub(r"[^A-Za-z0-9_-]", "_", event["sessionId"])[:64]
        if session in self.stopped:
            return
        try:
            if not self.store(session, spell(event)):
                self.warnings += session not in self.refusing
                self.refusing.add(session)
                self.refused.setdefault(session, []).append(len(spell(event)))
        except OSError:
            self.warnings += 1
            if "stops-early" in free:
                self.stopped.add(session)
        finally:
            if "kept-open" not in free:
                self.close()

    def descriptor(self, path):
        if path not in self.fds:
            os.makedirs(self.directory, exist_ok=True)
            self.fds[path] = os.open(
                path, os.O_RDWR | os.O_CREAT | (0 if "kept-open" in free else os.O_APPEND), 0o644
            )
        return self.fds[path]

    def store(self, session, line):
        if len(line) > self.cap:
            return False
        path = f"{self.directory}/{session}.ndjson"
        fd = self.descriptor(path)
        data = os.pread(fd, os.lseek(fd, 0, os.SEEK_END), 0)
        mend = b"\n" if data and not data.endswith(b"\n") else b""
        if mend and "ends-fragments" not in free:
            data, mend = data[: data.rfind(b"\n") + 1], b""
            os.ftruncate(fd, len(data))
            os.lseek(fd, 0, os.SEEK_END)
        if len(data + mend + line) <= self.cap:
            write(fd, mend + line)
            return True
        new = len(data + mend) > self.cap // 2 and self.trimmed(session, data + mend)
        if not new or len(new + line) > self.cap or (len(line) > self.cap // 2 and "trims-large" not in free):
            return False
        mode = os.fstat(fd).st_mode
        self.stopped.add(session)
        self.replace(session, path, new + line if "event-inside" in free else new, mode)
        self.stopped.discard(session)
        self.refused.pop(session, None)
        os.close(self.fds.pop(path))
        if "event-inside" not in free:
            fd = self.descriptor(path)
            os.lseek(fd, 0, os.SEEK_END)
            write(fd, line)
        return True

    def trimmed(self, session, data):
        lines = [line + b"\n" for line in data.split(b"\n")[:-1]]
        header = lines.pop(0) if read(lines[0]).get("type") == "session_started" else b""
        if len(header) + 512 > self.cap // 2:
            return None
        marker = {"type": "trace_truncated", "sessionId": session, "reason": "«full»", "seq": 0, "ts": 0}
        marker |= {"droppedEvents": 0, "droppedBytes": 0}
        marker |= {key: read(header).get(key, 0) for key in ("seq", "ts")}
        for line in [line for line in lines if read(line).get("type") == "trace_truncated"]:
            lines.remove(line)
            marker |= read(line) if "droppedBytes" in read(line) else {}
        for size in self.refused.get(session, []) if "counts-refusals" in free else []:
            marker["droppedEvents"] += 1
            marker["droppedBytes"] += size
        size = sum(map(len, lines))
        while len(header) + size + (len(spell(marker)) if "long-tail" in free else 512) > self.cap // 2:
            line = lines.pop(0)
            size -= len(line)
            marker["droppedEvents"] += 1
            marker["droppedBytes"] += len(line)
            marker |= {key: read(line)[key] for key in ("seq", "ts") if key in read(line)}
        return header + spell(marker) + b"".join(lines)

    def replace(self, session, path, content, mode):
        if "random-temp" in free:
            fd, temp = tempfile.mkstemp(prefix=f".{session}.", dir=self.directory)
        else:
            temp = f"{self.directory}/{session}.new"
            fd = os.open(temp, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        try:
            with open(fd, "wb") as file:
                if "copies" in free:
                    with open(os.memfd_create("new"), "w+b") as source:
                        source.write(content)
                        source.seek(0)
                        while os.sendfile(fd, source.fileno(), None, len(content)):
                            pass
                    os.fsync(fd)
                else:
                    file.write(content)
            os.chmod(temp, mode)
            os.rename(temp, path)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(temp)
            raise
        with contextlib.suppress(OSError):
            for name in os.listdir(self.directory) if "random-temp" in free else []:
                if name.startswith(f".{session}."):
                    os.unlink(f"{self.directory}/{name}")


if __name__ == "__main__":
    Host(FreeSink, "free sink", "sink").serve()
