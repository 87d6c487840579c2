"""The numbers of the system calls on each architecture, and the seccomp filter that stops at them."""

import errno
import mmap
import platform
import struct
from dataclasses import dataclass

from tailproof.faults.seccomp.clock_code import MARK

_SAME_EVERYWHERE = {"io_uring_setup": 425, "openat2": 437, "faccessat2": 439, "fchmodat2": 452}

# fmt: off
_X86_64 = {
    "read": 0, "write": 1, "open": 2, "stat": 4, "fstat": 5, "lstat": 6, "mmap": 9, "pread": 17, "pwrite": 18,
    "readv": 19, "writev": 20, "access": 21, "sendfile": 40, "fsync": 74, "fdatasync": 75, "truncate": 76,
    "ftruncate": 77, "rename": 82, "mkdir": 83, "rmdir": 84, "creat": 85, "link": 86, "unlink": 87,
    "symlink": 88, "chmod": 90, "fchmod": 91, "io_setup": 206, "getdents": 217, "openat": 257, "mkdirat": 258,
    "fstatat": 262, "unlinkat": 263, "renameat": 264, "linkat": 265, "symlinkat": 266, "fchmodat": 268,
    "faccessat": 269, "splice": 275, "fallocate": 285, "preadv": 295, "pwritev": 296, "renameat2": 316,
    "copy_file_range": 326, "preadv2": 327, "pwritev2": 328, "statx": 332,
    "mknod": 133, "mknodat": 259, "sync": 162, "syncfs": 306,
    "sched_setaffinity": 203, "sched_getaffinity": 204,
    "chown": 92, "fchown": 93, "lchown": 94, "fchownat": 260, "utime": 132, "utimes": 235, "futimesat": 261,
    "utimensat": 280, "setxattr": 188, "lsetxattr": 189, "fsetxattr": 190, "removexattr": 197,
    "lremovexattr": 198, "fremovexattr": 199,
}
_AARCH64 = {
    "io_setup": 0, "mkdirat": 34, "unlinkat": 35, "symlinkat": 36, "linkat": 37, "renameat": 38,
    "truncate": 45, "ftruncate": 46, "fallocate": 47, "faccessat": 48, "fchmod": 52, "fchmodat": 53,
    "openat": 56, "getdents": 61, "read": 63, "write": 64, "readv": 65, "writev": 66, "pread": 67,
    "pwrite": 68, "preadv": 69, "pwritev": 70, "sendfile": 71, "splice": 76, "fstatat": 79, "fstat": 80,
    "fsync": 82, "fdatasync": 83, "mmap": 222, "renameat2": 276, "copy_file_range": 285, "preadv2": 286,
    "pwritev2": 287, "statx": 291, "mknodat": 33, "sync": 81, "syncfs": 267,
    "sched_setaffinity": 122, "sched_getaffinity": 123, "fchownat": 54, "fchown": 55, "utimensat": 88,
    "setxattr": 5, "lsetxattr": 6, "fsetxattr": 7, "removexattr": 14, "lremovexattr": 15, "fremovexattr": 16,
}

# The calls about time, each with its number on x86-64 and, if it has one, on AArch64.
# The filter stops these under the virtual clock:
TIME_CALLS = {
    "clock_gettime": (228, 113), "gettimeofday": (96, 169), "time": (201, None), "futex": (202, 98),
    "clock_nanosleep": (230, 115), "alarm": (37, None), "setitimer": (38, 103), "getitimer": (36, 102),
    "timer_settime": (223, 110), "timer_gettime": (224, 108), "timer_delete": (226, 111),
    "timerfd_settime": (286, 86),
}
# These it never stops, but the clock has to know a thread that sleeps in one:
_SLEEPING_CALLS = {
    "nanosleep": (35, 101), "poll": (7, None), "ppoll": (271, 73), "select": (23, None),
    "pselect6": (270, 72), "epoll_wait": (232, None), "epoll_pwait": (281, 22), "epoll_pwait2": (441, 441),
    "rt_sigtimedwait": (128, 137), "semtimedop": (220, 192), "restart_syscall": (219, 128),
}
# fmt: on

_X86_64_LOCKS, _AARCH64_LOCKS = {"fcntl": 72, "flock": 73}, {"fcntl": 25, "flock": 32}

# The commands of fcntl that lock or unlock, each with its form that does not wait.
# F_SETLK and F_SETLKW, then F_OFD_SETLK and F_OFD_SETLKW.
LOCK_COMMANDS = {6: 6, 7: 6, 37: 37, 38: 37}

