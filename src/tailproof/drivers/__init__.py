"""The ways to run an implementation under the checker. Each folder has one `Driver`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tailproof.drivers.adapter import AdapterDriver
from tailproof.drivers.in_process import InProcessDriver
from tailproof.drivers.service import ServiceDriver
from tailproof.engine.driver import Driver
from tailproof.engine.simulation import Simulation
from tailproof.loggers import without_launcher
from tailproof.loggers.service import Service
from tailproof.spec.history import Json


@dataclass(frozen=True)
class Subject:
    """What to check: the command of an adapter or a service or, without one, the reference of a profile."""

    command: tuple[str, ...] = ()
    profile: str = ""
    injector: str = "auto"
    package: str | None = None  # a patched copy of the reference, to run in its place
    driver: str | None = None  # a key of DRIVERS, unless `command` decides it
    stanzas: Mapping[str, Json] = field(default_factory=dict, hash=False)  # by which logrotate turns its log

    def start(self) -> Simulation:
        driver = DRIVERS[self.driver or ("adapter" if self.command else "in-process")](self)
        return Simulation(driver, self.stanzas)


def _for_command(subject: Subject) -> Driver:
    command = without_launcher(subject.command)
    if service := Service.described_by(command):
        return ServiceDriver(service, subject.injector)
    return AdapterDriver(command, subject.injector)


DRIVERS: dict[str, Callable[[Subject], Driver]] = {
    "adapter": _for_command,
    "in-process": lambda subject: InProcessDriver(subject.profile, subject.package),
}
