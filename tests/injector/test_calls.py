"""The seccomp injector, call by call."""

import errno
import os
import sys

import psutil
import pytest
from support import ROOT

from tailproof.drivers import Subject
from tailproof.engine.simulation import ProcessEnded
from tailproof.faults.gate import MOST_TINY_WRITES
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Call
from tailproof.spec.steps.common import Fault, Hold

APPEND = "fd = os.open('f', os.O_WRONLY | os.O_CREAT | os.O_APPEND); "
PLAIN = "fd = os.open('f', os.O_RDWR | os.O_CREAT); "
SOURCE = "src = os.open('s', os.O_RDWR | os.O_CREAT); os.pwrite(src, b'abcdef', 0); "


class Session:
    def __init__(self, target):
        self.target, self.records = target, []
        target.begin(lambda name: None if name == "s" else "log", self.records.append)
        target.disk.make_dir()

    def send(self, code):
        self.target.send("run", {"dir": self.target.disk.dir, "code": code})
        return self.target.await_reply(10, 0)

    def run(self, code, **fault):
        if fault:
            self.target.gate.arm(Fault(**fault))
        assert self.send(code)
        return self.target.last_reply.body

    def content(self, name="f"):
        """As the history has it, which must be what is really there."""
        recorded = self.target.disk.files[name]
        assert recorded == self.target.disk.scan()[name]
        return recorded.data


@pytest.fixture
def session():
    with Subject(
        [sys.executable, str(ROOT / "tests/subjects/caller.py")], injector="seccomp"
    ).start() as target:
        yield Session(target)


WRITES = {
    "append": APPEND + "result = os.write(fd, b'abcdef')",
    "offset": PLAIN + "result = os.write(fd, b'abcdef')",
    "pwrite": PLAIN + "result = os.pwrite(fd, b'abcdef', 0)",
    "writev": APPEND + "result = os.writev(fd, [b'ab', b'cdef'])",
    "sendfile": PLAIN + SOURCE + "result = os.sendfile(fd, src, 0, 99)",
    "copy_file_range": PLAIN + SOURCE + "result = os.copy_file_range(src, fd, 99)",
    "dup2": APPEND + "os.dup2(fd, 2); result = os.write(2, b'abcdef')",
}


@pytest.mark.parametrize("code", WRITES.values(), ids=WRITES)
def test_every_way_to_write_can_be_shortened(session, code):
    assert session.run(code, effect="short", keep=4)["result"] == 4
    assert session.content() == b"abcd"


def test_a_write_is_recorded_under_the_name_that_its_descriptor_has_now(session, tmp_path):
    write = "os.write(fd, b'.'); "
    session.run(
        f"{APPEND}{write}os.rename('f', 'g'); {write}os.unlink('g'); {write}"
        f"os.dup2(os.open('h', os.O_WRONLY | os.O_CREAT), fd); {write}"
        f"os.dup2(os.open('{tmp_path}/outside', os.O_WRONLY | os.O_CREAT), fd); {write}"
    )
    writes = [each for each in session.records if isinstance(each, Call) and each.kind == "write"]
    assert [call.name for call in writes] == ["f", "g", None, "h"]


def test_a_shortened_write_leaves_the_offset_and_the_size_limit_right(session):
    session.run(PLAIN + "os.write(fd, b'abcdef'); os.write(fd, b'XYZ')", effect="short", keep=2)
    assert session.content() == b"abXYZ"


