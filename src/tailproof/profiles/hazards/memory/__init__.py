"""The profiles under the hazard `memory`."""

from dataclasses import replace

from tailproof.profiles import daemon, mirror, rotating
from tailproof.profiles.hazards.memory import runs
from tailproof.profiles.hazards.memory.sweep import FloodSweep
from tailproof.properties.memory import machines

VARIANTS = tuple(
    replace(profile, hazard="memory", run=run, machine=machine, sweep=FloodSweep, in_process=False)
    for profile, run, machine in (
        (rotating.PROFILE, runs.LoggerFloodRun, machines.LoggerFloodMachine),
        (mirror.PROFILE, runs.MirrorFloodRun, machines.MirrorFloodMachine),
        (daemon.PROFILE, runs.DaemonFloodRun, machines.DaemonFloodMachine),
    )
)
