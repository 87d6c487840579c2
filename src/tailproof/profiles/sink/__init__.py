"""The `sink` profile."""

from tailproof.audit.sink import SinkAudit
from tailproof.profiles.profile import ABSENT_KEY_HINT, LEDGER_HINT, Plotted, Profile, Template
from tailproof.profiles.sink.run import SinkRun
from tailproof.properties.sink.machine import SinkMachine

PROFILE = Profile(
    run=SinkRun,
    machine=SinkMachine,
    template=Template(
        stats={"warnings": 0},
        hello_hint=LEDGER_HINT,
        config_hint=("The config may have maxBytes.", ABSENT_KEY_HINT),
    ),
    audit=SinkAudit,
    plotted=Plotted(makes_room_by="trim", logs="*.ndjson"),
)