def test_resuming_tiny_writes_does_not_take_a_call_for_each_byte_of_a_long_record(session):
    resume = "left = 200_000\nwhile left > 1: left -= os.write(fd, b'x' * left)"
    session.run(f"{APPEND}{resume}", effect="short", keep=1, lasting=True)
    stored = [record.stored for record in session.records if isinstance(record, Call) and record.stored]
    assert stored[:MOST_TINY_WRITES] == [1] * MOST_TINY_WRITES
    assert len(stored) < MOST_TINY_WRITES + 20 and sum(stored) == 199_999


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("open", "os.open('f', os.O_RDONLY)"),
        ("stat", "os.stat('f')"),
        ("stat", "os.fstat(fd)"),
        ("read", "os.read(fd, 1)"),
        ("read", "os.listdir('.')"),
        ("write", "os.write(fd, b'x')"),
        ("mkdir", "os.mkdir('d')"),
        ("rename", "os.rename('f', 'g')"),
        ("unlink", "os.unlink('f')"),
        ("truncate", "os.ftruncate(fd, 0)"),
        ("chmod", "os.chmod('f', 0o600)"),
        ("fsync", "os.fsync(fd)"),
        ("link", "os.link('f', 'g')"),
        ("link", "os.symlink('f', 'g')"),
        ("truncate", "os.posix_fallocate(fd, 0, 9)"),
        ("chmod", "os.chown('f', -1, -1)"),
        ("chmod", "os.fchown(fd, -1, -1)"),
        ("chmod", "os.lchown('f', -1, -1)"),
        ("chmod", "os.utime('f')"),
        ("chmod", "os.utime(fd)"),
    ],
)
def test_a_failed_call_reports_its_errno_and_has_no_effect(session, call, code):
    fd = session.run(PLAIN + "os.write(fd, b'abc'); result = fd")["result"]
    before = session.target.disk.scan()
    reply = session.run(f"fd = {fd}; {code}", call=call, errno="EDQUOT")
    assert f"[Errno {errno.EDQUOT}]" in reply["threw"]
    assert session.target.disk.scan() == before


NAME_CHANGES = {
    "onto another file": "os.rename('f', 'g')",
    "onto its own second name": "os.rename('f', 'twin')",
    "a folder with a file": "os.rename('d', 'e')",
    "a file into a folder": "os.rename('f', 'd/f')",
    "a file out of the directory": "os.rename('f', '../f')",
    "the directory itself": "os.rename('../logs', '../gone')",
    "a symlink": "os.rename('dangling', 'f')",
    "one of two names goes": "os.unlink('twin')",
    "a new file": "os.open('a', os.O_CREAT)",
    "a new file behind a symlink": "os.open('dangling', os.O_CREAT)",
}


@pytest.mark.parametrize("code", NAME_CHANGES.values(), ids=NAME_CHANGES)
def test_the_history_follows_a_change_of_names(session, code):
    session.run(
        "os.mkdir('d'); [open(name, 'w').write(name) for name in ('f', 'g', 'd/h')]; "
        "os.link('f', 'twin'); os.symlink('missing', 'dangling')"
    )
    assert session.run(code)["ok"]
    recorded = session.target.disk.files
    assert recorded == session.target.disk.scan()


def test_a_change_behind_the_checkers_back_is_noticed_although_its_file_is_then_moved_and_removed(session):
    session.run(APPEND)
    with open(session.target.disk.path("f"), "a") as file:
        file.write("unseen")
    session.run("os.rename('f', 'g'); os.unlink('g')")
    with pytest.raises(NoVerdict, match="cannot watch"):
        session.target.driver.confirm_history()


def test_a_loop_that_sleeps_is_woken_by_a_call_after_a_row_of_others(session):
    target = session.target
    target.driver.optimise_for_search(enabled=True)  # so that it shares the core
    late_write = "__import__('time').sleep(0.05); os.write(fd, b'b'); "
    target.send("run", {"dir": target.disk.dir, "code": APPEND + "os.write(fd, b'a'); " + late_write * 3})
    while target.pending:
        assert target.driver.serve(30)
    assert session.content() == b"abbb"


def test_a_new_file_gets_the_targets_umask(session):
    session.run("os.umask(0o027); os.open('f', os.O_CREAT, 0o666)")
    assert session.target.disk.files["f"].mode == 0o640


