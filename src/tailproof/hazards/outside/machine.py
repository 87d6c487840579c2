"""The random search under `outside`: files are changed however full they are, and records follow."""

from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tailproof.hazards.outside import interventions
from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, fault_steps, offsets
from tailproof.spec.history import CallKind, Setting
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Restart
from tailproof.spec.steps.outside import MoveLog, OutsiderTurn, RemoveBackup, RemoveLog, Reopen
from tailproof.spec.steps.rotating import RECORD_BYTES, Emit
from tailproof.spec.steps.step import Step

# What can be done depends on the logger, and a draw must not. So a rule draws a place in a list.
choices = st.integers(0, 999)
calls = st.sampled_from(["write", "write", "stat", "stat", "open", "rename", "read", "unlink"])


class OutsideMachine(Machine):
    @property
    def _setting(self) -> Setting:
        return self.run.simulation.setting

    def _intervene(self, choice: int) -> None:
        options = interventions.simple(self._setting)
        if not self._setting.stanzas:
            options += [*options, (RemoveBackup(which="middle"),), (Reopen(),)]
        if self.writer_count == 1:
            options += interventions.badly_timed(self._setting)
        for step in options[choice % len(options)]:
            if isinstance(step, Emit):
                self.write(step.bytes, step.count)
            else:
                self.play(step)

    def _outlast_the_grace(self) -> None:
        self.write(30, 4 * self.writer_count)
        self.play(Flush())

    @initialize(records=st.integers(1, 16), choice=choices)
    def intervene_first(self, records: int, choice: int) -> None:
        def opening() -> None:
            self.write(self.cap // 4, records)
            self.play(Flush())
            self._intervene(choice)

        self.once_begun(opening)

    @rule(choice=choices, files=st.sampled_from([0, 0, 1, 2, 6]), restart=st.booleans())
    def intervene(self, choice: int, files: int, restart: bool) -> None:
        self._intervene(choice)
        self._outlast_the_grace()
        self.write(self.cap // 3, 3 * files)
        self.play(Restart() if restart else Flush())

    @rule(choice=choices, offset=offsets, size=st.integers(20, 400))
    def intervene_when_the_file_is_full(self, choice: int, offset: int, size: int) -> None:
        self.write(self.run.room() + offset)
        self._intervene(choice)
        self.write(size)
        self._outlast_the_grace()

    @rule(choice=choices)
    def intervene_between_instances(self, choice: int) -> None:
        self.play(Close())
        self._intervene(choice)
        self.write(RECORD_BYTES)

    @precondition(lambda self: self.writer_count == 1)
    @rule(choice=choices, call=calls, nth=st.integers(1, 6), records=st.integers(1, 6))
    def intervene_between_two_calls(self, choice: int, call: CallKind, nth: int, records: int) -> None:
        options = interventions.midway(self._setting)
        first, *rest = options[choice % len(options)]
        assert isinstance(first, OutsiderTurn)
        self.play(replace(first, before=call, nth=nth))
        self.write(self.cap // 3, records)
        for step in rest:
            self.play(step)
        self._outlast_the_grace()

    @precondition(lambda self: not self.bench.simulation.setting.stanzas)
    @rule(step=st.sampled_from([MoveLog(), MoveLog(create=True), RemoveLog()]), records=st.integers(1, 14))
    def signal_late(self, step: Step, records: int) -> None:
        self.play(step)
        self.write(RECORD_BYTES, records)
        self.play(Reopen())
        self._outlast_the_grace()

    @precondition(lambda self: self.takes_faults)
    @rule(choice=choices, fault=fault_steps(("log",)))
    def fail_while_it_adapts(self, choice: int, fault: Fault) -> None:
        self.play(fault)
        self._intervene(choice)
        self.write(RECORD_BYTES)
        self.play(Heal())
        self._outlast_the_grace()

    @headline("outside.recovers", "outside.whole-lines")
    def new_records_reach_a_log_file_with_no_hole(self) -> None:
        """This holds whatever was done to the file that the logger had open."""
