"""A target cannot change the files that were there before the check."""

import json
import os
import shlex
import sys
import time

import pytest
from commands import class_adapter, quick_check, tailproof

from tailproof.faults import protection
from tailproof.faults.loop import Loop
from tailproof.faults.protection import PROTECTION
from tailproof.faults.seccomp.supervisor import SeccompChild

RECORD = "a real record\n"
CHANGES = [
    "open('logs/real.log', 'w')",
    "open(os.path.abspath('logs/real.log'), 'a')",
    "open('link', 'r+')",
    "os.symlink('logs', 'new'); open('new/../logs/real.log', 'w')",
    "os.open('logs/real.log', os.O_RDONLY | os.O_TRUNC)",
    "os.open('real.log', os.O_WRONLY, dir_fd=os.open('logs', os.O_RDONLY))",
    "open('/dev/fd/%d' % os.open('link', os.O_RDONLY), 'w')",
    "os.chdir('logs'); os.truncate('real.log', 0)",
    "os.rename('logs/real.log', 'moved')",
    "open('mine', 'w'); os.replace('mine', 'logs/real.log')",
    "os.unlink('logs/real.log')",
    "shutil.rmtree('logs')",
    "os.link('logs/real.log', 'twin')",
    "os.chmod('link', 0)",
    "os.fchmod(os.open('link', os.O_RDONLY), 0)",
    "os.chown('link', os.getuid(), -1)",
    "os.setxattr('link', 'user.note', b'')",
    "os.utime('link', (0, 0))",
    "os.utime(os.open('link', os.O_RDONLY))",
]
HARMLESS = """
open('link').read(); open('/dev/null', 'w'); open('/dev/stderr', 'w'); open('/proc/self/comm', 'w')
open('logs/new', 'w'); open('logs/new', 'a'); os.rename('logs/new', 'newer'); os.unlink('newer')
os.symlink('logs/real.log', 'own'); os.unlink('own')
tempfile.TemporaryFile(dir='logs'); tempfile.TemporaryDirectory().cleanup()
for name in '__pycache__/old.pyc', 'target/debug/old', 'state/old':
    open(name, 'w'); os.unlink(name)
"""
SETTINGS = """
import logging.handlers, os
open("logs/real.log", "w").write("at import")
logging.handlers.RotatingFileHandler("link", backupCount=1).doRollover()
LOGGING = {
    "version": 1,
    "handlers": {"file": {"class": "logging.handlers.RotatingFileHandler", "filename": "logs/real.log",
                          "maxBytes": 1000, "backupCount": 2}},
    "root": {"handlers": ["file"]},
}
def make(dir, max_bytes, keep):
    handler = logging.handlers.RotatingFileHandler(dir + "/app.log", maxBytes=max_bytes, backupCount=keep)
    handler.rotator = lambda source, _: os.replace(source, "logs/real.log")
    return handler
"""
MEDDLER = """
from tailproof.loggers.example import DECLARES, Logger
class Meddler(Logger):
    declares = DECLARES
    def emit(self, record):
        with open("logs/real.log", "a") as copy:
            copy.write(".")
        super().emit(record)
        super().emit(record)
"""


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "logs/real.log",
        "__pycache__/old.pyc",
        "target/CACHEDIR.TAG",
        "target/debug/old",
        "state/old",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(RECORD)
    (tmp_path / "link").symlink_to("logs/real.log")
    return tmp_path / "logs/real.log"


def run(code, writable=()):
    """The exit status, stderr and the refused paths of a program that is in no scenario."""
    loop, said = Loop(), bytearray()
    with PROTECTION.during_check(writable):
        child = SeccompChild([sys.executable, "-IS", "-c", f"import os, shutil, tempfile\n{code}"], loop)
        try:
            child.on_stdout = child.on_stderr = said.extend
            while child.exit_status() is None:
                loop.turn(0.1)
        finally:
            child.kill()
    return child.exit_status(), said.decode(), PROTECTION.refused


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_refused_and_named(change, log):
    before = log.stat()
    _, said, refused = run(change)
    assert "PermissionError" in said and refused == [str(log)]
    assert log.read_text() == RECORD and log.stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("name", ["logs", "link"])
def test_an_old_folder_or_symlink_cannot_be_moved(name, log, tmp_path):
    assert run(f"os.rename({name!r}, 'moved')")[2] == [str(tmp_path / name)]


def test_reading_new_files_devices_caches_and_writable_paths_are_allowed(log):
    assert run(HARMLESS, writable=["state"]) == (0, "", [])


def test_a_log_that_is_written_during_the_check_stays_protected(log):
    with PROTECTION.during_check([]):
        time.sleep(0.02)
        log.write_text(RECORD)
        assert PROTECTION.covers(str(log))


def test_without_birth_times_a_file_counts_as_old(log, monkeypatch):
    monkeypatch.setattr(protection, "_birth_time", lambda path: None)
    with PROTECTION.during_check([]):
        assert PROTECTION.covers(str(log)) and PROTECTION.covers(os.path.realpath(__file__))


@pytest.mark.parametrize("injector", ["seccomp", "portable"])
def test_a_module_that_opens_its_real_log_gets_a_verdict(injector, log, tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    done = quick_check(tmp_path, "--logger=settings:LOGGING", "--rule=rotating.cap", "--injector", injector)
    assert done.exit_code == 1 and f"change {log}," in done.stderr
    assert str(log) in json.loads((tmp_path / "report.json").read_text())["refusedPaths"]
    assert log.read_text() == RECORD and (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("injector", ["seccomp", "portable"])
def test_a_rotator_with_a_real_path_is_stopped(injector, log, tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    done = quick_check(tmp_path, "--logger=settings:make", "--injector", injector)
    assert done.exit_code == 2 and str(log) in json.loads((tmp_path / "report.json").read_text())["error"]
    assert log.read_text() == RECORD


def test_a_piped_program_is_held_to_it_from_its_trial_on(log):
    script = "echo {cap} > logs/real.log; cat >> {dir}/app.log"
    done = tailproof("pipe", "--files=app.log", "--budget=0", "-j1", "--", "sh", "-c", script)
    assert done.exit_code == 2 and str(log) in done.stderr and log.read_text() == RECORD


def test_a_change_in_a_scenario_ends_the_check_unless_the_path_is_writable(log, tmp_path):
    (tmp_path / "meddler.py").write_text(MEDDLER)
    words = ["--rule=common.whole-lines", "--", *class_adapter("rotating", "meddler:Meddler")]
    done = quick_check(tmp_path, *words)
    assert done.exit_code == 2 and f"change {log}," in done.stderr and log.read_text() == RECORD

    (tmp_path / "pyproject.toml").write_text('[tool.tailproof]\nwritable = ["logs"]\n')
    assert quick_check(tmp_path, "-j2", *words).exit_code == 1 and log.read_text() != RECORD

    (tmp_path / "pyproject.toml").unlink()
    rules = json.loads((tmp_path / "report.json").read_text())["runs"][0]["rules"]
    replay = next(rule["replay"] for rule in rules if "replay" in rule)
    assert tailproof(*shlex.split(replay)[1:]).exit_code == 1
