"""`under_filter.py CALL=ERRNO,... COMMAND...`: runs a command under a seccomp filter, like a container."""

import ctypes
import errno
import os
import struct
import sys

NUMBERS = {
    "ptrace": 101,
    "mount": 165,
    "keyctl": 250,
    "unshare": 272,
    "perf_event_open": 298,
    "open_by_handle_at": 304,
    "setns": 308,
    "process_vm_readv": 310,
    "process_vm_writev": 311,
    "kcmp": 312,
    "bpf": 321,
    "userfaultfd": 323,
    "io_uring_setup": 425,
    "clone3": 435,
    "pidfd_getfd": 438,
    "process_madvise": 440,
}  # on x86-64

program = [(0x20, 0, 0, 0)]
for call, _, error in (word.partition("=") for word in sys.argv[1].split(",")):
    program += [(0x15, 0, 1, NUMBERS[call]), (0x06, 0, 0, 0x50000 | getattr(errno, error or "EPERM"))]
program.append((0x06, 0, 0, 0x7FFF0000))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
libc, long = ctypes.CDLL(None), ctypes.c_long
assert libc.prctl(38, long(1), long(0), long(0), long(0)) == 0
assert libc.prctl(22, long(2), struct.pack("HP", len(program), ctypes.addressof(code)), long(0), long(0)) == 0
os.execvp(sys.argv[2], sys.argv[2:])
