"""The steps of the hazard `outside`: what logrotate, or someone with a shell, does to a logger's files."""

from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Tampered, Tampering
from tailproof.spec.rules.outside import RULES
from tailproof.spec.rules.outside.observer import OutsideObserver
from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.steps.outside import MoveLog, RemoveBackup, RemoveLog, Reopen, Tamper, TruncateLog
from tailproof.spec.steps.step import Step


class OutsideRun(RotatingRun):
    rules = RULES
    observer: OutsideObserver

    changes_made = 0

    def perform(self, step: Step) -> None:
        match step:
            case Tamper():
                self._tamper(step)
            case Reopen():
                self._reopen()
            case _:
                super().perform(step)

    def _tamper(self, step: Tamper) -> None:
        self.gate.release()
        self.drain()
        if not self.settle():
            return  # it is not between requests
        self.target.confirm_history()  # now, or our own change would cover an unseen one
        if not (victim := self._victim(step)):
            return
        try:
            how = self._change(step, victim)
        except FileNotFoundError:  # the portable injector does not stop a timer of the logger meanwhile
            return
        self.changes_made += 1
        self.gate.fired += 1
        self.record(Tampered(victim.name, self.disk.files, how))
        self._let_it_notice()

    def _victim(self, step: Tamper) -> Contents | None:
        open_names = self.target.descriptors()
        if not isinstance(step, RemoveBackup):
            return self.observer.active(open_names)
        backups = self.observer.backups(open_names)
        index = {"oldest": 0, "middle": len(backups) // 2, "newest": -1}[step.which]
        return backups[index] if backups else None

    def _change(self, step: Tamper, victim: Contents) -> Tampering:
        assert victim.file
        match step:
            case TruncateLog():
                self.disk.truncate(victim.name)
                return "truncated"
            case MoveLog():
                # Out of `dir`, so that no declared glob can match it.
                self.disk.move(victim.name, f"../moved-{self.changes_made + 1}")
                if step.create:
                    self.disk.put(victim.name, b"", victim.file.mode)
                return "replaced" if step.create else "moved"
            case _:
                self.disk.remove(victim.name)
                return "removed" if isinstance(step, RemoveLog) else "pruned"

    def _reopen(self) -> None:
        if self.instance != "open" or "reopen" not in self.target.hello.features:
            return
        reply = self.request("reopen")
        if reply and "refused" in reply.body:
            raise NoVerdict('the adapter lists the feature "reopen", but refuses that request')
        self._let_it_notice()

    def _let_it_notice(self) -> None:
        if self.instance == "open" and not self.observer.awaits_reopen:
            self.target.pause(self._declared.settle_seconds, self._has_a_log_open)

    def _has_a_log_open(self) -> bool:
        return any(each.name in self.target.descriptors() for each in self.observer.log.logs.values())
