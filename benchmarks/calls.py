"""What one intercepted call costs, beside strace and beside no tracer at all.

The injector also reads back what was written, but judges nothing. On a shared core, the program runs on
the checker's own core, as a program of one thread does during a sweep.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from figures import ROUNDS, Row

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.supervisor import SeccompChild

CALLS = {"A 100-byte write": "os.pwrite(fd, data, 0)", "An `fstat`": "os.fstat(fd)"}

# It times itself, so that no start-up is counted, and prints microseconds a call.
PROGRAM = """
import os, sys, time
fd, data = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT), bytes(100)
start = time.perf_counter()
for _ in range(10_000):
    {call}
print((time.perf_counter() - start) * 100)
"""
STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file,%desc", "-o", os.devnull]


def _supervised(command: list[str], disk: Disk, *, share_core: bool) -> float:
    loop, output = Loop(), bytearray()
    loop.clock.is_installed = True
    child = SeccompChild(command, loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        disk.scan()
        child.attach(Gate(disk, lambda name: "log", lambda record: None))
        if share_core:
            child.share_core()
        while child.exit_status() is None:
            loop.turn(0.1)
    finally:
        child.kill()
    return float(output)


def cost_of_a_call() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        disk = Disk(folder, virtual_now=time.time_ns)
        disk.make_dir()
        for name, call in CALLS.items():
            command = [sys.executable, "-I", "-S", "-c", PROGRAM.format(call=call), disk.path("file")]
            rounds = [
                (
                    _supervised(command, disk, share_core=False),
                    _supervised(command, disk, share_core=True),
                    float(subprocess.check_output([*STRACE, *command])),
                    float(subprocess.check_output(command)),
                )
                for _ in range(ROUNDS)
            ]
            ours, shared, strace, native = map(statistics.median, zip(*rounds, strict=True))
            rows.append(
                (
                    f"{name} under the seccomp injector, also on a shared core, under strace, and untraced",
                    f"{ours:.0f} µs, {shared:.0f} µs, {strace:.0f} µs and {native:.1f} µs",
                )
            )
    return rows


if __name__ == "__main__":
    for row in cost_of_a_call():
        print(*row, sep=": ")
