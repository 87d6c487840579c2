"""The state machine of a rotating logger whose files are changed from outside."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import fault_steps, offsets
from tailproof.properties.rotating.machine import RotatingMachine, caps, keeps, shapes, sizes
from tailproof.spec.history import Json
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Restart
from tailproof.spec.steps.outside import INTERVENTIONS, MoveLog, RemoveBackup, RemoveLog, Reopen
from tailproof.spec.steps.rotating import RECORD_BYTES
from tailproof.spec.steps.step import Step

interventions = st.sampled_from([*INTERVENTIONS, (RemoveBackup(which="middle"),), (Reopen(),)])


class OutsideMachine(RotatingMachine):
    def _intervene(self, steps: tuple[Step, ...]) -> None:
        for step in steps:
            self.play(step)

    def _outlast_the_grace(self) -> None:
        self._emit(30, 4, paced=True)
        self.play(Flush())

    @initialize(cap=caps, keep=keeps, records=st.integers(1, 16), steps=interventions)
    def open(self, cap: int, keep: int, records: int, steps: tuple[Step, ...]) -> None:
        self.begin({"maxBytes": cap, "keep": keep})
        self._emit(cap // 4, records, paced=True)
        self.play(Flush())
        self._intervene(steps)

    @rule(steps=interventions, files=st.sampled_from([0, 0, 1, 2, 6]), shape=shapes, restart=st.booleans())
    def intervene(self, steps: tuple[Step, ...], files: int, shape: Json, restart: bool) -> None:
        self._intervene(steps)
        self._outlast_the_grace()
        self._fill_files(files, **shape)
        self.play(Restart() if restart else Flush())

    @rule(steps=interventions, offset=offsets, size=sizes)
    def intervene_when_the_file_is_full(self, steps: tuple[Step, ...], offset: int, size: int) -> None:
        self._emit(self._room() + offset)
        self._intervene(steps)
        self._emit(size)
        self._outlast_the_grace()

    @rule(steps=interventions)
    def intervene_between_instances(self, steps: tuple[Step, ...]) -> None:
        self.play(Close())
        self._intervene(steps)
        self._emit(RECORD_BYTES)

    @rule(step=st.sampled_from([MoveLog(), MoveLog(create=True), RemoveLog()]), records=st.integers(1, 14))
    def signal_late(self, step: Step, records: int) -> None:
        self.play(step)
        self._emit(RECORD_BYTES, records, paced=True)
        self.play(Reopen())
        self._outlast_the_grace()

    @rule(steps=interventions, fault=fault_steps(("log",)))
    def fail_while_it_adapts(self, steps: tuple[Step, ...], fault: Fault) -> None:
        self._intervene((fault, *steps))
        self._emit(RECORD_BYTES)
        self.play(Heal())
        self._outlast_the_grace()

    @headline("outside.recovers", "outside.whole-lines")
    def new_records_reach_a_log_file_with_no_hole(self) -> None:
        """Whatever was done to the file that the logger had open."""
