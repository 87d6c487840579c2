"""The reference handlers, shared by real processes and threads."""

import calendar
import gzip
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import pytest
from support import ROOT

from tailproof.hosts.handler import DECLARES, FEATURES
from tailproof.loggers.manifest import find

CAP, RECORDS = 10_000, 4000

# Beside a copy of the handlers' folder, and with no package in reach.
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


def copy_the_handlers(directory):
    shutil.copytree(ROOT / "reference/handlers", directory / "handlers")


def run(directory, script, *arguments):
    copy_the_handlers(directory)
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


def test_processes_that_rotate_by_time_keep_each_record_in_the_file_of_its_period(tmp_path):
    script = """
from handlers import TimedRotatingFileHandler

def work(worker):
    log = logger(TimedRotatingFileHandler("app.log", when="S", utc=True))
    with open(f"times{worker}", "w") as times:
        while (before := time.time()) < end:
            log.info("%d %r", worker, before)
            print(worker, before, time.time(), file=times)
            time.sleep(0.0005)

end = time.time() + 2.5
for pid in [in_a_child(lambda: work(worker)) for worker in range(4)]:
    assert os.waitpid(pid, 0)[1] == 0
"""
    run(tmp_path, PRELUDE + script)
    calls = [
        line.rsplit(" ", 1) for path in tmp_path.glob("times*") for line in path.read_text().splitlines()
    ]
    returned_at = dict(calls)
    files = {path.name: path.read_text().splitlines() for path in tmp_path.glob("app.log*")}
    assert sorted(line for lines in files.values() for line in lines) == sorted(returned_at)
    del files["app.log"]
    assert files
    for name, lines in files.items():
        second = calendar.timegm(time.strptime(name, "app.log.%Y-%m-%d_%H-%M-%S"))
        assert all(int(float(line.split()[1])) <= second <= float(returned_at[line]) for line in lines)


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


PRELUDE = """
import logging, logging.handlers, fcntl, os, random, signal, sys, threading, time
from handlers import RotatingFileHandler

def logger(*handlers):
    made = logging.Logger("app")
    made.handlers = list(handlers)
    return made

def in_a_child(work):
    if not (pid := os.fork()):
        work()
        os._exit(0)
    return pid
"""


@pytest.mark.parametrize("names", ["app.log", "app.log app.log", "app.log other.log"])
def test_real_ctrl_c_never_silences_it_nor_leaves_a_lock_held(tmp_path, names):
    script = """
handlers = [RotatingFileHandler(name, maxBytes=500, backupCount=2) for name in sys.argv[1].split()]
log = logger(*handlers)
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(0)
for attempt in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.001))
        while True:
            log.info("busy")
    except KeyboardInterrupt:
        pass
    for handler in handlers:
        assert not handler.lock._is_owned()
        with open(handler.baseFilename, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        logger(handler).info("after %d", attempt)
        assert open(handler.baseFilename).read().endswith(f"after {attempt}\\n")
"""
    run(tmp_path, PRELUDE + script, names)


@pytest.mark.parametrize("second", ["app.log", "other.log"])
def test_signal_handlers_in_two_processes_log_crosswise_without_a_wait(tmp_path, second):
    script = """
import handlers
handlers.lock.SLOW_TRIES = 10**9  # so that a deadlock cannot pass as a long wait

def work(order):
    threading.Thread(target=lambda: (time.sleep(60), os._exit(1)), daemon=True).start()
    main, other = (logger(RotatingFileHandler(name, maxBytes=2000, backupCount=999)) for name in order)
    signals = []

    def interrupt(*_):
        other.info("signal")
        signals.append(1)
        if len(signals) < 200:
            signal.setitimer(signal.ITIMER_REAL, 0.0002)

    signal.signal(signal.SIGALRM, interrupt)
    interrupt()
    while len(signals) < 200:
        main.info("main")

names = ["app.log", sys.argv[1]]
for pid in [in_a_child(lambda: work(order)) for order in (names, names[::-1])]:
    assert os.waitpid(pid, 0)[1] == 0
"""
    run(tmp_path, PRELUDE + script, second)
    files = [path.read_bytes() for path in tmp_path.glob("*.log*")]
    assert b"".join(files).split().count(b"signal") == 400
    assert max(map(len, files)) <= 2000


