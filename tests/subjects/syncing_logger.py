"""A rotating logger that survives a loss of power in several designs, unless it is told to make a mistake.

Run as an adapter: `python syncing_logger.py WORD...`.
"""

import gzip
import os
import sys
from contextlib import suppress

from tailproof.hosts.host import Host

DESIGNS = {
    "gzip": "compresses into a hidden temp file, which it then renames",
    "gzip-in-place": "compresses straight into the archive, and mends one that was interrupted",
    "copy": "rotates by copy and truncate",
    "link": "rotates by link and unlink",
    "folder": "keeps its backups in a folder of their own",
    "symlink": "keeps a symlink to the active file",
    "fresh": "begins a new file at each start",
    "emit": "is durable at each emit, by O_DSYNC",
    "flush": "holds records back, and is durable at each flush",
}
MISTAKES = {
    "no-data-sync": "does not sync a copy or an archive",
    "no-folder-sync": "never syncs a directory",
    "trusts-archives": "at its start, removes a backup whose archive exists",
    "forgets-to-write": "leaves held records to close",
}
USED = set(sys.argv[1:])


def sync(path):
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


class Logger:
    def __init__(self, directory, max_bytes, keep):
        self.directory, self.cap, self.keep = directory, max_bytes, keep
        self.path = f"{directory}/app.log"
        self.folder = f"{directory}/old" if "folder" in USED else directory
        self.errors, self.held, self.started = 0, [], False

    def emit(self, record):
        self.held.append(record.encode() + b"\n")
        if "flush" not in USED:
            self.close()

    def flush(self):
        if "forgets-to-write" not in USED:
            self.close()

    def close(self):
        while self.held:
            try:
                self.write(self.held.pop(0))
            except OSError:
                self.errors += 1

    def stats(self):
        return {"errors": self.errors}

    def start(self):
        os.makedirs(self.folder, exist_ok=True)
        if "symlink" in USED and not os.path.lexists(f"{self.directory}/current"):
            os.symlink(self.path, f"{self.directory}/current")
        for number in self.numbers() if "gzip-in-place" in USED else []:
            if os.path.exists(plain := self.backup(number)):
                trusted = "trusts-archives" in USED and os.path.exists(f"{plain}.gz")
                os.unlink(plain) if trusted else self.compress(plain, f"{plain}.gz")
        if "link" in USED and self.content() and os.stat(self.path).st_nlink > 1:
            os.unlink(self.path)
        if "fresh" in USED and self.content():
            self.rotate()
        self.started = True

    def content(self):
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            return file.read()
        return b""

    def write(self, line):
        if not self.started:
            self.start()
        content = self.content()
        newline = b"\n" if content and not content.endswith(b"\n") else b""
        if content and len(content + newline + line) > self.cap:
            self.rotate()
            newline = b""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_DSYNC * ("emit" in USED)
        with open(os.open(self.path, flags, 0o644), "wb") as file:
            file.write(newline + line)
        if "flush" in USED:
            sync(self.path)
        if USED & {"emit", "flush"}:
            self.sync_folder(self.directory)

    def backup(self, number):
        return f"{self.folder}/app.log.{number}"

    def numbers(self):
        return sorted(
            {int(name.split(".")[2]) for name in os.listdir(self.folder) if name.startswith("app.log.")}
        )

    def rotate(self):
        backup = self.backup(max(self.numbers(), default=0) + 1)
        if "copy" in USED:
            self.store(backup, self.content())
            self.sync_folder(self.folder)
            os.truncate(self.path, 0)
        elif "link" in USED:
            os.link(self.path, backup)
            os.unlink(self.path)
        elif "gzip" in USED:
            self.store(f"{self.folder}/.temp", gzip.compress(self.content()))
            os.replace(f"{self.folder}/.temp", f"{backup}.gz")
            os.unlink(self.path)
        else:
            os.replace(self.path, backup)
            if "gzip-in-place" in USED:
                self.compress(backup, f"{backup}.gz")
        numbers = self.numbers()
        for number in numbers[: max(0, len(numbers) - self.keep + 1)]:
            for suffix in "", ".gz":
                with suppress(FileNotFoundError):
                    os.unlink(self.backup(number) + suffix)

    def compress(self, plain, archive):
        with open(plain, "rb") as file:
            self.store(archive, gzip.compress(file.read()))
        os.unlink(plain)

    def store(self, path, data):
        with open(path, "wb") as file:
            file.write(data)
        if "no-data-sync" not in USED:
            sync(path)

    def sync_folder(self, path):
        if "no-folder-sync" not in USED:
            sync(path)


if __name__ == "__main__":
    assert {*DESIGNS, *MISTAKES} >= USED
    declares = {
        "files": ["app.log*", "old/app.log*"],
        "cap": "hard",
        "oversize": "whole",
        "onFault": {"write": "drop", "rotate": "drop"},
    }
    for request in USED & {"emit", "flush"}:
        declares["durable"] = request
    Host(Logger, "syncing logger", "rotating", declares=declares).serve()
