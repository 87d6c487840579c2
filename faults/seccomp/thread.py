"""A traced thread: its state in /proc and, while ptrace has it stopped, its call, registers and memory."""

import ctypes
import errno
import os
import struct
from collections.abc import Callable
from ctypes import c_long

from tailproof.faults.proc import proc_field, proc_text, state_in
from tailproof.faults.seccomp.syscalls import Architecture

# Requests, named as in ptrace(2).
_POKEDATA, _POKEUSER, _CONT, _SYSCALL = 5, 6, 7, 24
_GETEVENTMSG, _GETREGSET, _SETREGSET = 0x4201, 0x4204, 0x4205
_SEIZE, _INTERRUPT, _LISTEN, _GET_SYSCALL_INFO = 0x4206, 0x4207, 0x4208, 0x420E
_GENERAL_REGISTERS, _ARM_CALL_NUMBER = 1, 0x404
# PTRACE_O_TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC, TRACESECCOMP and EXITKILL.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000

# The kernel's internal results for an interrupted call. It is restarted under SA_RESTART; in any case; if
# no signal handler runs; or, if none runs, under the name `restart_syscall` with the time that it had left.
ERESTARTSYS, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 512, 513, 514, 516
_INTERRUPTED = (-errno.EINTR, -ERESTARTSYS, -ERESTARTNOHAND, -ERESTART_RESTARTBLOCK)

_CALL = struct.Struct("4xI8xQq6q")  # struct ptrace_syscall_info: architecture, stack, number, arguments
_RESULT = struct.Struct("24xq")
_PATH_MAX = 4096
_RED_ZONE_BYTES = 128  # below the stack pointer, which a function may be using
_MOST_PROC_FILES = 16  # that are kept open for one thread

_buffer = ctypes.create_string_buffer(128)  # reused, as making one costs more than filling it
_BUFFER_BYTES = c_long(len(_buffer))

# Its last two arguments are a whole word each: a `c_long`, a buffer or None, and never a plain int.
# Declaring them in `argtypes` would double the time of a call.
# No request blocks, so it need not release the GIL, and one on a traced thread fails only if that has died.
_ptrace = ctypes.PyDLL(None).ptrace


