"""The rules of `exporter.md`.

spans      what is known of each span, and the rule book's terms
observer   follows the history
requests   the rules on each request that reaches the collector
delivery   the rules on spans that should have arrived, and on time
"""

from tailproof.spec.rules.exporter import delivery, requests
from tailproof.spec.rules.exporter.observer import ExporterObserver
from tailproof.spec.rules.judge import Rules

RULES = Rules(ExporterObserver, requests.checkers, delivery.checkers)
