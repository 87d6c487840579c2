"""The `mirror` profile."""

from tailproof.audit.mirror import MirrorAudit
from tailproof.profiles.mirror.run import MirrorRun
from tailproof.profiles.profile import ABSENT_KEY_HINT, LEDGER_HINT, Profile, Template
from tailproof.properties.mirror.machine import MirrorMachine

PROFILE = Profile(
    run=MirrorRun,
    machine=MirrorMachine,
    template=Template(
        stats={"droppedEvents": 0, "droppedBytes": 0, "rotations": 0},
        hello_hint=LEDGER_HINT,
        config_hint=("The config may have maxFileBytes and maxQueuedBytes.", ABSENT_KEY_HINT),
    ),
    audit=MirrorAudit,
)
