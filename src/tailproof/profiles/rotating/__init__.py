"""The `rotating` profile."""

from tailproof.audit.rotating import RotatingAudit
from tailproof.profiles.profile import Profile, Template
from tailproof.profiles.rotating import sessions
from tailproof.profiles.rotating.life_cycles import LifeCycleSweep
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.properties.rotating.machine import RotatingMachine

PROFILE = Profile(
    run=RotatingRun,
    machine=RotatingMachine,
    audit=RotatingAudit,
    life_cycles=LifeCycleSweep,
    designs=(sessions.PROFILE,),
    template=Template(
        stats={"errors": 0},
        hello_hint="a name for reports, and what your logger promises. See spec/rotating.md.",
        config_hint=("The config has maxBytes and keep, which counts the active file too.",),
        declares={
            "files": ["app.log*"],
            "cap": "hard",
            "oversize": "whole",
            "onFault": {"write": "drop", "rotate": "drop"},
        },
    ),
)
