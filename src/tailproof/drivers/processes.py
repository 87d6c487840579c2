"""What the drivers of real processes share: the event loop, the scratch directory and the injector."""

import shutil
import time

from tailproof.engine.driver import Driver
from tailproof.faults.child import Child, Unavailable
from tailproof.faults.collector.loopback import LoopbackNetwork
from tailproof.faults.crash import CrashState
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.probe import probe
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.spec.errors import NoVerdict


class ProcessDriver(Driver):
    """A subclass whose own `__init__` fails must call `close`."""

    def __init__(self, injector: str) -> None:
        self._loop, self._scratch = Loop(), Scratch()
        try:
            self.injector = self._choose_injector(injector)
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

    # Scenarios.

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
        """The names of the files that these processes have open under the directory."""
        names = map(self.disk.name, child.open_paths())
        return [name for name in names if name and not name.startswith("../")]

    # Time and the network.

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def network(self) -> LoopbackNetwork:
        return LoopbackNetwork(self._loop)
