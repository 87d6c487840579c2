"""Tests on tiny programs whether the seccomp injector, and its virtual clock, work on this machine."""

import errno
import os
import sys
import time

from tailproof.faults.child import Unavailable
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp import syscalls, vdso
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.spec.steps.common import Fault

TIMEOUT_SECONDS = 15.0

# The first write is to be cut short, and the second to fail. The exit status is its errno.
_PROGRAM = """
import os, sys
fd = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
try:
    os.write(fd, b"abcd")
    os.write(fd, b"ef")
except OSError as error:
    os._exit(error.errno)
"""

# It is woken, and ends with status 0, only if both the clock and its sleep follow a jump of a day.
_SLEEPER = """
import select, sys, time
began = time.time()
select.select([], [], [], 86000)
sys.exit(time.time() - began < 86000)
"""


def probe(root: str) -> None:
    """Raises Unavailable, with the reason, if it cannot. `root` is an empty directory."""
    if not syscalls.native():
        raise Unavailable("it needs Linux on x86-64 or AArch64")
    loop, disk, output = Loop(), Disk(root), bytearray()
    disk.make_dir()
    gate = Gate(disk, lambda name: "log", lambda record: None)
    gate.arm(Fault(effect="short", keep=2, errno="ESTALE"))
    child = SeccompChild([sys.executable, "-I", "-S", "-c", _PROGRAM, disk.path("probe")], loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        child.attach(gate)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (status := child.exit_status()) is None and time.monotonic() < deadline:
            loop.turn(0.05)
        if status is not None:
            output += os.read(child.stderr, 1000)
    finally:
        child.kill()
    seen = disk.files.get("probe")
    if status != errno.ESTALE or not seen or seen.data != b"ab":
        last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(
            last_line or "it needs Linux 5.3 or later, and a trial could not see and fail a call here"
        )


def probe_clock(root: str) -> None:
    """Raises Unavailable, with the reason, if programs cannot be made to follow the virtual clock."""
    try:
        vdso.patch()
    except OSError as error:
        raise Unavailable(str(error)) from None
    loop = Loop()
    loop.clock.is_installed = True
    child = SeccompChild([sys.executable, "-I", "-S", "-c", _SLEEPER], loop)
    try:
        child.on_stdout = child.on_stderr = len
        child.attach(Gate(Disk(root), lambda name: None, lambda record: None))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (status := child.exit_status()) is None and time.monotonic() < deadline:
            if not loop.turn(0.001) and child.is_quiet():
                loop.clock.advance(child.next_timer(0) or 0)
    finally:
        child.kill()
    if status != 0:
        raise Unavailable(
            "this kernel does not let a tracer change a program's vDSO, or see what it waits for"
        )