@pytest.mark.parametrize("stop", ["before the copy", "after the copy"])
def test_a_peer_that_is_stopped_in_a_rotation_holds_nobody_and_loses_nothing(tmp_path, stop):
    script = """
import handlers
handlers.lock.SLOW_TRIES = 20

def rotator(source, dest):
    for step in "before the copy", "after the copy":
        if step == sys.argv[1]:
            os.kill(os.getpid(), signal.SIGSTOP)
        if step == "before the copy":
            open(dest, "w").write(open(source).read())
    os.remove(source)

handler = RotatingFileHandler("app.log", maxBytes=100, backupCount=9)
log = logger(handler)
log.info("first")
pid = in_a_child(lambda: (setattr(handler, "rotator", rotator), handler.doRollover()))
os.waitpid(pid, os.WUNTRACED)
try:
    for number in range(100):
        log.info(number)
finally:
    os.kill(pid, signal.SIGCONT)
os.waitpid(pid, 0)
log.info("last")
"""
    run(tmp_path, PRELUDE + script, stop)
    assert set(b"".join(oldest_first(tmp_path)).decode().split()) == {"first", "last", *map(str, range(100))}


# Run as root, these change to another user. The owner of the files is refused the same things.
PERMISSIONS = {
    "only the file is writable": "os.chmod('app.log', 0o666); os.chmod('.', 0o555)",
    "the file is write-only": "os.chmod('app.log', 0o222)",
    "the directory is unreadable": "os.chmod('app.log', 0o666); os.chmod('.', 0o333)",
    "the open file is read-only": "make(); os.chmod('app.log', 0o444)",
    "the open file is closed to all": "make(); os.chmod('app.log', 0)",
    "its directory is closed to all": "make(); os.chmod('.', 0)",
    "a forked child may not open it": "make(); os.chmod('app.log', 0); forks = True",
}


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("case", PERMISSIONS)
def test_no_permissions_cost_a_record(case, compress):
    script = f"""
def make():
    global log
    log = logger(RotatingFileHandler("app.log", maxBytes=50, backupCount=99, compress={compress}, sync=True))

def work():
    if not log:
        make()
    for number in range(100):
        log.info(number)
    log.handlers[0].close()

log, forks, logging.raiseExceptions = None, False, False
open("app.log", "w").write("old\\n")
os.chmod(".", 0o777)
{PERMISSIONS[case]}
if not os.getuid():
    os.setuid(65534)
os.waitpid(in_a_child(work), 0) if forks else work()
"""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        directory = Path(folder)
        run(directory, PRELUDE + script)
        for path in directory, directory / "app.log":
            path.chmod(0o700)
        for path in directory.glob("app.log.*"):
            path.chmod(0o600)
        files = oldest_first(directory)
    assert b"".join(files).decode().split() == ["old", *map(str, range(100))]
    if case not in ("only the file is writable", "its directory is closed to all"):
        assert max(map(len, files)) <= 50


@pytest.mark.parametrize("setting", ["LC_ALL=C", "LC_ALL=C PYTHONUTF8=0", "LC_ALL=C.UTF-8 PYTHONUTF8=0"])
@pytest.mark.parametrize("encoding", [None, "locale"])
def test_the_default_encoding_is_the_standard_handlers(tmp_path, setting, encoding):
    script = f"""
logger(
    RotatingFileHandler("ours", encoding={encoding!r}),
    logging.handlers.RotatingFileHandler("theirs", encoding={encoding!r}, errors="backslashreplace"),
).info("\\xe9")
"""
    copy_the_handlers(tmp_path)
    environment = dict(word.split("=") for word in setting.split())
    subprocess.run([sys.executable, "-c", PRELUDE + script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes() != b""


@pytest.mark.parametrize("holder", ["__main__", "handlers", "zlib"])
def test_a_finalizer_may_log_while_the_interpreter_shuts_down(tmp_path, holder):
    script = f"""
class Late:
    log = logger(RotatingFileHandler("app.log", maxBytes=5, backupCount=1))

    def __del__(self):
        self.log.info("late")

Late.log.info("early")
import {holder}, handlers
{holder}.late = Late()
"""
    run(tmp_path, PRELUDE + script)
    assert b"".join(oldest_first(tmp_path)) == b"early\nlate\n"


def test_the_logger_by_name_declares_what_the_reference_does():
    logger = find("tailproof")
    assert (logger.declares, logger.features) == ({**DECLARES, "retention": "directory"}, FEATURES)
