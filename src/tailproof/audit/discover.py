"""Turns the paths on a command line into things to audit, each with its profile."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tailproof.audit.mirror import marker_kind, pair_of
from tailproof.audit.reader import read_lines
from tailproof.audit.sink import SinkAudit
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

SUFFIXES = (".ndjson", ".jsonl")
_SNIFFED_LINES = 200


@dataclass(frozen=True)
class Subject:
    profile: str
    paths: tuple[Path, ...]  # a mirror's old file comes first


def discover(paths: Iterable[Path], profile: str | None) -> tuple[list[Subject], list[Path]]:
    """What to audit, and the files found in directories that are of no profile or of another."""
    subjects: dict[Path, Subject] = {}
    skipped = []

    def add(path: Path, profile: str) -> None:
        group = tuple(p for p in pair_of(path) if p.is_file()) if profile == "mirror" else (path,)
        subjects.setdefault(group[-1].resolve(), Subject(profile, group))

    for path in paths:
        if path.is_dir():
            for file in _walk(path):
                detected = detect(file) or profile
                if detected is None or profile not in (None, detected):
                    skipped.append(file)
                else:
                    add(file, detected)
        elif not path.is_file():
            raise NoVerdict(f"{path} is not a regular file")
        elif chosen := profile or detect(path):
            add(path, chosen)
        else:
            raise NoVerdict(
                f"cannot tell the profile of {path}. It must be uncompressed UTF-8, one JSON object a line;"
                " if it is, name the profile with --profile"
            )
    return list(subjects.values()), skipped


def detect(path: Path) -> str | None:
    # A mirror's events may look like anything, so its names and markers come first.
    if pair_of(path)[1].name == "events.jsonl":
        return "mirror"
    votes: Counter[str | None] = Counter()
    for line in islice(read_lines(path), _SNIFFED_LINES):
        if line.value is not None:
            if marker_kind(line.value):
                return "mirror"
            votes[_profile_by_shape(line.value)] += 1
    if votes and (commonest := votes.most_common(1)[0][0]):
        return commonest
    return _profile_by_name(path)


def _profile_by_shape(value: Json) -> str | None:
    if SinkAudit.recognises(value):
        return "sink"
    if "traceId" in value and "spanId" in value and "startedAt" in value:
        return "daemon"
    return "mirror" if "kind" in value else None


def _profile_by_name(path: Path) -> str | None:
    if path.name == "trace.jsonl":
        return "daemon"
    if pair_of(path)[1].name.endswith("events.jsonl"):
        return "mirror"
    return "sink" if path.suffix == ".ndjson" and path.stat().st_size == 0 else None


def _walk(directory: Path) -> Iterator[Path]:
    def stop(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(directory, onerror=stop):
        folders.sort()
        for name in sorted(names):
            path = Path(parent, name)
            if path.suffix.lower() in SUFFIXES and path.is_file():
                yield path
