"""The `exporter` profile."""

from tailproof.profiles.exporter.run import ExporterRun
from tailproof.profiles.exporter.sweep import AnswerSweep
from tailproof.profiles.profile import Profile, Template
from tailproof.properties.exporter.machine import ExporterMachine

PROFILE = Profile(
    run=ExporterRun,
    machine=ExporterMachine,
    sweep=AnswerSweep,
    has_files=False,
    template=Template(
        stats={"errors": 0},
        hello_hint="a name for reports, and whether your exporter retries. See spec/exporter.md.",
        config_hint=("The config has endpoint, maxQueue, maxBatch, delayMs and timeoutMs.",),
        declares={"retries": False},
    ),
)
