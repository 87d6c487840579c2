"""Scenario files: those that a check saves for its failures, and the folders that it replays.

Several targets may share one output folder. The first to save a file under a rule's plain name owns
that name, as a note in `.owners` says. Any other target adds its own short digest to the name.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tailproof.check import Result, Subject
from tailproof.report.files import SCENARIO, write_output
from tailproof.spec.book import HAZARDS, PROFILES, rules_of
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario, load

_OWNERS = ".owners"


def scenarios_in(paths: Sequence[Path]) -> Iterator[tuple[str, Scenario]]:
    """Each file, and each `*.json` in or below each folder, with its name."""
    for path in paths:
        for file in _files_below(path) if os.path.isdir(path) else [path]:
            yield str(file), load(file)


def _files_below(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise NoVerdict(f"cannot read {error.filename}: {error.strerror}")

    paths = (Path(parent, name) for parent, _, names in os.walk(folder, onerror=refuse) for name in names)
    # Editors and archivers leave hidden files beside the real ones.
    return sorted(path for path in paths if path.suffix == ".json" and not path.name.startswith("."))


class OutFolder:
    """The output folder, as one target sees it."""

    def __init__(self, folder: Path, subject: Subject) -> None:
        self._folder = folder
        # A scenario has its logrotate stanza in it, so it says nothing about the same program with another.
        words = [*subject.command, *map(repr, subject.stanzas.values())]
        self._digest = hashlib.sha256(os.fsencode("\0".join(words))).hexdigest()[:8]

    def saved_earlier(self) -> list[Path]:
        paths = (
            self._path(_stem(profile, rule.id)) for profile in PROFILES for rule in rules_of(profile, HAZARDS)
        )
        return [path for path in paths if os.path.isfile(path)]

    def save(self, result: Result) -> None:
        for rule, finding in result.tally.findings.items():
            stem = _stem(result.profile, rule)
            self._claim(stem)
            path = self._path(stem)
            write_output(path, SCENARIO, finding.scenario.dumps())
            finding.path = str(path)

    def _claim(self, stem: str) -> None:
        """Only one process can create the note. If the folder is unwritable, saving will say so."""
        with suppress(OSError):
            (self._folder / _OWNERS).mkdir(parents=True, exist_ok=True)
            with (self._folder / _OWNERS / stem).open("xb") as note:
                note.write(self._digest.encode())

    def _path(self, stem: str) -> Path:
        try:
            is_ours = (self._folder / _OWNERS / stem).read_bytes() == self._digest.encode()
        except OSError:
            is_ours = True
        return self._folder / (f"{stem}.json" if is_ours else f"{stem}.{self._digest}.json")


def _stem(profile: str, rule: str) -> str:
    return rule if rule.startswith(profile) else f"{profile}-{rule}"