def test_a_read_only_directory_refuses_new_names_but_not_writes(session):
    session.run(APPEND)
    session.target.gate.make_read_only()
    assert "PermissionError" in session.run("os.open('g', os.O_CREAT)")["threw"]
    assert "PermissionError" in session.run("os.rename('f', 'g')")["threw"]
    assert session.run(APPEND + "os.write(fd, b'x')")["ok"]


def test_a_held_write_follows_its_file_through_a_rename_and_survives_signals(session):
    session.target.gate.arm(Hold())
    session.run(
        APPEND + "signal.signal(signal.SIGUSR1, lambda *_: None); "
        "os.writer = threading.Thread(target=os.write, args=(fd, b'abc')); os.writer.start()"
    )
    assert session.target.settle(10)
    assert len(session.target.gate.held) == 1
    session.run(
        "os.rename('f', 'g'); [signal.pthread_kill(os.writer.ident, signal.SIGUSR1) for _ in range(5)]"
    )
    assert session.target.settle(10)
    assert session.content("g") == b""
    session.target.gate.release()
    session.run("os.writer.join()")
    assert session.content("g") == b"abc"
    assert [record.name for record in session.records if isinstance(record, Call) and record.stored] == ["g"]


@pytest.mark.parametrize(("effect", "left"), [("kill-before", b"a"), ("kill-after", b"ab")])
def test_a_kill_falls_exactly_between_two_calls(session, effect, left):
    with pytest.raises(ProcessEnded):
        session.run(
            APPEND + "[os.write(fd, c) for c in (b'a', b'b', b'c')]", call="write", nth=2, effect=effect
        )
    assert session.content() == left


def test_a_kill_reaches_a_grandchild_in_a_session_of_its_own(session):
    pid = session.run("result = subprocess.Popen(['sleep', '600'], start_new_session=True).pid")["result"]
    assert session.target.settle(10)
    sleeper = psutil.Process(pid)
    session.target.crash()
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE


def test_opening_a_fifo_blocks_the_target_and_not_the_harness(session):
    session.target.disk.put_special("f", "fifo")
    session.run("threading.Thread(target=os.open, args=('f', os.O_WRONLY | os.O_CREAT)).start()")
    assert session.target.settle(10)
    assert session.target.descriptors() == []


def test_a_writable_mmap_means_no_verdict(session):
    with pytest.raises(NoVerdict, match="mmap"):
        session.run(PLAIN + "os.ftruncate(fd, 9); mmap.mmap(fd, 9)")


def test_a_splice_from_a_pipe_means_no_verdict(session):
    with pytest.raises(NoVerdict, match="splice"):
        session.run(PLAIN + "r, w = os.pipe(); os.write(w, b'abc'); os.splice(r, fd, 3)")


def test_any_call_can_be_held(session):
    session.run(PLAIN)
    session.target.gate.arm(Hold(call="rename"))
    assert not session.send("os.rename('f', 'g')")
    assert list(session.target.disk.scan()) == ["f"]
    session.target.gate.release()
    assert session.target.await_reply(10, 0)
    assert list(session.target.disk.files) == ["g"]


def test_a_call_carries_its_offset_its_flags_and_its_kind_of_sync(session):
    session.run(
        "fd = os.open('f', os.O_RDWR | os.O_CREAT | os.O_DSYNC); os.write(fd, b'abc'); "
        "os.pwrite(fd, b'x', 7); os.pwritev(fd, [b'y'], 0, os.RWF_APPEND | os.RWF_SYNC); "
        "os.fdatasync(fd); os.fsync(fd)"
    )
    calls = [record for record in session.records if isinstance(record, Call)]
    assert [(call.kind, call.offset, call.sync) for call in calls] == [
        ("open", None, None),
        ("write", 0, "data"),
        ("write", 7, "data"),
        ("write", 8, "file"),
        ("fsync", None, "data"),
        ("fsync", None, "file"),
    ]
    assert all(call.flags & os.O_DSYNC for call in calls[:4])
