"""The rules' ids, levels and wording, read from the rule book so that the two cannot drift."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PROFILES = ("sink", "mirror", "daemon", "rotating")

_SECTION = re.compile(r"^### `([a-z]+\.[a-z-]+)` \((MUST|SHOULD)\)\n(.*?)(?=^#{1,3} |\Z)", re.M | re.S)
_NOT_APPLICABLE = {("rotating", "common.defaults")}


@dataclass(frozen=True)
class Rule:
    id: str
    level: str
    text: str  # the whole section, as Markdown

    @property
    def summary(self) -> str:
        """The rule in a sentence: its section's first paragraph."""
        return " ".join(self.text.split("\n\n")[0].split())

    @property
    def cure(self) -> str | None:
        """What usually mends a writer that breaks the rule, if its section says."""
        _, found, rest = self.text.partition("\n\n**Cure.** ")
        return " ".join(rest.split("\n\n")[0].split()) if found else None


@cache
def _page(name: str) -> tuple[Rule, ...]:
    text = Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")
    return tuple(Rule(id, level, body.strip()) for id, level, body in _SECTION.findall(text))


def rules_of(profile: str) -> list[Rule]:
    return [rule for rule in _page("common") + _page(profile) if (profile, rule.id) not in _NOT_APPLICABLE]


def all_rules() -> dict[str, Rule]:
    return {rule.id: rule for page in ("common", *PROFILES) for rule in _page(page)}
