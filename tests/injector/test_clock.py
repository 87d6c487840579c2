"""Real programs follow the virtual clock, and between its jumps they see ordinary time."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime

import pytest
from support import ROOT, need, need_logger

from tailproof.check import Subject
from tailproof.faults.clock import SECOND
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.faults.seccomp.thread import Thread
from tailproof.loggers import ADAPTER
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

SLEEPERS = [sys.executable, "-I", "-S", str(ROOT / "tests/subjects/sleepers.py")]
HOUR, DAY = 3600, 86400
START = 1_900_000_000


def supervised(tmp_path, command, *, jumps):
    loop, output = Loop(), bytearray()
    clock = loop.clock
    clock.is_installed = True
    clock.set(START)
    disk = Disk(str(tmp_path), virtual_now=clock.now_ns)
    disk.make_dir()
    disk.scan()
    child = SeccompChild(["env", "-C", disk.dir, *command], loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        child.attach(Gate(disk, lambda name: "log", lambda record: None))
        deadline = time.monotonic() + 120
        while child.exit_status() is None:
            assert time.monotonic() < deadline, output
            if not loop.turn(0.002) and jumps and child.is_quiet() and not loop.turn(0):
                clock.advance(max(child.next_timer(0) or 0, 0))
    finally:
        child.kill()
    assert child.exit_status() == 0, output
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="module")
def ordinary_results():
    done = subprocess.run([*SLEEPERS, "0.02"], capture_output=True, check=True)
    return {name: result for name, result, *_ in map(json.loads, done.stdout.splitlines())}


def test_without_a_jump_each_wait_ends_as_it_does_untraced_and_never_early(tmp_path, ordinary_results):
    from subjects.sleepers import WAYS

    ended = supervised(tmp_path, [*SLEEPERS, "0.02"], jumps=False)
    assert {name: result for name, result, *_ in ended} == ordinary_results
    for name, _, least, _ in ended:
        assert least >= ([*WAYS].index(name) + 1) * 0.02 - 1e-3, name


def test_waits_of_hours_end_in_order_and_on_time(tmp_path, ordinary_results):
    from subjects.sleepers import WAYS

    ended = supervised(tmp_path, [*SLEEPERS, str(HOUR)], jumps=True)
    assert [(name, result) for name, result, *_ in ended] == [(name, ordinary_results[name]) for name in WAYS]
    for number, (name, _, least, most) in enumerate(ended, 1):
        assert number * HOUR - 1e-3 <= least <= most < number * HOUR + 120, name


SLEEPS_TWICE = """
import select, sys
epoll = select.epoll()
epoll.register(0, select.EPOLLIN | select.EPOLLET)
print([len(epoll.poll(timeout, 1)) for timeout in (3600, int(sys.argv[1]))])
"""


@pytest.mark.parametrize("second_timeout", ["-1", "3600"])
def test_a_sleep_that_begins_just_before_the_interrupt_is_not_ended(second_timeout, monkeypatch):
    """Node aborts if a wait without a timeout times out."""

    def turn_until(condition):
        deadline = time.monotonic() + 60
        while loop.turn(0.002) or not condition():
            assert time.monotonic() < deadline, output

    def interrupt_too_late(thread):
        before = thread.switches()
        os.write(child.stdin, b"x")
        while thread.switches() == before:
            time.sleep(0.001)
        interrupt(thread)

    loop, output, interrupt = Loop(), bytearray(), Thread.interrupt
    loop.clock.is_installed = True
    child = SeccompChild([sys.executable, "-I", "-S", "-c", SLEEPS_TWICE, second_timeout], loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        child.rejoin_clock()
        turn_until(lambda: child.is_quiet() and child.next_timer(0))
        monkeypatch.setattr(Thread, "interrupt", interrupt_too_late)
        loop.clock.advance(HOUR)
        turn_until(lambda: output or child.is_quiet())
        if not output:
            os.write(child.stdin, b"x")
        turn_until(lambda: child.exit_status() is not None)
    finally:
        child.kill()
    assert output == b"[1, 1]\n"


def test_the_times_of_a_file_follow_the_clock(tmp_path):
    script = "echo a >f; sleep 1d; echo b >>f; sleep 1d; mv f g; sleep 1d; stat -c '[%W, %Y, %Z]' g"
    (times,) = supervised(tmp_path, ["sh", "-c", script], jumps=True)
    assert [round((each - START) / DAY) for each in times] == [0, 1, 2]


def test_a_wall_clock_that_is_set_back_delays_a_deadline_on_it(tmp_path):
    loop, output = Loop(), bytearray()
    loop.clock.is_installed = True
    program = "from sleepers import *; until(time.CLOCK_REALTIME)(1); print(1)"
    child = SeccompChild(["env", "-C", ROOT / "tests/subjects", sys.executable, "-BSc", program], loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        child.attach(Gate(Disk(str(tmp_path)), lambda name: None, lambda record: None))
        while loop.turn(0.01) or not child.is_quiet():
            pass
        loop.clock.set(loop.clock.now_ns() / SECOND - DAY)
        real_deadline = time.monotonic() + 1.3
        while time.monotonic() < real_deadline:
            loop.turn(0.05)
        assert not output and child.next_timer(0) == pytest.approx(DAY, abs=120)
    finally:
        child.kill()


def names_after(logger, steps, injector="auto", keep=3):
    need_logger(logger)
    with Subject((*ADAPTER, logger), injector=injector).start() as simulation:
        run = play(simulation, Scenario("rotating", {"maxBytes": 1000, "keep": keep}, steps))
        return sorted(each.name for each in run.observer.log.logs.values())


@pytest.mark.parametrize(
    ("logger", "last_but_one"),
    [
        ("stdlib+daily", "app.log.2031-05-05"),
        ("winston-daily-rotate-file", "app-2031-05-05.log"),
        ("ruby+daily", "app.log.20310505"),
        ("logback+daily", "app.2031-05-05.log"),
        ("spdlog+daily", "app_2031-05-05.log"),
        ("rotatelogs+daily", "app.log.2031-05-05"),
    ],
)
def test_each_runtime_sees_the_scenarios_date_and_zone(logger, last_but_one):
    begin = {"do": "begin", "at": "2031-05-05T08:00:00+09:00", "zone": "Asia/Tokyo"}  # the 4th in UTC
    emit = {"do": "emit"}
    assert last_but_one in names_after(logger, [begin, emit, {"do": "wait", "ms": 17 * HOUR * 1000}, emit])


def test_a_static_program_follows_the_clock():
    need("go")
    steps = [{"do": "wait", "ms": 400 * DAY * 1000}, {"do": "emit", "bytes": 600, "count": 2}]
    backup = names_after("lumberjack", steps)[0]
    assert datetime.fromisoformat(backup[4:14]) == datetime(2032, 2, 19)


def test_a_long_wait_without_the_clock_is_no_pass():
    with pytest.raises(NoVerdict, match="needs the virtual clock, but the portable injector has no"):
        names_after("stdlib", [{"do": "wait", "ms": 11_000}], "portable")
