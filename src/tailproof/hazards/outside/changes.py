"""The simple changes from outside, such as removing the log. `logrotate.py` has the long one.

A change is a generator, so that the logger can run in the middle of it. It yields a `Tampered` after each
thing that it has done to the files, and the name of a phase wherever it can be paused.
"""

from collections.abc import Iterator

from tailproof.faults.disk import Disk
from tailproof.spec.history import Tampered
from tailproof.spec.steps.outside import Phase


class Signal:
    """A change yields this where the logger is to be told to open its file again."""


Change = Iterator[Tampered | Phase | Signal]


def remove(disk: Disk, name: str, *, is_backup: bool) -> Change:
    disk.remove(name)
    yield Tampered(name, disk.files, "pruned" if is_backup else "removed")


def truncate(disk: Disk, name: str) -> Change:
    disk.truncate(name)
    yield Tampered(name, disk.files, "truncated")


def move(disk: Disk, name: str, to: str, *, create: bool) -> Change:
    mode = disk.files[name].mode
    disk.move(name, to)
    yield Tampered(name, disk.files, "moved", to)
    if create:
        yield "create"
        if name not in disk.files:
            disk.put(name, b"", mode)
            yield Tampered(name, disk.files, "created")


def remove_dir(disk: Disk) -> Change:
    if disk.locked:  # the portable injector's obstacle would go with it
        return
    disk.remove_dir()
    yield Tampered(".", disk.files, "removed")
    yield "create"
    disk.make_dir()
    yield Tampered(".", disk.files, "created")
