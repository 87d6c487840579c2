"""Names for files that are like a logger's own, and belong to somebody else."""

import re
from collections.abc import Collection

from tailproof.spec.rules.rotating.declared import is_log

TEXT = b"This file belongs to another program.\n"

# None ends in .tmp, .bak, .old, .lock or the like, which a logger may well use for itself.
_PATTERNS = (
    "{stem}{suffix}.notes",
    "{stem}{suffix}-notes",
    "{stem}{suffix}.1.notes",
    "{stem}.notes",
    "{stem}-audit{suffix}",
    "{stem}-audit{suffix}.1",
    "{stem}.audit{suffix}",
    "{stem}2{suffix}",
    "other-{stem}{suffix}",
)


def names_beside(logs: Collection[str], globs: tuple[str, ...]) -> list[str]:
    """After the shortest name of a log file or, while there is none, after the first glob."""
    from_glob = re.sub(r"\[.*?\]|[*?]", "", globs[0].rpartition("/")[2]).strip(".") or "log"
    folder, slash, name = min(sorted(logs), key=len, default=from_glob).rpartition("/")
    stem, dot, suffix = name[:200].partition(".")
    names = {folder + slash + pattern.format(stem=stem, suffix=dot + suffix) for pattern in _PATTERNS}
    return sorted(name for name in names if not is_log(name, globs))
