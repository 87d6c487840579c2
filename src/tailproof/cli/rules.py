"""`tailproof rules`."""

from difflib import get_close_matches
from fnmatch import fnmatchcase

import click
from rich.markdown import Markdown
from rich.text import Text

from tailproof.report.console import console
from tailproof.spec.book import PROFILES, Rule, all_rules, rules_of
from tailproof.spec.errors import NoVerdict


@click.command()
@click.argument("id", default="*")
def rules(id: str) -> None:
    """List the rules, or explain one.

    ID is a rule (sink.cap), a profile (mirror), a hazard (power) or a glob ('common.*').
    """
    book = all_rules()
    if id in book:
        _explain(book[id])
        return
    chosen = rules_of(id) if id in PROFILES else [r for r in book.values() if _matches(r.id, id)]
    if not chosen:
        close = get_close_matches(id, book)
        hint = f"Did you mean {' or '.join(close)}?" if close else "`tailproof rules` lists them all."
        raise NoVerdict(f"no rule matches {id!r}. {hint}")
    width = max(len(rule.id) for rule in chosen)
    out = console()
    for rule in chosen:
        out.print(Text.assemble((rule.id.ljust(width), "bold"), f"  {rule.level:6}  {rule.summary}"))


def _matches(rule: str, pattern: str) -> bool:
    return fnmatchcase(rule, pattern) or pattern in rule.split(".")


def _explain(rule: Rule) -> None:
    out = console()
    out.print(Text.assemble((rule.id, "bold"), f" ({rule.level})\n"))
    if out.is_terminal:
        out.print(Markdown(rule.text, hyperlinks=False), width=min(out.width, 100), soft_wrap=False)
    else:
        out.print(rule.text)