def seize(pid: int) -> None:
    """Trace a child, and every thread and process that it starts."""
    if ctypes.CDLL(None, use_errno=True).ptrace(_SEIZE, pid, None, c_long(_OPTIONS)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def status_number(tid: int, label: bytes) -> int:
    """A numeric field of the thread's `status` file in /proc, such as `Tgid`."""
    return int(proc_field(proc_text(f"/proc/{tid}/status"), b"\n" + label + b":"))


class Thread:
    """The thread can be killed at any moment. Methods that read then raise OSError; the others do nothing."""

    def __init__(self, tid: int, pid: int, architecture: Architecture) -> None:
        self.tid, self.pid = tid, pid
        self.stopped = False  # the harness has seen it stop, and has not resumed it
        self.suspended = False  # by a signal such as SIGSTOP
        self.is_alone = False  # its program has no other thread or process, as of its latest call
        self.arguments: tuple[int, ...] = ()  # of its latest call
        # If set, the thread stops again when its call has ended, and this receives the result.
        self.at_result: Callable[[int], object] | None = None
        self._architecture = architecture
        self._stack_pointer = 0  # at its latest call
        self._strings: dict[int, str] = {}  # those that have been read for that call, by address
        self._proc_files: dict[str, int] = {}  # kept open, as opening costs more than reading
        # For each descriptor, its latest fdinfo apart from the offset, and what `descriptor` made of that.
        self._descriptors: dict[int, tuple[bytes, int, int, str]] = {}

    # Its system call and registers.

    def read_call(self) -> int | None:
        """Read the arguments, and return the call's number, or None for a call of another architecture."""
        if _ptrace(_GET_SYSCALL_INFO, self.tid, _BUFFER_BYTES, _buffer) < 0:
            raise ProcessLookupError
        fields: tuple[int, ...] = _CALL.unpack_from(_buffer)
        self.arguments, self._strings, self._stack_pointer = fields[3:], {}, fields[1]
        return fields[2] if fields[0] == self._architecture.audit_id else None

    def read_result(self) -> int:
        """The result of the call that has just ended: a negated errno if it failed."""
        if _ptrace(_GET_SYSCALL_INFO, self.tid, _BUFFER_BYTES, _buffer) < 0:
            raise ProcessLookupError
        result: int = _RESULT.unpack_from(_buffer)[0]
        return result

    def read_event(self) -> int:
        """After a fork or clone, the new thread's id. After an exec, this thread's former id."""
        if _ptrace(_GETEVENTMSG, self.tid, None, _buffer):
            raise ProcessLookupError
        return int(struct.unpack_from("Q", _buffer)[0])

    def set_argument(self, index: int, value: int) -> None:
        self._set_register(self._architecture.argument_registers[index], value)

    def set_result(self, result: int) -> None:
        self._set_register(self._architecture.result_register, result)

    def skip_call(self, result: int) -> None:
        """Make the kernel skip the call, and return this result when the thread is resumed."""
        architecture = self._architecture
        if architecture.number_register is None:
            self._transfer(_SETREGSET, _ARM_CALL_NUMBER, ctypes.c_int(-1))
            self.set_result(result)
        else:
            _ptrace(_POKEUSER, self.tid, c_long(8 * architecture.number_register), c_long(-1))
            _ptrace(_POKEUSER, self.tid, c_long(8 * architecture.result_register), c_long(result))

    def repeat_call(self) -> None:
        """After a call has ended: make the thread repeat it when it is resumed."""
        architecture, registers = self._architecture, (c_long * 64)()
        size = self._transfer(_GETREGSET, _GENERAL_REGISTERS, registers)
        # The result has taken the place of the call's number on x86-64, and of its first argument on AArch64.
        number = architecture.number_register
        registers[architecture.result_register] = self.arguments[0] if number is None else registers[number]
        registers[architecture.counter_register] -= architecture.call_bytes
        self._transfer(_SETREGSET, _GENERAL_REGISTERS, registers, size)

    def pass_a_copy(self, index: int, data: bytes, then: Callable[[int], object] | None = None) -> None:
        """Point an argument at `data` for this call alone, leaving the program's own memory as it is."""

        def restore(result: int) -> None:
            self.set_argument(index, self.arguments[index])
            if then:
                then(result)

        address = (self._stack_pointer - _RED_ZONE_BYTES - len(data)) & ~15
        self.write_memory(address, data)
        self.set_argument(index, address)
        self.at_result = restore

    def call_to_restart(self) -> int | None:
        """At a stop for a signal: the number of the call that it has interrupted, if there was one."""
        registers = (c_long * 64)()
        self._transfer(_GETREGSET, _GENERAL_REGISTERS, registers)
        number = registers[self._architecture.interrupted_number_register]
        return int(number) if number >= 0 else None

    def has_arguments(self, arguments: tuple[int, ...]) -> bool:
        """At a stop within a call. The first is left out, since on AArch64 the result takes its place."""
        registers = (c_long * 64)()
        self._transfer(_GETREGSET, _GENERAL_REGISTERS, registers)
        present = [registers[index] % 2**64 for index in self._architecture.argument_registers]
        return present[1:] == list(arguments[1:])

    def end_interrupted_call(self, return_address: int, result: int) -> bool:
        """At the stop after `interrupt`: make the call return this result. False if it had ended already."""
        architecture, registers = self._architecture, (c_long * 64)()
        size = self._transfer(_GETREGSET, _GENERAL_REGISTERS, registers)
        # On AArch64 the kernel has by now moved back to the instruction, in order to repeat it.
        distance = return_address - registers[architecture.counter_register]
        was_cut_short = not distance and registers[architecture.result_register] in _INTERRUPTED
        if not was_cut_short and distance != architecture.call_bytes:
            return False
        registers[architecture.counter_register] = return_address
        registers[architecture.result_register] = result
        self._transfer(_SETREGSET, _GENERAL_REGISTERS, registers, size)
        return True

    def _set_register(self, index: int, value: int) -> None:
        registers = (c_long * 64)()
        size = self._transfer(_GETREGSET, _GENERAL_REGISTERS, registers)
        registers[index] = value
        self._transfer(_SETREGSET, _GENERAL_REGISTERS, registers, size)

    def _transfer(self, request: int, register_set: int, data: "ctypes._CData", size: int = 0) -> int:
        vector = (c_long * 2)(ctypes.addressof(data), size or ctypes.sizeof(data))
        _ptrace(request, self.tid, c_long(register_set), vector)
        return int(vector[1])

    # Letting it run.

    def resume(self, signal: int = 0) -> None:
        if self.stopped:
            self.stopped = False
            _ptrace(_SYSCALL if self.at_result else _CONT, self.tid, None, c_long(signal) if signal else None)

    def interrupt(self) -> None:
        """Make a running or sleeping thread stop."""
        _ptrace(_INTERRUPT, self.tid, None, None)

    def resume_until_result(self) -> None:
        """Let the thread run its call, and stop again when that has ended."""
        self.stopped = False
        _ptrace(_SYSCALL, self.tid, None, None)

    def stay_suspended(self) -> None:
        """Leave a thread that a signal has suspended so until SIGCONT, as it would be without a tracer."""
        self.stopped, self.suspended = False, True
        _ptrace(_LISTEN, self.tid, None, None)

    # Its memory.

    def memory(self, address: int, length: int) -> bytes:
        """Read the thread's memory. The result is shorter if part of the range is not mapped."""
        return os.pread(self._proc_file("mem"), length, address) if address > 0 else b""

    def write_memory(self, address: int, data: bytes) -> None:
        if os.pwrite(self._proc_file("mem"), data, address) < len(data):
            raise OSError("not mapped")

    def set_word(self, address: int, value: int) -> None:
        _ptrace(_POKEDATA, self.tid, c_long(address), c_long(value))

    def string(self, address: int) -> str:
        if address not in self._strings:
            text = self.memory(address, 256)
            if b"\0" not in text:
                text = self.memory(address, _PATH_MAX)
            self._strings[address] = os.fsdecode(text.partition(b"\0")[0])
        return self._strings[address]

    def words(self, address: int, count: int) -> tuple[int, ...]:
        data = self.memory(address, 8 * count)
        if len(data) < 8 * count:
            raise OSError("not mapped")
        return struct.unpack(f"{count}q", data)

    # What /proc says.

    def state(self) -> bytes:
        return state_in(os.pread(self._proc_file("stat"), 64, 0))

    def blocking_call(self) -> tuple[int, tuple[int, ...], int] | None:
        """The number, the arguments and the return address of the call in which it sleeps, if it does."""
        number, *words = os.pread(self._proc_file("syscall"), 256, 0).split()
        if len(words) < 8:
            return None
        return int(number), tuple(int(word, 16) for word in words[:6]), int(words[7], 16)

    def switches(self) -> int:
        """How often it has gone to sleep."""
        return int(proc_field(os.pread(self._proc_file("status"), 8192, 0), b"\nvoluntary_ctxt_switches:"))

    def catches(self, signal: int) -> bool:
        caught = proc_field(os.pread(self._proc_file("status"), 8192, 0), b"\nSigCgt:")
        return bool(int(caught, 16) >> (signal - 1) & 1)

    def fd_path(self, fd: int) -> str:
        return f"/proc/{self.tid}/fd/{fd}"

    def descriptor(self, fd: int) -> tuple[int, int, int, str]:
        """A descriptor's offset and flags, its file's inode number, and what the link at `fd_path` says.

        The link is read again only when the descriptor has another file, so a rename can outdate it.
        """
        info = os.pread(self._proc_file(f"fdinfo/{fd}"), 128, 0)
        _, offset, rest = info.split(
            maxsplit=2
        )  # the lines are pos, flags, mnt_id and, since Linux 5.14, ino
        known = self._descriptors.get(fd)
        if not (known and known[0] == rest and known[2]):
            words = rest.split()
            inode = int(words[5]) if words[4:5] == [b"ino:"] else 0
            known = self._descriptors[fd] = (rest, int(words[1], 8), inode, os.readlink(self.fd_path(fd)))
        return int(offset), known[1], known[2], known[3]

    def _proc_file(self, name: str) -> int:
        if name not in self._proc_files:
            if len(self._proc_files) == _MOST_PROC_FILES:
                self.close_proc_files()
            flags = os.O_RDWR if name == "mem" else os.O_RDONLY
            self._proc_files[name] = os.open(f"/proc/{self.pid}/task/{self.tid}/{name}", flags)
        return self._proc_files[name]

    def close_proc_files(self) -> None:
        """Needed when the thread has ended, and after an exec, which outdates the `mem` file."""
        while self._proc_files:
            os.close(self._proc_files.popitem()[1])
