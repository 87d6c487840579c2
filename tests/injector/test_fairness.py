"""Threads that make call after call do not keep the tracer from serving another."""

import time

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.supervisor import SeccompChild

# The kernel reports the stops of the youngest first, and here the oldest process has the work.
SCRIPT = """
poll() { while :; do [ -e missing ]; done; }
poll & poll & poll &
for line in 1 2 3 4 5; do echo $line >> app.log; done
wait
"""
AMPLE_CALLS = 1000


def test_a_writer_gets_its_turn_beside_threads_that_poll(tmp_path):
    def record_slowly(call):
        """As on a busy machine, the others have stopped again by the time that one has been served."""
        calls.append(call)
        time.sleep(0.001)

    disk, loop, calls = Disk(str(tmp_path)), Loop(), []
    disk.make_dir()
    child = SeccompChild(["env", "-C", disk.dir, "sh", "-c", SCRIPT], loop)
    try:
        child.attach(Gate(disk, lambda name: "log", record_slowly))
        while sum(call.kind == "write" for call in calls) < 5:
            assert len(calls) < AMPLE_CALLS and child.exit_status() is None
            loop.turn(0.05)
    finally:
        child.kill()
