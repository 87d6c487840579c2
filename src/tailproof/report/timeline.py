"""What happened while a failing scenario was played again: file calls by step, and sizes over time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from tailproof.check import Result
from tailproof.profiles import PROFILES
from tailproof.report.crash_state import Comparison, compare
from tailproof.report.lanes import Lanes
from tailproof.report.text import counted, printable
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import (
    Call,
    Died,
    Files,
    Held,
    Hindered,
    Hung,
    Json,
    Killed,
    Measured,
    Placed,
    PowerLost,
    Quiet,
    Record,
    Reply,
    Request,
    Rest,
    Stepped,
    Tampered,
    Waiting,
    thread_name,
)
from tailproof.variants import play

MarkKind = Literal["trim", "rotation", "reset", "fault", "kill", "outside", "power"]

_FILES_PLOTTED = 6
_ACTOR_NAMES: dict[str, Callable[[int], str]] = {"peers": "writer {}".format, "threads": thread_name}


@dataclass
class Entry:
    text: str
    fault: bool
    times: int = 1


class Timeline:
    """Time is counted in ticks: one for each change of a size, each mark and each step."""

    def __init__(self, profile: str, config: Json) -> None:
        self._run, self._plotted = PROFILES[profile].run, PROFILES[profile].plotted
        self.ticks = 0
        self.sizes: dict[str, list[tuple[int, int | None]]] = {}  # by name; None while there is no such file
        self.caps = [(0, self._cap(config))]
        self.marks: list[tuple[int, MarkKind]] = []
        self.step_starts: list[int] = []
        self.entries: defaultdict[int, list[Entry]] = defaultdict(list)  # by step
        self.crash_states: list[Comparison] = []
        self.measurements: list[Measured] = []
        self.lanes: Lanes | None = None  # with several writers or threads
        self.failed_again = False
        self._files: Files = {}
        self._subject = ""  # of the next entry

    def _cap(self, config: Json) -> int:
        return int((self._run.defaults | config).get(self._run.cap_key, 0))

    def see(self, record: Record) -> None:
        if isinstance(record, Stepped) and record.step.hazard in _ACTOR_NAMES:
            self.lanes = self.lanes or Lanes(_ACTOR_NAMES[record.step.hazard])
        if self.lanes:
            self._see_writer(self.lanes, record)
        match record:
            case Held() if self.lanes:
                self._log(f"is paused before {record.call.what}", fault=True)
            case Waiting() if self.lanes:
                self._log("waits", fault=True)
            case Stepped():
                self.step_starts.append(self.ticks)
                self.ticks += 1
            case Request(op="open"):
                self.caps.append((self.ticks, self._cap(record.fields["config"])))
            case Call():
                self._log(_describe(record), fault=record.injected)
                if record.injected:
                    self._mark("fault")
                if record.files or record.kind == "unlink":
                    self._look(record.files)
            case Held():
                self._log(f"{record.call.what} is held", fault=True)
                self._mark("fault")
            case Hindered():
                self._log(f"obstacle: {record.what}", fault=True)
                self._mark("fault")
            case Killed() | Died():
                self._log("the process is killed" if isinstance(record, Killed) else "the process ends", True)
                self._look(record.files)
                self._mark("kill")
            case PowerLost():
                self._log("the power fails", fault=True)
                self.crash_states.append(compare(record, step=len(self.step_starts)))
                self._mark("power")
                self._look(record.files, by_writer=False)
            case Hung():
                self._log(f"{record.op} does not return", fault=True)
            case Measured():
                self.measurements.append(record)
            case Tampered():
                self._log(f"{record.describe()}, from outside", fault=True)
                self._look(record.files, by_writer=False)
                self._mark("outside")
            case Placed():
                self._look(record.files, by_writer=False)
            case Reply() | Quiet() | Rest():
                self._look(record.files)
                if isinstance(record, Reply) and "threw" in record.body:
                    self._log(f"{record.op} throws", fault=True)

    def _see_writer(self, lanes: Lanes, record: Record) -> None:
        """Each call gets a tick, so that the lanes show their order."""
        self.ticks += isinstance(record, Call)
        lanes.see(record, self.ticks)
        actor = getattr(record.call if isinstance(record, Held) else record, "actor", None)
        self._subject = "" if actor is None else f"{lanes.name_of(actor)}: "

    def _log(self, text: str, fault: bool) -> None:
        entries, text = self.entries[len(self.step_starts) - 1], self._subject + printable(text)
        if entries and entries[-1].text == text:
            entries[-1].times += 1
        else:
            entries.append(Entry(text, fault))

    def _mark(self, kind: MarkKind) -> None:
        self.marks.append((self.ticks, kind))
        self.ticks += 1

    def _look(self, files: Files, *, by_writer: bool = True) -> None:
        before, self._files = self._files, {name: file for name, file in files.items() if file.kind == "file"}
        changed = False
        for name in {**before, **self._files}:
            size = self._files[name].size if name in self._files else None
            if name in self.sizes or len(self.sizes) < _FILES_PLOTTED:
                points = self.sizes.setdefault(name, [])
                if not points or points[-1][1] != size:
                    points.append((self.ticks, size))
                    changed = True
        if by_writer and self._made_room(before):
            self._mark(self._plotted.makes_room_by)
        else:
            self.ticks += changed

    def _made_room(self, before: Files) -> bool:
        names = {file.inode: name for name, file in self._files.items()}
        for name, old in before.items():
            new = self._files.get(name)
            if self._plotted.makes_room_by == "trim":
                made = new and (new.inode != old.inode or new.size < old.size)
            else:
                made = names.get(old.inode, name) != name or (new and new.size < old.size / 2)
            if made and fnmatchcase(name, self._plotted.logs):
                return True
        return False


def _describe(call: Call) -> str:
    text = call.what
    if call.kind == "write":
        text += f", {counted(len(call.data), 'byte')}"
    if call.errno:
        return f"{text}: {call.error}"
    return f"{text}: only {call.stored:,} stored" if call.short else text


def timelines(result: Result) -> dict[str, Timeline]:
    """By broken rule. A check keeps no histories, so that its memory stays flat."""
    found: dict[str, Timeline] = {}
    if not result.tally.findings or result.interrupted or result.error:
        return found
    try:
        with result.subject.start() as target:
            for rule, finding in result.tally.findings.items():
                timeline = Timeline(result.profile, finding.scenario.config)
                run = play(target, finding.scenario, patience=result.patience.full, listener=timeline.see)
                timeline.failed_again = rule in run.judge.failures
                found[rule] = timeline
    except NoVerdict:
        pass  # the verdicts stand, and the page says which plots it lacks
    return found
