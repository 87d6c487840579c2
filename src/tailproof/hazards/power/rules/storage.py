"""What has reached stable storage, and so which states a loss of power can leave.

Names and contents persist apart from each other. The directory is a list of *layouts*: the last one
that is safe, and one more for each change since. Any of them may be what remains. Each file has its
content as last synced beside its live content, and meets a fate of its own. A file that has lost its
name is remembered, since an earlier layout may bring it back.

When a sync fails, Linux marks the data as written all the same. A later sync succeeds without it, so
it reaches the disk only if it is written again.
"""

import posixpath
from dataclasses import dataclass, replace

from tailproof.spec.history import Call, File, Files, PowerLost
from tailproof.spec.steps.power import Fate, LosePower


@dataclass(frozen=True)
class Layout:
    inodes: dict[str, int]  # by name
    call: Call | None = None  # that brought it about
    folders: frozenset[str] = frozenset()  # that this call changed


@dataclass
class Stored:
    """One inode."""

    live: File
    synced: bytes
    base: bytes  # what truncations since the sync have left of `synced`
    after_failure: bytes | None = None  # what a sync leaves on the disk, once one has failed

    def change(self, file: File) -> None:
        size, self.live = len(file.data), file
        self.base = self.base[:size]
        if self.after_failure is not None:
            self.after_failure = self.after_failure[:size].ljust(size, b"\0")

    def write(self, write: Call) -> None:
        """`live` has its data already. A write that syncs itself makes only its own range safe."""
        if not self.live.whole or not (write.sync or self.after_failure is not None):
            return
        start = self.live.size - write.stored if write.offset is None else write.offset
        data = self.live.data[start : start + write.stored]
        if self.after_failure is not None:
            self.after_failure = _overwritten(self.after_failure, start, data)
        if write.sync:
            self.synced = self.base = _overwritten(self.base, start, data)

    def sync(self) -> None:
        if self.after_failure == self.live.data:
            self.after_failure = None
        self.synced = self.base = self.live.data if self.after_failure is None else self.after_failure

    def fail_to_sync(self) -> None:
        self.after_failure = self.base.ljust(len(self.live.data), b"\0")

    @property
    def is_dirty(self) -> bool:
        return not self.live.data == self.synced == self.base

    @property
    def unsynced_from(self) -> int:
        live = self.live.data
        if live.startswith(self.base):
            return len(self.base)
        return next(at for at, old in enumerate(self.base) if live[at] != old)

    def left_as(self, fate: Fate, keep: int | None) -> bytes:
        """Bytes that were overwritten in place are old or new, and never NULs."""
        live = self.live.data
        if fate == "gone":
            return self.synced
        if fate == "nuls":
            return self.base.ljust(len(live), b"\0")
        if fate == "whole":
            return live
        start = self.unsynced_from
        end = start + len(live[start:][: (len(live) - start) // 2 if keep is None else keep])
        return live[:end] + self.base[end:]


def _overwritten(old: bytes, start: int, data: bytes) -> bytes:
    return old[:start].ljust(start, b"\0") + data + old[start + len(data) :]


class Storage:
    def __init__(self) -> None:
        self.live: Files = {}
        self.layouts = [Layout({})]  # the first is safe
        self.inodes: dict[int, Stored] = {}
        self.changes = 0  # calls that changed or synced something
        self._written_unnamed: set[int | None] = set()  # and not synced since; as with O_TMPFILE

    def see(self, call: Call) -> None:
        syncs = call.sync is not None and not call.errno
        if call.stored and not syncs and call.inode not in self.inodes:
            self._written_unnamed.add(call.inode)
        changed = call.files is not self.live and self._follow(call.files, call)
        self.changes += changed or syncs
        stored = self.inodes.get(call.inode or 0)
        if call.kind != "fsync":
            if stored and call.stored:
                stored.write(call)
        elif syncs:
            self._sync(call, stored)
        elif stored and call.injected:
            stored.fail_to_sync()

    def write_back(self, files: Files) -> None:
        """From now on these files are all that there is, and they are safe."""
        self._follow(files, None)
        self.layouts = self.layouts[-1:]
        self.inodes = {file.inode: self.inodes[file.inode] for file in files.values()}
        for stored in self.inodes.values():
            stored.after_failure = None
            stored.sync()

    def _follow(self, files: Files, call: Call | None) -> bool:
        """Whether a name or a content has changed."""
        self.live, changed = files, False
        for file in files.values():
            if not (stored := self.inodes.get(file.inode)):
                # What a file brings from outside the scratch directory was written unseen, so it may be safe.
                data = b"" if file.inode in self._written_unnamed else file.data
                self.inodes[file.inode] = Stored(file, data, data)
                continue
            if file.data != stored.live.data:
                stored.change(file)
                changed = True
            stored.live = file
        before, inodes = self.layouts[-1].inodes, {name: file.inode for name, file in files.items()}
        if inodes != before:
            folders = frozenset(posixpath.dirname(name) or "." for name, _ in before.items() ^ inodes.items())
            self.layouts.append(Layout(inodes, call, folders))
        return changed or inodes != before

    def _sync(self, call: Call, stored: Stored | None) -> None:
        if call.sync == "filesystem":
            del self.layouts[:-1]
            for each in self.inodes.values():
                each.sync()
        elif call.name == "." or (stored and stored.live.kind == "dir"):
            # Changes persist in order, so those to other folders are safe up to this folder's last.
            touching = [index for index, layout in enumerate(self.layouts) if call.name in layout.folders]
            del self.layouts[: max(touching, default=0)]
        elif stored:
            stored.sync()
        else:
            self._written_unnamed.discard(call.inode)

    # What a loss of power would leave. Asking changes nothing.

    def layout(self, undo: int) -> Layout:
        return self.layouts[max(0, len(self.layouts) - 1 - undo)]

    def dirty(self, undo: int) -> list[Stored]:
        """The files of that layout that have unsynced data, the newest first."""
        inodes = sorted(set(self.layout(undo).inodes.values()), reverse=True)
        return [self.inodes[inode] for inode in inodes if self.inodes[inode].is_dirty]

    def outcome(self, loss: LosePower) -> PowerLost:
        dirty = self.dirty(loss.undo)
        hit = dirty if loss.only is None else dirty[loss.only - 1 : loss.only]
        left = {stored.live.inode: stored.left_as(loss.unsynced, loss.keep) for stored in hit}
        files, damage = {}, {}
        for name, inode in self.layout(loss.undo).inodes.items():
            file = files[name] = self.inodes[inode].live
            if (data := left.get(inode, file.data)) != file.data:
                files[name] = replace(file, size=len(data), data=data)
                damage[name] = _describe(self.inodes[inode], data, loss.unsynced)
        undone = self.layouts[max(1, len(self.layouts) - loss.undo) :]
        return PowerLost(self.live, files, damage, [layout.call for layout in undone if layout.call])


def _describe(stored: Stored, left: bytes, fate: Fate) -> str:
    if stored.after_failure is not None:
        return "without the data whose sync had failed"
    if not left:
        return "empty"
    if fate == "nuls" and (nuls := len(left) - len(stored.base)):
        return f"with NULs for its last {nuls:,} bytes" if stored.base else "full of NULs"
    return f"cut to {len(left):,} of {stored.live.size:,} bytes" if fate == "cut" else "as last synced"
