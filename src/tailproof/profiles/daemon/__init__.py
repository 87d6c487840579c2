"""The `daemon` profile."""

from tailproof.audit.daemon import DaemonAudit
from tailproof.profiles.daemon.run import DaemonRun
from tailproof.profiles.profile import ABSENT_KEY_HINT, Plotted, Profile, Template
from tailproof.properties.daemon.machine import DaemonMachine

PROFILE = Profile(
    run=DaemonRun,
    machine=DaemonMachine,
    template=Template(
        stats={
            "enabled": False,
            "openTelemetry": False,
            "exporter": "off",
            "dropped": 0,
            "exportErrors": 0,
            "writeErrors": 0,
            "spans": [],
        },
        hello_hint="a name for reports, and the features that you have. See spec/protocol.md.",
        config_hint=("The config may have daemonWide, endpoint and token.", ABSENT_KEY_HINT),
    ),
    audit=DaemonAudit,
    plotted=Plotted(makes_room_by="reset", logs="trace.jsonl"),
)
