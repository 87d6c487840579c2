"""The HTML report: one page, with no script and nothing to fetch."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from tailproof.report import plot, wording
from tailproof.report.headline import FAILED, PASSED, headline
from tailproof.report.memory_plot import memory_plot
from tailproof.report.outcome import Outcome, replay_command
from tailproof.report.text import printable, printable_lines
from tailproof.report.timeline import timelines


def as_html(outcome: Outcome) -> str:
    environment = Environment(
        loader=PackageLoader("tailproof"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(printable=printable, printable_lines=printable_lines, code_spans=_code_spans)
    verdict, reason = headline(outcome)
    return environment.get_template("report.html.j2").render(
        outcome=outcome,
        verdict=verdict,
        reason=reason,
        colour={PASSED: "pass", FAILED: "fails"}.get(verdict, "doubt"),
        runs=[(result, timelines(result)) for result in outcome.results],
        wording=wording,
        plot=plot,
        memory_plot=memory_plot,
        replay_command=replay_command,
    )


def _code_spans(sentence: str) -> Markup:
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(sentence))))