# These would do file I/O that the filter cannot see. They fail with ENOSYS, so runtimes use ordinary calls.
_REFUSED = ("io_uring_setup", "io_setup")

_LOAD, _AND, _IF_EQUAL, _IF_BITS, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06
_ALLOW, _STOP, _FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data


@dataclass(frozen=True)
class Architecture:
    audit_id: int
    numbers: dict[str, int]
    # Each register is given by its index among a thread's general registers.
    argument_registers: tuple[int, ...]
    result_register: int
    number_register: int | None  # None if the call's number is not among them
    counter_register: int  # the address of the next instruction
    call_bytes: int  # the length of the instruction that makes a system call
    interrupted_number_register: int  # has the number of a call that a signal has interrupted

    def filter(self) -> bytes:
        """The filter in classic BPF. An instruction is (opcode, skip if true, skip if false, operand)."""
        allow, stop = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _STOP)

        def unless_zero(argument: int) -> list[tuple[int, int, int, int]]:
            """Stop unless the argument is 0. BPF loads 32 bits at a time."""
            low, high = ((_LOAD, 0, 0, _ARGUMENTS + 8 * argument + half) for half in (0, 4))
            return [low, (_IF_EQUAL, 0, 3, 0), high, (_IF_EQUAL, 0, 1, 0), allow, stop]

        unless_marked = [(_LOAD, 0, 0, _ARGUMENTS + 5 * 8), (_IF_EQUAL, 0, 1, MARK), allow, stop]
        special = {
            # Reading requests from stdin is the adapter's most frequent call, and is never faulted.
            "read": [(_LOAD, 0, 0, _ARGUMENTS), (_IF_EQUAL, 0, 1, 0), allow, stop],
            # An empty write does nothing, and Python's `print` makes many.
            "write": unless_zero(2),
            "mmap": [(_LOAD, 0, 0, _ARGUMENTS + 3 * 8), (_IF_BITS, 1, 0, mmap.MAP_SHARED), allow, stop],
            "fcntl": [
                (_LOAD, 0, 0, _ARGUMENTS + 8),
                *((_IF_EQUAL, len(LOCK_COMMANDS) - n, 0, each) for n, each in enumerate(LOCK_COMMANDS)),
                allow,
                stop,
            ],
            "clock_gettime": unless_marked,
            "gettimeofday": unless_marked,
            # Of the ways to sleep, only those with a deadline: FUTEX_WAIT_BITSET with one, and TIMER_ABSTIME.
            "futex": [
                (_LOAD, 0, 0, _ARGUMENTS + 8),
                (_AND, 0, 0, 0x7F),
                (_IF_EQUAL, 0, 4, 9),
                *unless_zero(3),
            ],
            "clock_nanosleep": [(_LOAD, 0, 0, _ARGUMENTS + 8), (_IF_BITS, 1, 0, 1), allow, stop],
            **{name: [(_RETURN, 0, 0, _FAIL | errno.ENOSYS)] for name in _REFUSED},
        }
        # A call of another architecture has other numbers. The supervisor refuses to judge it.
        program = [
            (_LOAD, 0, 0, _ARCHITECTURE),
            (_IF_EQUAL, 1, 0, self.audit_id),
            stop,
            (_LOAD, 0, 0, _NUMBER),
        ]
        for name, number in self.numbers.items():
            if name not in _SLEEPING_CALLS:
                body = special.get(name, [stop])
                program += [(_IF_EQUAL, 0, len(body), number), *body]
        return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, allow])


def native(*, locks: bool = False, clock: bool = False) -> Architecture | None:
    """This machine's architecture, or None if it is unsupported.

    `locks` adds the calls that lock files, and `clock` those about time, which come first for speed.
    """
    about_time = TIME_CALLS | _SLEEPING_CALLS if clock else {}
    x86_64, aarch64 = (
        {name: number for name, both in about_time.items() if (number := both[n])} for n in (0, 1)
    )
    x86_64 |= _X86_64 | _SAME_EVERYWHERE | (_X86_64_LOCKS if locks else {})
    aarch64 |= _AARCH64 | _SAME_EVERYWHERE | (_AARCH64_LOCKS if locks else {})
    known = {
        ("Linux", "x86_64"): Architecture(0xC000003E, x86_64, (14, 13, 12, 7, 9, 8), 10, 15, 16, 2, 15),
        ("Linux", "aarch64"): Architecture(0xC00000B7, aarch64, (0, 1, 2, 3, 4, 5), 0, None, 32, 4, 8),
    }
    return known.get((platform.system(), platform.machine()))
