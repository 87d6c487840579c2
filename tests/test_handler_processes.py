"""The reference handler, shared by real processes and threads."""

import gzip
import shutil
import subprocess
import sys
from collections import defaultdict

import pytest
from support import ROOT

from tailproof.hosts.handler import DECLARES, FEATURES
from tailproof.loggers.manifest import find

CAP, RECORDS = 10_000, 4000

# Beside a copy of the handler's file, and with no package in reach.
SERVICE = """
import logging, multiprocessing, signal, sys, threading
from handlers import RotatingFileHandler

kind, workers, compress = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
signal.alarm(120)  # ends a hang
log = logging.Logger("app")
log.addHandler(RotatingFileHandler("app.log", maxBytes=10_000, backupCount=100, compress=compress))

def work(worker, together):
    signal.alarm(120)
    together.wait()
    for number in range(4000 // workers):
        log.info("%d %d %s", worker, number, "\\u20ac" * (number % 50))

if __name__ == "__main__":
    log.info("start")  # so that a fork inherits open files
    context = threading if kind == "threads" else multiprocessing.get_context(kind)
    start = context.Thread if kind == "threads" else context.Process
    together = context.Barrier(workers)
    everyone = [start(target=work, args=(worker, together)) for worker in range(workers)]
    for each in everyone:
        each.start()
    for each in everyone:
        each.join()
"""


def run(directory, script, *arguments):
    shutil.copy(ROOT / "reference/handlers.py", directory)
    (directory / "service.py").write_text(script)
    command = [sys.executable, "-E", "-S", "-X", "utf8", "service.py", *map(str, arguments)]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def oldest_first(directory):
    backups = sorted(directory.glob("app.log.*"), key=lambda path: -int(path.name.split(".")[2]))
    return [
        (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
        for path in [*backups, directory / "app.log"]
    ]


@pytest.mark.parametrize("compress", [False, True], ids=["plain", "gzip"])
@pytest.mark.parametrize(("kind", "workers"), [("fork", 4), ("spawn", 4), ("threads", 16)])
def test_every_record_of_every_worker_is_kept_in_order_within_the_cap(tmp_path, kind, workers, compress):
    run(tmp_path, SERVICE, kind, workers, compress)
    files = oldest_first(tmp_path)
    assert len(files) > 30 and max(map(len, files)) <= CAP
    first, *lines = b"".join(files).decode().splitlines()
    stored = defaultdict(list)
    for line in lines:
        worker, _, rest = line.partition(" ")
        stored[int(worker)].append(rest)
    expected = [f"{number} {'€' * (number % 50)}" for number in range(RECORDS // workers)]
    assert (first, stored) == ("start", dict.fromkeys(range(workers), expected))


def test_a_real_signal_handler_may_log_at_any_moment(tmp_path):
    script = """
import logging, signal
from handlers import RotatingFileHandler

log, signals = logging.Logger("app"), []
log.addHandler(RotatingFileHandler("app.log", maxBytes=1000, backupCount=10_000))

def interrupt(*_):
    signals.append(1)
    log.info("signal")
    if len(signals) < 200:
        signal.setitimer(signal.ITIMER_REAL, 0.0002)

signal.signal(signal.SIGALRM, interrupt)
interrupt()
count = 0
while len(signals) < 200 and count < 20_000:
    log.info("main")
    count += 1
signal.signal(signal.SIGALRM, signal.SIG_IGN)
open("expected", "w").write(f"{len(signals)} {count}")
"""
    run(tmp_path, script)
    files = oldest_first(tmp_path)
    lines = b"".join(files).split()
    assert f"{lines.count(b'signal')} {lines.count(b'main')}" == (tmp_path / "expected").read_text()
    assert max(map(len, files)) <= 1000


def test_the_logger_by_name_declares_what_the_reference_does():
    logger = find("tailproof")
    assert (logger.declares, logger.features) == ({**DECLARES, "retention": "directory"}, FEATURES)
