"""Judges files from production, without running anything.

A file does not tell what was handed in, which calls failed or when the writer restarted. So a rule
fails here only if no conforming writer, under any faults, would have left these files. What is
suspicious but possible becomes a note.
"""

from tailproof.audit.daemon import DaemonAudit
from tailproof.audit.discover import Subject, discover
from tailproof.audit.findings import Audit
from tailproof.audit.mirror import MirrorAudit
from tailproof.audit.sink import SinkAudit

__all__ = ["AUDITS", "Audit", "audit", "discover"]

AUDITS: dict[str, type[Audit]] = {"sink": SinkAudit, "mirror": MirrorAudit, "daemon": DaemonAudit}


def audit(subject: Subject, cap: int | None) -> Audit:
    result = AUDITS[subject.profile](subject.paths, cap)
    result.run()
    return result
