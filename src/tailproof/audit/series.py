"""Groups the files of some folders into series. A series is the files of one rotated log.

Names say most of it (`names.py`). Two things they cannot say: that backups lie in another folder, as with
logrotate's `olddir`, and that numbered files are written side by side, as by several workers.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

from tailproof.audit.detect import Glance
from tailproof.audit.names import PACKED, SIDE_FILE, Member, rotated_sets
from tailproof.audit.times import last_time_in

Series = dict[Path, Member]


class Folder:
    def __init__(self, path: Path, glance: Callable[[Path], Glance]) -> None:
        with os.scandir(path) as entries:
            self.entries = sorted(entries, key=lambda entry: entry.name)
        self.path = path
        names = [entry.name for entry in self.entries if os.path.isfile(entry)]
        names = [name for name in names if not SIDE_FILE.fullmatch(name)]
        apart = [
            member.name
            for base, members in rotated_sets(names).items()
            if _run_side_by_side(base, self._with_paths(members), glance)
            for member in members
        ]
        sets = rotated_sets(names, apart)
        self.series = {base: self._with_paths(members) for base, members in sets.items()}
        self.base_of = {member.name: base for base, members in sets.items() for member in members}
        self.moved: dict[str, Folder] = {}  # for each series that has joined one of another folder
        self.numbered = defaultdict(list)  # NAME.7.jsonl, by NAME.jsonl
        for name in map(Path, self.base_of):
            stem, _, number = name.stem.rpartition(".")
            if number.isdigit():
                self.numbered[stem + name.suffix].append(path / name)

    def _with_paths(self, members: list[Member]) -> Series:
        return {self.path / member.name: member for member in members}

    def subfolders(self) -> list[Path]:
        return [self.path / entry.name for entry in self.entries if entry.is_dir(follow_symlinks=False)]


def _run_side_by_side(base: str, series: Series, glance: Callable[[Path], Glance]) -> bool:
    """Whether files such as `worker.1.log` and `worker.2.log` cover the same time, as no generations do."""
    plain_names = [PACKED.sub("", member.name) for member in series.values()]
    if len(series) < 2 or any(name == base or name.startswith(f"{base}.") for name in plain_names):
        return False
    if any(member.stamp or glance(path).unreadable for path, member in series.items()):
        return False
    seen = [(glance(path), path) for path in series]
    if all(each.first_time is None for each, _ in seen):
        return all(each.start for each, _ in seen) and len({each.start for each, _ in seen}) == 1
    spans = sorted(
        (each.first_time, last_time_in(path) or each.first_time) for each, path in seen if each.first_time
    )
    overlapping = sum(
        min(end, later_end) - later > min(end - start, later_end - later) / 2 > 0
        for (start, end), (later, later_end) in pairwise(spans)
    )
    return 2 * overlapping >= len(spans)


def join_backups_kept_elsewhere(folders: Iterable[Folder]) -> None:
    """Backups without a current file join that of the nearest folder above, or else the only one there is."""
    homes: dict[str, list[Folder]] = defaultdict(list)
    orphans = []
    for folder in folders:
        for base in folder.series:
            if base in folder.base_of:
                homes[base].append(folder)
            else:
                orphans.append((folder, base))
    for folder, base in orphans:
        above = [home for home in homes[base] if home.path in folder.path.parents]
        candidates = [max(above, key=lambda home: len(home.path.parts))] if above else homes[base]
        if len(candidates) == 1:
            series = candidates[0].series[base]
            if {member.name for member in series.values()}.isdisjoint(
                each.name for each in folder.series[base]
            ):
                series |= folder.series.pop(base)
                folder.moved[base] = candidates[0]
