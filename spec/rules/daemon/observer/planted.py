"""Recognises a link or a FIFO at the file's path, and looks at what became of it."""

from tailproof.spec.history import Files, Json
from tailproof.spec.rules.daemon.moments.file import Planted, RestedBesidePlanted
from tailproof.spec.rules.daemon.terms import NOWHERE, TRACE, VICTIM
from tailproof.spec.rules.observer import Observer


def is_planted(files: Files) -> bool:
    if not (file := files.get(TRACE)):
        return False
    linked = any(other.inode == file.inode for name, other in files.items() if name != TRACE)
    return file.kind != "file" or linked


def look_at_rest(observer: Observer, planted: Planted, files: Files, stats: Json, spans: int) -> None:
    changed = [name for name in (VICTIM, NOWHERE) if planted.files.get(name) != files.get(name)]
    refused = spans if planted.meets_every_span else 0
    errors = stats.get("writeErrors", refused)
    observer.tell(RestedBesidePlanted(planted, changed, refused, errors))
    if changed or (refused and errors != refused):
        observer.gave_up = f"spans may have gone through the {planted.kind}"
