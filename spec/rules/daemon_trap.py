"""Judges what a daemon does when a link or a FIFO has been put at its file's path."""

from dataclasses import dataclass

from tailproof.spec.history import Files, Json
from tailproof.spec.rules.daemon_terms import NOWHERE, TRACE, VICTIM
from tailproof.spec.rules.old_judge import Judge


def is_trapped(files: Files) -> bool:
    if not (file := files.get(TRACE)):
        return False
    linked = any(other.inode == file.inode for name, other in files.items() if name != TRACE)
    return file.kind != "file" or linked


@dataclass
class Trap:
    judge: Judge
    before: Files  # the directory when the trap was set
    counted: bool  # every span must be a write error

    @property
    def special(self) -> bool:
        """A FIFO or a hard link. Whatever goes wrong with those is charged to their own rule."""
        return self.before[TRACE].kind != "symlink"

    @property
    def rule(self) -> str:
        return "daemon.special-files" if self.special else "daemon.private"

    def judge_rest(self, files: Files, stats: Json, spans: int) -> None:
        for name in (VICTIM, NOWHERE):
            if self.before.get(name) != files.get(name):
                self.fail(f"{name}, where the link leads, {'changed' if name in self.before else 'made'}")
        if spans and self.counted:
            errors = stats.get("writeErrors", spans)
            expected, seen = f"writeErrors {spans}", f"writeErrors {errors}"
            self.judge.lost |= not self.judge.check(self.rule, errors == spans, expected, seen)

    def fail(self, seen: str, *, timing: bool = False) -> None:
        kind = self.before[TRACE].kind.replace("file", "hard link")
        self.judge.fail(self.rule, f"a {kind} at {TRACE} to be a write error, no more", seen, timing=timing)
        self.judge.lost = True
