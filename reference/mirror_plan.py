"""The mirror's arithmetic: where a line goes, decided from sizes alone.

Everything is decided before anything is touched, so a line that is dropped has cost nothing but
itself. properties/mirror/test_proofs.py proves these functions for all integers.
"""

from typing import NamedTuple


class Room(NamedTuple):
    size: int  # of the current file, once everything accepted is written
    cap: int
    queued: int  # accepted and not yet written, over all files
    bound: int


class Drops(NamedTuple):
    events: int
    size: int


NO_DROPS = Drops(0, 0)


class Plan(NamedTuple):
    accept: bool
    rotate: bool
    drops: Drops  # with this line, if it is not accepted


def fits(room: Room, write: int) -> bool:
    """Whether the file and the queue can both take `write` bytes (`mirror.cap`, `mirror.queue`)."""
    return room.size + write <= room.cap and room.queued + write <= room.bound


def plan_line(room: Room, drops: Drops, line: int, drop_marker: int, rotation_marker: int) -> Plan:
    """Decide the fate of a line. `drop_marker` is 0 if none is owed."""
    rotate = room.size + drop_marker + line > room.cap  # mirror.rotation
    if rotate:
        accept = fits(Room(0, room.cap, room.queued, room.bound), rotation_marker + line)
    else:
        accept = fits(room, drop_marker + line)
    if accept:
        return Plan(True, rotate, drops)
    return Plan(False, False, Drops(drops.events + 1, drops.size + line))  # mirror.fit-first
