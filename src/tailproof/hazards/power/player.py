"""The steps of the hazard `power`: a kill, after which the files are replaced by a crash state."""

from dataclasses import replace
from typing import Any

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.faults.crash import CrashState
from tailproof.hazards.power.rules.observer import PowerObserver
from tailproof.hazards.power.rules.storage import Storage
from tailproof.spec.history import WHOLE_FILE_BYTES, Call, Files
from tailproof.spec.steps.power import LosePower, WriteBack
from tailproof.spec.steps.step import Step


class PowerPlayer(Player[Run, PowerObserver[Any]]):
    _loss: LosePower | None = None  # the loss that a step has asked for, until it happens
    _due_at = 0  # the number of changes to the files at which the power fails

    @property
    def _storage(self) -> Storage:
        return self.observer.promises.storage

    @property
    def _is_due(self) -> bool:
        return self._loss is not None and self._storage.changes >= self._due_at

    def perform(self, step: Step) -> bool:
        """`write-back` changes only what the observer knows to be safe, so there is nothing to do for it."""
        if isinstance(step, LosePower):
            self._loss, self._due_at = step, self._storage.changes + step.after
            if self._is_due:
                raise self.run.simulation.crash()
        return isinstance(step, LosePower | WriteBack)

    def on_call(self, call: Call) -> None:
        self.run.gate.kill_due |= self._is_due

    def takes_over_crash(self) -> bool:
        if not self._is_due:
            return False
        self._lose_power()
        return True

    def _lose_power(self) -> None:
        assert self._loss
        lost, self._loss = self._storage.outcome(self._loss), None
        if not all(stored.live.whole for stored in self._storage.inodes.values()):
            self.run.observer.gave_up = (
                f"a file above {WHOLE_FILE_BYTES:,} bytes cannot be put through a loss of power"
            )
            return
        state = self._restorable(lost.files)
        self.run.simulation.driver.restore(state)
        self.strikes += 1
        self.run.record(replace(lost, files=state.files))

    def _restorable(self, files: Files) -> CrashState:
        """A history does not say where a symlink leads, so only those that still exist come back."""
        disk = self.run.disk
        symlinks = {
            name: disk.os.readlink(disk.path(live_name))
            for name, file in files.items()
            if file.kind == "symlink" and (live_name := disk.name_of(file.inode))
        }
        files = {
            name: file for name, file in files.items() if file.kind in ("file", "dir") or name in symlinks
        }
        modified = {name: disk.times[file.inode].modified for name, file in files.items()}
        return CrashState(files, disk.os.path.isdir(disk.dir), modified, symlinks)
