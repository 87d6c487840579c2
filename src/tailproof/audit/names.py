"""Tells from their names which files of a folder are one rotated log."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

PACKED = re.compile(r"(\.tar)?\.(gz|bz2|xz|zip|zst|lz4|lzma|7z|br|Z|tgz|tar)$", re.IGNORECASE)

_EXTENSION = r"(?P<extension>\.[A-Za-z]\w*)?"
_STAMP = (
    # 2026-01, 2026-01-31, 2026-01-31_23-59-59.123
    r"(?:19|20)\d\d[-_.]\d\d(?:[-_.]\d\d(?:[T_-]\d\d(?:[-_:]?\d\d){0,2}(?:\.\d{3}|_\d{6})?)?)?"
    r"|(?:19|20)\d{6}(?:[T_-]?\d{2,10})?"  # 20260131, 20260131-235959
    r"|\d{10}(?:\d{3})?"  # since 1970
)
_DATED = re.compile(
    rf"(?:(?P<stem>.*?)[._-])??(?P<stamp>{_STAMP})(?:[._-](?P<index>\d{{1,3}}))?{_EXTENSION}"
    r"(?:\.(?P<last_index>\d{1,3}))?"
)
_DATE_FIRST = re.compile(rf"(?P<stamp>{_STAMP})(?:[._-](?P<index>\d{{1,3}}))?[._-](?P<name>[A-Za-z].*)")
# A longer number is more likely a process id or a port.
_NUMBERED = re.compile(rf"(?P<stem>.+?)(?P<joint>[._-]?)(?<!\d)(?P<index>\d{{1,3}}){_EXTENSION}")
# Of vim, Emacs, nano, LibreOffice, macOS and NFS, and the lock files of loggers.
SIDE_FILE = re.compile(
    r"\..+\.s[v-w][a-z]|.+~|#.+#|\.#.+|\.~lock\..+|\._.+|\.nfs[0-9a-f]+|.+\.(lock|lck|pid|swp)|lock"
)
_TAI64N = re.compile(r"@[0-9a-f]{24}\.[su]")


class Member(NamedTuple):
    name: str
    stamp: str = ""  # sorts by age
    number: int | None = None


def rotated_sets(names: Iterable[str], apart: Iterable[str] = ()) -> dict[str, list[Member]]:
    """Each log's files, by the name that its current file has or would have. None of `apart` is a backup."""
    unpacked = {name: PACKED.sub("", name) for name in sorted(names)}
    present = set(unpacked.values())
    sets = defaultdict(list)
    parts = {plain: _parts(plain, present) for plain in present}
    # Nor is a numbered name that has backups of its own, such as worker.1.log beside worker.1.log.1.
    bases = {base for plain, (base, _, _) in parts.items() if base != plain}
    current = {unpacked[name] for name in apart} | {each for each in bases & present if not parts[each][1]}
    for name, plain in unpacked.items():
        base, stamp, index = (plain, "", None) if plain in current else parts[plain]
        sets[base].append(Member(name, stamp, index))
    return dict(sets)


def _parts(name: str, present: set[str]) -> tuple[str, str, int | None]:
    if _TAI64N.fullmatch(name):  # svlogd, s6-log and multilog
        return "current", name, None
    if found := _DATED.fullmatch(name):
        index = found["index"] or found["last_index"]
        return (
            (found["stem"] or "") + (found["extension"] or ""),
            found["stamp"],
            int(index) if index else None,
        )
    if found := _DATE_FIRST.fullmatch(name):  # 20260131-2359-01-app.log, as rotating-file-stream names them
        return found["name"], found["stamp"], int(found["index"]) if found["index"] else None
    if found := _NUMBERED.fullmatch(name):
        stem, joint, extension = found["stem"], found["joint"], found["extension"] or ""
        base = stem + extension
        if joint == ".":
            is_backup = base in present or not stem[-1].isdigit()  # 10.0.0.7.log is not one
        else:  # winston's app1.log is one, but worker1.log beside worker2.log is not
            is_backup = base in present and f"{stem}{joint}1{extension}" in present
        if is_backup:
            return base, "", int(found["index"])
    return name, "", None
