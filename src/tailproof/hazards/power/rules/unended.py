"""Follows the unended lines that a loss of power left, until each is ended or removed."""

from collections.abc import Iterator

from tailproof.hazards.power.rules.formats import Format
from tailproof.hazards.power.rules.moments import WroteBehindDamage
from tailproof.spec.history import Call, Files


class UnendedLines:
    def __init__(self, format: Format, files: Files) -> None:
        self._format = format
        self._unended = {  # by inode: the file's whole content
            file.inode: file.data
            for name, file in files.items()
            if format.is_log(name) and _is_unended(file.data) and format.unpacked(file.data) == file.data
        }
        self.were_left = bool(self._unended)

    def glued_by(self, call: Call) -> Iterator[WroteBehindDamage]:
        for name, file in call.files.items():
            if (left := self._unended.pop(file.inode, None)) is None:
                continue
            if call.stored and call.inode == file.inode and (call.offset or 0) < len(left):
                continue  # it writes over the damage
            if left.startswith(file.data):
                if _is_unended(file.data):  # untouched, or removed only in part
                    self._unended[file.inode] = file.data
                continue
            added, newline, _ = file.data[len(left) :].partition(b"\n")
            if self._format.begins_a_line(added):
                yield WroteBehindDamage(name, left.rpartition(b"\n")[2], added)
            elif not newline:
                self._unended[file.inode] = left


def _is_unended(data: bytes) -> bool:
    return bool(data) and not data.endswith(b"\n")
