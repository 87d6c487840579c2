"""The `rotating` profile as it is played for a logger that declares `sessions`."""

from tailproof.profiles.profile import Profile, Template
from tailproof.profiles.rotating.sessions.life_cycles import SessionLifeCycleSweep
from tailproof.profiles.rotating.sessions.run import SessionRun
from tailproof.properties.sessions.machine import SessionMachine

PROFILE = Profile(
    run=SessionRun,
    machine=SessionMachine,
    life_cycles=SessionLifeCycleSweep,
    design="sessions",
    skipped_hazards={"outside": "needs one active file, where each session has its own"},
    template=Template(
        stats={"errors": 0},
        hello_hint="a name for reports, and what your logger promises. See spec/sessions.md.",
        config_hint=("The config has maxBytes, for each session's file, and keep, the number of sessions.",),
        declares={
            "sessions": True,
            "files": ["*.log"],
            "cap": "hard",
            "full": "stop",
            "oversize": "dropped",
            "onFault": {"write": "drop", "rotate": "drop"},
        },
    ),
)
