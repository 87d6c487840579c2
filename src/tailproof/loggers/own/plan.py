"""Decides how a config is checked, from what its library has made of it.

A *log* is the files of one output, or of several that share a file. Each log gets a check of its own, in
which all outputs of the config are at work, side by side as the config places them. Only that log is faulted
and judged. Its limits are set to the scenario's, and those of the other outputs in the same proportion.
"""

import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from tailproof.hosts.host import Json
from tailproof.loggers.own.output import Files, Limit, Output
from tailproof.spec.errors import NoVerdict

ELSEWHERE = "elsewhere"  # the subfolder for paths that lie outside the folder of the judged log


class Route(NamedTuple):
    """A way to log a record."""

    logger: str
    level: str


@dataclass
class Survey:
    """What the library made of a config when its outputs were stand-ins that write nothing."""

    outputs: list[Output]
    reached: Mapping[Route, Sequence[str]]  # the outputs that got a record; the most ordinary route first
    left_out: list[str]  # handlers that are never made, such as those for the console or the network
    notes: list[str]


class Plan:
    """The check of one log: the one with the output `wanted`, or else the one that gets the most records."""

    def __init__(self, survey: Survey, wanted: str | None) -> None:
        self._survey = survey
        got_a_record = dict.fromkeys(name for names in survey.reached.values() for name in names)
        by_name = {output.name: output for output in survey.outputs}
        self._unreached = [name for name in by_name if name not in got_a_record]
        if not got_a_record:
            raise NoVerdict("\n  ".join(["no record reaches a log file", *self._notes_on_the_config()]))
        self._logs = _logs_of([by_name[name] for name in got_a_record])
        chosen = [log for log in self._logs if wanted is None or wanted in _names(log)]
        if not chosen:
            names = ", ".join(got_a_record)
            raise NoVerdict(f"no record reaches a file through {wanted!r}. These get records: {names}")
        self.log = chosen[0]
        self._others = [output for output in survey.outputs if output.name not in _names(self.log)]
        self._base = self._base_folder()
        # Each record takes the next of `routes` to the judged log, and all of `side_routes` to the others.
        self.routes = list(dict.fromkeys(self._route_to(output, self.log) for output in self.log))
        self.side_routes = self._side_routes()

    # Where the files go.

    def _base_folder(self) -> str:
        """The user's folder that the scratch directory stands for."""
        base = os.path.commonpath([files.folder for output in self.log for files in output.files])
        pruned = [folder for output in self._survey.outputs for folder in output.pruned_folders]
        return min([base, *(folder for folder in pruned if _is_within(base, folder))], key=len)

    def place_of(self, folder: str) -> str:
        """Where one of the user's folders lies, relative to the scratch directory."""
        return os.path.relpath(folder, self._base) if _is_within(folder, self._base) else ELSEWHERE + folder

    def _globs(self, files: Iterable[Files]) -> list[str]:
        paths = (os.path.join(glob.escape(self.place_of(each.folder)), each.glob) for each in files)
        return list(dict.fromkeys(map(os.path.normpath, paths)))

    # How large they get.

    def _written(self, limit: Limit) -> int | None:
        """The value in the config that the scenario's stands for."""
        return max((output.limits[limit] for output in self.log if limit in output.limits), default=None)

    def share(self, limit: Limit, value: int) -> Fraction | None:
        """What a value in the config becomes, as a share of the scenario's limit. None if it stays."""
        written = self._written(limit)
        return Fraction(value, written) if written and value > 0 else None

    @property
    def least_keep(self) -> int:
        """With a `keep` of 1, a limit on the backups would become zero, which means something else."""
        return 2 if self._written("backups") or self._written("total") else 1

    # How records get there.

    def _hits(self, route: Route, log: list[Output]) -> int:
        return sum(name in _names(log) for name in self._survey.reached[route])

    def _route_to(self, output: Output, log: list[Output]) -> Route:
        """A route that stores a record twice is a fault of the config, so it is not passed over."""
        routes = [route for route, names in self._survey.reached.items() if output.name in names]
        return max(routes, key=lambda route: self._hits(route, log))

    def _side_routes(self) -> list[Route]:
        served = {name for route in self.routes for name in self._survey.reached[route]}
        routes = []
        for route, names in self._survey.reached.items():
            if not self._hits(route, self.log) and not served.issuperset(names):
                routes.append(route)
                served.update(names)
        return routes

    # What the adapter says about itself.

    def hello(self, source: str, noun: str) -> Json:
        """`noun` is the library's word for an output. The key `config` is for the trial before a check."""
        libraries = ", ".join(dict.fromkeys(output.library for output in self.log))
        outputs = f"{noun}{'s' * (len(self.log) > 1)} {' and '.join(_names(self.log))}"
        notes = [*self._notes_on_the_log(), *self._notes_on_the_config() * (self.log is self._logs[0])]
        return {
            "name": f"{os.path.basename(source)}, {outputs} ({libraries})",
            "features": self.log[0].features if len(self.log) == 1 else [],
            "declares": self._declarations(),
            "notice": " ".join(notes),
            "config": {
                "logs": [log[0].name for log in self._logs],
                "unscalable": next(filter(None, (output.unscalable for output in self.log)), None),
            },
        }

    def _declarations(self) -> Json:
        """Of outputs that share a file, the one with the most limits speaks for all."""
        speaker = max(self.log, key=lambda output: len(output.limits))
        theirs = [files for output in self._others for files in output.files]
        ours = [files for output in self.log for files in output.files]
        likely = [files for output in self.log for files in output.likely_files]
        ours += [files for files in likely if not any(map(files.overlaps, theirs))]
        theirs += [files for output in self._others for files in output.likely_files]
        neighbours = {"neighbours": self._globs(theirs)} if theirs else {}
        return {**speaker.declares, "files": self._globs(ours), **neighbours}

    def _notes_on_the_log(self) -> list[str]:
        notes = [note for output in self.log for note in output.notes]
        if len(self.log) > 1:
            notes.append(f"{' and '.join(_names(self.log))} write to the same files.")
        for route in self.routes:
            if (hits := self._hits(route, self.log)) > 1:
                notes.append(f"A record of the logger {route.logger or 'root'} gets there {hits} times.")
        return notes

    def _notes_on_the_config(self) -> list[str]:
        notes = list(self._survey.notes)
        if self._unreached:
            notes.append(f"Not checked, as no logger's record reaches it: {', '.join(self._unreached)}.")
        if left_out := self._survey.left_out:
            notes.append(f"Left out, as it names no log file: {', '.join(left_out)}.")
        return notes


def _logs_of(outputs: list[Output]) -> list[list[Output]]:
    logs: list[list[Output]] = []
    for output in outputs:
        sharing = [log for log in logs if any(map(output.shares_files_with, log))]
        if not sharing:
            logs.append([output])
            continue
        for log in sharing[1:]:
            logs.remove(log)
            sharing[0] += log
        sharing[0].append(output)
    return logs


def _names(log: list[Output]) -> list[str]:
    return [output.name for output in log]


def _is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder
