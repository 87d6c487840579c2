"""Makes a program read the virtual clock, by changing its copy of the vDSO.

The vDSO is a small library that the kernel maps into every program, static ones too, so that reading the
clock needs no system call. Its last bytes are unused. They get a table of offsets and the code of
`clock_code.py`, and the library's own clock functions are made to jump there.
"""

import ctypes
import platform
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from tailproof.faults.proc import proc_text
from tailproof.faults.seccomp import clock_code
from tailproof.faults.seccomp.thread import Thread

_AT_SYSINFO_EHDR = 33  # the entry of the auxiliary vector that has the vDSO's address
_PT_LOAD, _SHT_DYNSYM = 1, 11
_TABLE = struct.Struct(f"{clock_code.TABLE_CLOCKS}q")


@dataclass(frozen=True)
class Patch:
    """All positions count from the start of the vDSO, which is the same in every 64-bit program."""

    header: bytes
    table_at: int
    changes: dict[int, bytes]


def install(thread: Thread) -> None:
    """Patch a program that has just been executed. Raises OSError if the kernel does not allow it."""
    changed, start = patch(), _address(thread.tid)
    if thread.memory(start, len(changed.header)) == changed.header:  # a 32-bit program has another vDSO
        for position, data in changed.changes.items():
            thread.write_memory(start + position, data)


def table_address(thread: Thread) -> int:
    return _address(thread.tid) + patch().table_at


def table(offsets: dict[int, int]) -> bytes:
    """The table's content, for these offsets by clock id."""
    return _TABLE.pack(*(offsets.get(clock, 0) for clock in range(clock_code.TABLE_CLOCKS)))


def _address(process: int | str) -> int:
    vector = dict(struct.iter_unpack("QQ", proc_text(f"/proc/{process}/auxv")))
    if not vector.get(_AT_SYSINFO_EHDR):
        raise OSError("the kernel gives programs no vDSO")
    return int(vector[_AT_SYSINFO_EHDR])


@cache
def patch() -> Patch:
    """What to change. Raises OSError, with the reason, if this kernel's vDSO cannot take it."""
    image, machine = _own_image(), platform.machine()
    code, labels = clock_code.code_for(machine)
    code_at = (len(image) - len(code)) // 16 * 16
    if code_at - _TABLE.size < _loaded_bytes(image):
        raise OSError("this kernel's vDSO has no room for the clock's code")
    changes = {code_at - _TABLE.size: table({}) + code}
    for name, position, size in _functions(image):
        if name in labels:
            changes[position] = clock_code.jump(machine, code_at + labels[name] - position, size)
    return Patch(image[:64], code_at - _TABLE.size, changes)


def _own_image() -> bytes:
    start = _address("self")
    with open("/proc/self/maps", "rb") as maps:
        end = next(int(line.split()[0].split(b"-")[1], 16) for line in maps if line.endswith(b"[vdso]\n"))
    return ctypes.string_at(start, end - start)


def _loaded_bytes(image: bytes) -> int:
    """How much of the ELF image is in use while a program runs."""
    start, entry_bytes, count = struct.unpack_from("32xQ14xHH", image)
    segments = (struct.unpack_from("I4xQ16xQ", image, start + n * entry_bytes) for n in range(count))
    return max(int(offset + size) for kind, offset, size in segments if kind == _PT_LOAD)


def _functions(image: bytes) -> Iterator[tuple[str, int, int]]:
    """The name, without the kernel's prefix, the position and the size of each symbol of the ELF image."""
    start, entry_bytes, count = struct.unpack_from("40xQ10xHH", image)
    sections = [struct.unpack_from("4xI16xQQI", image, start + n * entry_bytes) for n in range(count)]
    for kind, offset, size, link in sections:
        if kind == _SHT_DYNSYM:
            for name_at, position, length in struct.iter_unpack("I4xQQ", image[offset : offset + size]):
                name = image[sections[link][1] + name_at :].partition(b"\0")[0].decode()
                yield name.removeprefix("__vdso_").removeprefix("__kernel_"), position, length
