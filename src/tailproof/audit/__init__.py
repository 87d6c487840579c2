"""Judges files from production, without running anything.

A file does not tell what was handed in, which calls failed or when the writer restarted. So a rule
fails here only if no conforming writer, under any faults, would have left these files. What is
suspicious but possible becomes a note. Damage is what harms a reader of the log, whoever is to blame.
"""

from tailproof.audit import daemon, mirror, rotating, sink
from tailproof.audit.discover import discover
from tailproof.audit.findings import Audit
from tailproof.audit.subject import Subject

__all__ = ["AUDITS", "Audit", "audit", "daemon", "discover", "mirror", "rotating", "sink"]

# For callers of `audit`, which names no class. The command takes its classes from the profiles.
AUDITS = {each.profile: each for each in Audit.__subclasses__()}


def audit(subject: Subject, cap: int | None) -> Audit:
    return AUDITS[subject.profile].of(subject, cap)
