"""The profiles under the hazard `power`."""

from dataclasses import replace

from tailproof.profiles import daemon, mirror, rotating, sink
from tailproof.profiles.hazards.power import run
from tailproof.profiles.hazards.power.sweep import PowerSweep
from tailproof.profiles.profile import Profile
from tailproof.properties.power import machine

VARIANTS: tuple[Profile, ...] = tuple(
    replace(plain, hazard="power", run=run_class, machine=machine_class, sweep=PowerSweep, needs_calls=True)
    for plain, run_class, machine_class in (
        (sink.PROFILE, run.SinkPowerRun, machine.SinkPowerMachine),
        (mirror.PROFILE, run.MirrorPowerRun, machine.MirrorPowerMachine),
        (daemon.PROFILE, run.DaemonPowerRun, machine.DaemonPowerMachine),
        (rotating.PROFILE, run.RotatingPowerRun, machine.RotatingPowerMachine),
    )
)
