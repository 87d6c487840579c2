"""The steps of the hazard `power`: a kill, after which the files are replaced by a crash state."""

import time
from dataclasses import replace

from tailproof.engine.run import Run
from tailproof.engine.target import Gone
from tailproof.faults.crash import CrashState
from tailproof.profiles.daemon.run import DaemonRun
from tailproof.profiles.mirror.run import MirrorRun
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.profiles.sink.run import SinkRun
from tailproof.spec.history import WHOLE_FILE_BYTES, Call, Files, Killed, Record
from tailproof.spec.rules import power
from tailproof.spec.rules.power.observer import PowerObserver
from tailproof.spec.rules.power.storage import Storage
from tailproof.spec.steps.power import LosePower, WriteBack
from tailproof.spec.steps.step import Step

NANOSECONDS_APART = 2_000_000  # the times of restored files, for loggers that sort them in milliseconds


class PowerRun(Run):
    losses = 0  # of power, so far
    _loss: LosePower | None = None  # armed, or under way
    _due_at = 0  # the count of changes at which it strikes

    @property
    def _storage(self) -> Storage:
        assert isinstance(self.observer, PowerObserver)
        return self.observer.promises.storage

    @property
    def _is_due(self) -> bool:
        return self._loss is not None and self._storage.changes >= self._due_at

    def perform(self, step: Step) -> None:
        match step:
            case WriteBack():
                pass  # it changes only what the observer knows to be safe
            case LosePower():
                self._loss, self._due_at = step, self._storage.changes + step.after
                if self._is_due:
                    self.target.crash()
                    raise Gone(None)
            case _:
                super().perform(step)

    def record(self, record: Record) -> None:
        if isinstance(record, Killed) and self._is_due:
            self._lose_power()
            return
        super().record(record)
        if isinstance(record, Call) and self._is_due:
            self.gate.kill_due = True

    def _lose_power(self) -> None:
        assert self._loss
        lost, self._loss = self._storage.outcome(self._loss), None
        if not all(stored.live.whole for stored in self._storage.inodes.values()):
            self.observer.gave_up = (
                f"a file above {WHOLE_FILE_BYTES:,} bytes cannot be put through a loss of power"
            )
            return
        state = self._restorable(lost.files)
        self.target.put_back(state)
        self.losses += 1
        self.gate.fired += 1
        self.record(replace(lost, files=state.files))

    def _restorable(self, files: Files) -> CrashState:
        """A history does not say where a symlink leads, so only those that still exist come back."""
        disk, inodes = self.disk, self._storage.inodes
        symlinks = {
            name: disk.os.readlink(disk.path(live_name))
            for name, file in files.items()
            if file.kind == "symlink" and (live_name := disk.name_of(file.inode))
        }
        files = {
            name: file for name, file in files.items() if file.kind in ("file", "dir") or name in symlinks
        }
        newest_first = sorted(files, key=lambda name: -inodes[files[name].inode].changed_at)
        now = time.time_ns()
        modified = {name: now - age * NANOSECONDS_APART for age, name in enumerate(newest_first, 5)}
        return CrashState(files, disk.os.path.isdir(disk.dir), modified, symlinks)


class SinkPowerRun(PowerRun, SinkRun):
    rules = power.SINK_RULES


class MirrorPowerRun(PowerRun, MirrorRun):
    rules = power.MIRROR_RULES


class DaemonPowerRun(PowerRun, DaemonRun):
    rules = power.DAEMON_RULES


class RotatingPowerRun(PowerRun, RotatingRun):
    rules = power.ROTATING_RULES
