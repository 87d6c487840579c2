"""What the drivers of real processes share: the event loop, the scratch directory and the injector."""

import shutil
from collections.abc import Callable

from tailproof.engine.driver import Driver
from tailproof.faults.child import Child, Unavailable
from tailproof.faults.clock import SECOND
from tailproof.faults.collector.loopback import LoopbackNetwork
from tailproof.faults.crash import CrashState
from tailproof.faults.disk import Disk
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.probe import probe, probe_clock
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.spec.errors import NoVerdict
from tailproof.spec.steps.common import MOST_WAITED_SECONDS, Begin


class ProcessDriver(Driver):
    """A subclass whose own `__init__` fails must call `close`."""

    def __init__(self, injector: str) -> None:
        self._loop, self._scratch = Loop(), Scratch()
        self._clock = self._loop.clock
        try:
            self.injector = self._choose_injector(injector)
            self._install_clock()
        except BaseException:
            self._scratch.close()
            raise
        self._child_class: type[Child] = PortableChild if self.injector == "portable" else SeccompChild

    def _choose_injector(self, wanted: str) -> str:
        if wanted == "portable":
            return wanted
        try:
            probe(self._scratch.new_root())
        except Unavailable as reason:
            if wanted == "seccomp":
                raise NoVerdict(f"the seccomp injector cannot run here: {reason}") from None
            self.notice = (
                f"Using the portable injector, which has fewer faults. Seccomp cannot run: {reason}."
            )
            return "portable"
        return "seccomp"

    def _install_clock(self) -> None:
        if self.injector == "portable":
            self.no_clock = "the portable injector has no virtual clock"
            return
        try:
            probe_clock(self._scratch.new_root())
            self._clock.is_installed = True
        except Unavailable as reason:
            self.no_clock = f"the virtual clock cannot be installed: {reason}"
            self.notice = f"Time will not be checked, as {self.no_clock}."

    # Scenarios.

    def _begin_scenario(self) -> None:
        """Make the scenario's disk. No process may be attached."""
        if self._clock.monotonic_offset > MOST_WAITED_SECONDS * SECOND:  # scenarios add up in a process
            self.discard_processes()
            self._clock.monotonic_offset = 0
        self._clock.zone = Begin.zone
        self.disk = self._new_disk(self._scratch.new_root(), None if self.no_clock else self._clock.now_ns)

    def _new_disk(self, root: str, virtual_now: Callable[[], int] | None) -> Disk:
        return Disk(root, virtual_now=virtual_now)

    def confirm_history(self) -> None:
        if self.injector == "portable":
            if self.disk.is_full():
                raise self.disk.full()
            return
        for name in sorted(self.disk.find_unseen_changes()):
            if not name.startswith("../") and self.gate.role_of(name):
                raise NoVerdict(
                    f"{name} was changed by means that the checker cannot watch or fault, such as a memory"
                    " map, or a process that the adapter did not start; try --injector portable"
                )

    def end(self) -> None:
        shutil.rmtree(self.disk.root, ignore_errors=True)

    def close(self) -> None:
        self._scratch.close()

    def restore(self, state: CrashState) -> None:
        state.restore(self.disk, self._scratch.new_root())

    # Writers.

    def serve(self, timeout: float) -> bool:
        return self._loop.turn(timeout)

    def _files_open_in(self, child: Child) -> list[str]:
        """The names of the files that these processes have open in the scratch directory."""
        names = map(self.disk.name, child.open_paths())
        return [name for name in names if name]

    # Time and the network.

    def now(self) -> float:
        return self._clock.now_ns() / SECOND

    def monotonic(self) -> float:
        return self._clock.monotonic()

    def set_clock(self, seconds: float) -> None:
        self._clock.set(seconds)

    def set_zone(self, zone: str) -> None:
        """A process reads its zone once, so a subclass that keeps processes must exchange them."""
        self._clock.zone = zone

    def all_are_asleep(self) -> bool:
        self._loop.run_postponed()
        return all(follower.is_quiet() for follower in self._clock.followers)

    def next_timer(self, least_tick: float) -> float | None:
        waits = [self._loop.next_timer(), *(each.next_timer(least_tick) for each in self._clock.followers)]
        return min((seconds for seconds in waits if seconds is not None), default=None)

    def advance(self, seconds: float) -> None:
        self._clock.advance(seconds)

    def network(self) -> LoopbackNetwork:
        return LoopbackNetwork(self._loop)
