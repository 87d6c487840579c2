"""The random search under `outside`: files are changed however full they are, and records follow."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, fault_steps, offsets
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Restart
from tailproof.spec.steps.outside import INTERVENTIONS, MoveLog, RemoveBackup, RemoveLog, Reopen
from tailproof.spec.steps.rotating import RECORD_BYTES
from tailproof.spec.steps.step import Step

interventions = st.sampled_from([*INTERVENTIONS, (RemoveBackup(which="middle"),), (Reopen(),)])


class OutsideMachine(Machine):
    def _intervene(self, steps: tuple[Step, ...]) -> None:
        for step in steps:
            self.play(step)

    def _outlast_the_grace(self) -> None:
        self.write(30, 4 * self.writer_count)
        self.play(Flush())

    @initialize(records=st.integers(1, 16), steps=interventions)
    def intervene_first(self, records: int, steps: tuple[Step, ...]) -> None:
        def opening() -> None:
            self.write(self.cap // 4, records)
            self.play(Flush())
            self._intervene(steps)

        self.once_begun(opening)

    @rule(steps=interventions, files=st.sampled_from([0, 0, 1, 2, 6]), restart=st.booleans())
    def intervene(self, steps: tuple[Step, ...], files: int, restart: bool) -> None:
        self._intervene(steps)
        self._outlast_the_grace()
        self.write(self.cap // 3, 3 * files)
        self.play(Restart() if restart else Flush())

    @rule(steps=interventions, offset=offsets, size=st.integers(20, 400))
    def intervene_when_the_file_is_full(self, steps: tuple[Step, ...], offset: int, size: int) -> None:
        self.write(self.run.room() + offset)
        self._intervene(steps)
        self.write(size)
        self._outlast_the_grace()

    @rule(steps=interventions)
    def intervene_between_instances(self, steps: tuple[Step, ...]) -> None:
        self.play(Close())
        self._intervene(steps)
        self.write(RECORD_BYTES)

    @rule(step=st.sampled_from([MoveLog(), MoveLog(create=True), RemoveLog()]), records=st.integers(1, 14))
    def signal_late(self, step: Step, records: int) -> None:
        self.play(step)
        self.write(RECORD_BYTES, records)
        self.play(Reopen())
        self._outlast_the_grace()

    @precondition(lambda self: self.takes_faults)
    @rule(steps=interventions, fault=fault_steps(("log",)))
    def fail_while_it_adapts(self, steps: tuple[Step, ...], fault: Fault) -> None:
        self._intervene((fault, *steps))
        self.write(RECORD_BYTES)
        self.play(Heal())
        self._outlast_the_grace()

    @headline("outside.recovers", "outside.whole-lines")
    def new_records_reach_a_log_file_with_no_hole(self) -> None:
        """This holds whatever was done to the file that the logger had open."""
