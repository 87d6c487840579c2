"""The steps of the hazard `outside`: what logrotate, or someone with a shell, does to a logger's files."""

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.hazards.outside.rules.observer import OutsideObserver
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Tampered, Tampering
from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.steps.outside import MoveLog, RemoveBackup, RemoveLog, Reopen, Tamper, TruncateLog
from tailproof.spec.steps.step import Step


class OutsidePlayer(Player[Run, OutsideObserver]):
    def perform(self, step: Step) -> bool:
        if isinstance(step, Tamper):
            self._tamper(step)
        elif isinstance(step, Reopen):
            self._reopen()
        return isinstance(step, Tamper | Reopen)

    def _tamper(self, step: Tamper) -> None:
        run = self.run
        run.gate.release()
        run.drain()
        if not run.settle():
            return  # it is not between requests
        run.simulation.driver.confirm_history()  # now, or our own change would cover an unseen one
        if not (file := self._file_for(step)):
            return
        try:
            how = self._change(step, file)
        except FileNotFoundError:  # the portable injector does not stop a timer of the logger meanwhile
            return
        self.strikes += 1
        run.record(Tampered(file.name, run.disk.files, how))
        self._give_time_to_notice()

    def _file_for(self, step: Tamper) -> Contents | None:
        # Of several writers, one may still hold a file that another has rotated, so descriptors tell nothing.
        open_names = [] if self.run.turns else self.run.simulation.descriptors()
        if not isinstance(step, RemoveBackup):
            return self.observer.active(open_names)
        backups = self.observer.backups(open_names)
        index = {"oldest": 0, "middle": len(backups) // 2, "newest": -1}[step.which]
        return backups[index] if backups else None

    def _change(self, step: Tamper, file: Contents) -> Tampering:
        assert file.file
        disk = self.run.disk
        match step:
            case TruncateLog():
                disk.truncate(file.name)
                return "truncated"
            case MoveLog():
                # Out of `dir`, so that no declared glob can match it.
                disk.move(file.name, f"../moved-{self.strikes + 1}")
                if step.create:
                    disk.put(file.name, b"", file.file.mode)
                return "replaced" if step.create else "moved"
            case _:
                disk.remove(file.name)
                return "removed" if isinstance(step, RemoveLog) else "pruned"

    def _reopen(self) -> None:
        simulation = self.run.simulation
        if not simulation.open_writers() or "reopen" not in simulation.hello.features:
            return
        self.run.request_of_all("reopen")
        if simulation.last_reply.op == "reopen" and "refused" in simulation.last_reply.body:
            raise NoVerdict('the adapter lists the feature "reopen", but refuses that request')
        self._give_time_to_notice()

    def _give_time_to_notice(self) -> None:
        if not self.observer.awaits_reopen:
            seconds = self.observer.log.declared.timer_seconds(self.run.simulation.setting.has_clock)
            self.run.pause(seconds, self._each_writer_has_a_log_open)

    def _each_writer_has_a_log_open(self) -> bool:
        simulation, logs = self.run.simulation, {each.name for each in self.observer.log.logs.values()}
        return all(
            logs.intersection(simulation.driver.descriptors(writer.number))
            for writer in simulation.open_writers()
        )
