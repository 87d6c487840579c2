"""Which records a loss of power must leave, and which call is to blame if it does not.

A record becomes safe when every state that a loss of power could leave has it. Only a sync can bring
that about, so it is worked out at each sync. From then on the record is owed for as long as the
writer keeps it in a log file, wherever it has moved it meanwhile.
"""

from tailproof.hazards.power.rules.formats import Format
from tailproof.hazards.power.rules.moments import Loss
from tailproof.hazards.power.rules.storage import Layout, Storage
from tailproof.spec.history import Call, Files, PowerLost


class Promises:
    def __init__(self, format: Format) -> None:
        self.storage = Storage()
        self.safe: set[int] = set()
        self.acknowledged: set[int] = set()
        self._format = format
        self._exposed_by: dict[int, Call] = {}  # by record: the last call that did away with a synced copy
        self._leftovers: set[int] = set()  # inodes of copies that a kill or a fault interrupted

    def see(self, call: Call) -> None:
        before = self.storage.live
        if call.files is not before:
            self._note_exposure(call, before)
        self.storage.see(call)
        if call.sync and not call.errno:
            self.safe |= self._in_every_state()

    def write_back(self, files: Files) -> None:
        self.storage.write_back(files)
        self.safe |= self._format.held(files)

    def begin_again(self, files: Files) -> None:
        """With the files that a loss of power has left."""
        self.safe, self.acknowledged, self._exposed_by = set(), set(), {}
        self.write_back(files)

    def _note_exposure(self, call: Call, before: Files) -> None:
        after = {file.inode: file.data for file in call.files.values()}
        for file in before.values():
            if file.inode not in after or not after[file.inode].startswith(file.data):
                synced = self._format.numbers_in(self.storage.inodes[file.inode].base)
                self._exposed_by |= dict.fromkeys(synced, call)
                self._leftovers.discard(file.inode)

    def _in_every_state(self) -> set[int]:
        first, *later = self.storage.layouts
        numbers = self._synced_in(first)
        for layout in later if numbers - self.safe else ():
            numbers &= self._synced_in(layout)
        return numbers

    def _synced_in(self, layout: Layout) -> set[int]:
        numbers_in, numbers = self._format.numbers_in, set[int]()
        for name, inode in layout.inodes.items():
            if self._format.may_hold(name):
                stored = self.storage.inodes[inode]
                numbers |= numbers_in(stored.base) & numbers_in(stored.live.data)
        return numbers

    def note_interruption(self) -> None:
        """What is left of a copy does not show that the writer means to keep its records."""
        earlier: set[int] = set()
        for file in sorted(self.storage.live.values(), key=lambda file: file.inode):
            numbers = self._format.numbers_in(file.data)
            if numbers and numbers <= earlier and self.storage.inodes[file.inode].is_dirty:
                self._leftovers.add(file.inode)
            earlier |= numbers

    def kept(self) -> set[int]:
        """The records that the writer still means to keep."""
        live = self.storage.live
        return self._format.logged({name: f for name, f in live.items() if f.inode not in self._leftovers})

    def owed(self) -> set[int]:
        return self.kept() & (self.safe | self.acknowledged)

    def loss_among(self, numbers: set[int], lost: PowerLost, reply: str = "") -> Loss | None:
        """Explained by the first of them. With `reply`, that is what came too early, and not a call."""
        if not (missing := numbers - self._format.held(lost.files)):
            return None
        first = min(missing)
        home = next(name for name, file in lost.live.items() if first in self._format.logged({name: file}))
        call = self._exposed_by.get(first)
        too_early = reply or (describe(call, opening="truncating open") if call else "the last change")
        for name, file in lost.files.items():
            if file.inode == lost.live[home].inode and name in lost.damage and self._format.may_hold(name):
                return Loss(missing, too_early, home, f"left that file {lost.damage[name]}")
        undone = " and ".join(map(describe, lost.undone[:2])) + " and more" * (len(lost.undone) > 2)
        return Loss(missing, too_early, "the directory", f"undid {undone}")


def describe(call: Call, opening: str = "creation") -> str:
    """`opening` is what an open is called."""
    what = opening if call.kind == "open" else call.kind
    return f"the {what} of {call.name}" + (f" to {call.target}" if call.target else "")
