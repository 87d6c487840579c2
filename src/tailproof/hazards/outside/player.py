"""Plays the outsider: logrotate, or someone with a shell, who takes turns with the logger.

The outsider works on one change at a time. Its turn comes between two steps or, by way of the gate, *midway*:
while the logger is stopped just before a file call. No request can be sent then, so a signal that falls due
midway waits for the next step, and so does the rest of its change.
"""

from datetime import UTC, datetime, timedelta
from functools import partial

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.hazards.outside import changes
from tailproof.hazards.outside.changes import Change, Signal
from tailproof.hazards.outside.logrotate import LogrotateRun
from tailproof.hazards.outside.rules.observer import OutsideObserver
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Descriptors, Request, Tampered
from tailproof.spec.steps import outside as steps
from tailproof.spec.steps.step import Step

BETWEEN_DATES = timedelta(days=32)  # of two runs of logrotate, so that even a monthly name is new


class OutsidePlayer(Player[Run, OutsideObserver]):
    def __init__(self, run: Run, observer: OutsideObserver) -> None:
        super().__init__(run, observer)
        self.turns_missed = 0  # steps whose call has not come, or that found nothing to do
        self._change: Change = iter(())  # what is left of the latest one
        self._pause_before: steps.Phase | None = None
        self._signal_due = self._notice_due = False

    def perform(self, step: Step) -> bool:
        if self._signal_due or self._notice_due:
            self._catch_up()
        if isinstance(step, steps.Reopen):
            self._count_descriptors()
            self._reopen()
        elif isinstance(step, steps.OutsiderTurn):
            self.turns_missed += 1
            if step.before:
                turn = partial(self._take_turn, step, self._name_for(step), midway=True)
                self.run.gate.before_call(step.before, step.nth, turn)
            elif self._let_logger_finish():
                self._count_descriptors()
                self._take_turn(step, self._name_for(step), midway=False)
        return isinstance(step, steps.Reopen | steps.OutsiderTurn)

    def _let_logger_finish(self) -> bool:
        """False if it never went quiet."""
        self.run.gate.release()
        self.run.drain()
        return self.run.settle()

    def _catch_up(self) -> None:
        """Do what had to wait, because the outsider's turn came in the middle of the last step."""
        self._let_logger_finish()
        if self._signal_due:
            self._signal_due = False
            self._reopen()
            self._work(midway=False)
        self._give_time_to_notice()

    # Changes.

    def _name_for(self, step: steps.OutsiderTurn) -> str | None:
        """It is chosen as the step is played: in the middle of the logger's rotation, no file is active."""
        # Of several writers, one may still hold a file that another has rotated, so descriptors tell nothing.
        open_names = [] if self.run.turns else self.run.simulation.descriptors()
        if isinstance(step, steps.RemoveBackup):
            backups = self.observer.backups(open_names)
            index = {"oldest": 0, "middle": len(backups) // 2, "newest": -1}[step.which]
            return backups[index].name if backups else None
        active = self.observer.active(open_names)
        return active.name if active else None

    def _take_turn(self, step: steps.OutsiderTurn, name: str | None, *, midway: bool) -> None:
        self.run.simulation.driver.confirm_history()  # now, or our own change would cover an unseen one
        if isinstance(step, steps.Tamper):
            self._pause_before = None
            self._work(midway=midway)
            if self._signal_due:  # the earlier change cannot wait for its signal any longer
                self._work(midway=midway)
            self._change = self._begin(step, name or self._name_for(step))
        self._pause_before = step.pause_before
        if self._work(midway=midway):
            self.turns_missed -= 1
            self.strikes += isinstance(step, steps.Tamper)
        if not midway:
            self._give_time_to_notice()

    def _begin(self, step: steps.Tamper, name: str | None) -> Change:
        disk = self.run.disk
        if isinstance(step, steps.RemoveDir):
            return changes.remove_dir(disk)
        if name is None or name not in disk.files:
            return iter(())
        match step:
            case steps.Logrotate():
                date = datetime.fromtimestamp(self.run.simulation.now(), UTC) + self.strikes * BETWEEN_DATES
                change = LogrotateRun(disk, name, steps.Stanza(**step.stanza), date).change()
                return (event for event in change if not (step.late and isinstance(event, Signal)))
            case steps.MoveLog():  # out of `dir`, where the logger cannot take it for a backup of its own
                return changes.move(disk, name, f"../moved-{self.strikes + 1}", create=step.create)
            case steps.TruncateLog():
                return changes.truncate(disk, name)
            case _:
                return changes.remove(disk, name, is_backup=isinstance(step, steps.RemoveBackup))

    def _work(self, *, midway: bool) -> bool:
        """Go on with the change until it is done or has to wait. False if nothing was left of it."""
        worked = False
        while event := self._next_event():
            worked = True
            if isinstance(event, Tampered):
                event.midway = midway
                self._notice_due |= event.concerns_the_logger
                self.run.gate.record(event)
            elif isinstance(event, Signal):
                if midway and self._takes_signals:
                    self._signal_due = True
                    break
                self._reopen()
            elif event == self._pause_before and not self._would_block():
                break
        return worked

    def _next_event(self) -> Tampered | steps.Phase | Signal | None:
        try:
            return next(self._change, None)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError, FileExistsError):
            return None  # the logger has taken a name or freed it, and the real program would give up too

    def _would_block(self) -> bool:
        """A logger that declares `block` may wait for its directory, so that is made again at once."""
        return self.observer.lacks_directory and "block" in self.observer.log.declared.on_fault.values()

    def on_request(self, request: Request) -> None:
        if request.op == "open" and self.observer.lacks_directory:  # an instance is promised its directory
            self._pause_before = None
            self._work(midway=False)

    # The logger's side.

    @property
    def _timer_seconds(self) -> float:
        return self.observer.log.declared.timer_seconds(self.run.simulation.setting.has_clock)

    @property
    def _takes_signals(self) -> bool:
        return "reopen" in self.run.simulation.hello.features

    def _reopen(self) -> None:
        simulation = self.run.simulation
        if not simulation.open_writers() or not self._takes_signals:
            return
        self.run.request_of_all("reopen")
        if simulation.last_reply.op == "reopen" and "refused" in simulation.last_reply.body:
            raise NoVerdict('the adapter lists the feature "reopen", but refuses that request')
        self._notice_due = True
        self.run.settle()
        if not self._signal_due:
            self._give_time_to_notice()

    def _give_time_to_notice(self) -> None:
        was_due, self._notice_due = self._notice_due, False
        if was_due and not self.observer.awaits_reopen:
            self.run.pause(self._timer_seconds, self._each_writer_has_a_log_open)

    def _each_writer_has_a_log_open(self) -> bool:
        simulation, logs = self.run.simulation, {each.name for each in self.observer.log.logs.values()}
        return all(
            logs.intersection(simulation.driver.descriptors(writer.number))
            for writer in simulation.open_writers()
        )

    def _count_descriptors(self) -> None:
        """Record them before the next change or signal, when the logger has had time to close old ones."""
        run, pile = self.run, self.observer.descriptors
        if run.turns or run.instance != "open" or run.simulation.pending:
            return
        descriptors = partial(run.simulation.driver.descriptors, 0)
        if pile.has_risen:  # only now, as the wait would be wasted on most loggers
            run.pause(self._timer_seconds, lambda: len(descriptors()) <= pile.most)
        run.record(Descriptors(descriptors()))
