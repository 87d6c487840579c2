"""The rules of `daemon.md`.

`model` works out from the requests what should become of each span. `observer` holds that beside
the reports, the file and the collector, and tells of the `moments` that it finds. `checkers` has
the rules, each beside its id.
"""

from tailproof.spec.rules.daemon.checkers import (
    content,
    correlation,
    counters,
    export,
    file,
    gating,
    otlp,
    ring,
    startup,
)
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.judge import Rules

RULES = Rules(
    DaemonObserver,
    gating.checkers,
    ring.checkers,
    file.checkers,
    counters.checkers,
    content.checkers,
    correlation.checkers,
    startup.checkers,
    export.checkers,
    otlp.checkers,
)
