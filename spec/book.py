"""The rules' ids, levels and wording, read from the rule book so that the two cannot drift."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

PROFILES = ("sink", "mirror", "daemon", "rotating", "exporter")

# Each hazard, and the profiles that it applies to.
HAZARDS = {
    "peers": ("rotating", "sink"),
    "threads": ("rotating", "sink", "mirror"),
    "outside": ("rotating",),
    "power": ("sink", "mirror", "daemon", "rotating"),
    "memory": ("rotating", "mirror", "daemon"),
    "clock": ("rotating",),
}

# The hazards that can meet in one scenario. Once the second has struck, only its rules are judged.
MEETINGS = (("peers", "outside"), ("peers", "power"))

# A profile's further pages of rules, each for a design that a writer can declare.
DESIGNS = {"rotating": ("sessions",)}

_SECTION = re.compile(r"^### `([a-z]+\.[a-z-]+)` \((MUST|SHOULD)\)\n(.*?)(?=^#{1,3} |\Z)", re.M | re.S)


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
    def hazard(self) -> str | None:
        prefix = self.id.partition(".")[0]
        return prefix if prefix in HAZARDS else None

    def applies_to(self, profile: str) -> bool:
        """A section may narrow its page, with a paragraph such as "**Profiles.** `sink`"."""
        _, narrowed, rest = self.text.partition("\n\n**Profiles.** ")
        return not narrowed or f"`{profile}`" in rest.split("\n\n")[0]

    @property
    def cure(self) -> str | None:
        """What usually mends a writer that breaks the rule, if its section says."""
        _, found, rest = self.text.partition("\n\n**Cure.** ")
        return " ".join(rest.split("\n\n")[0].split()) if found else None


@cache
def _page(name: str) -> tuple[Rule, ...]:
    text = Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")
    return tuple(Rule(id, level, body.strip()) for id, level, body in _SECTION.findall(text))


def rules_of(profile: str, hazards: Iterable[str] = ()) -> list[Rule]:
    pages = ["common", profile, *DESIGNS.get(profile, ())]
    pages += [hazard for hazard in hazards if profile in HAZARDS[hazard]]
    return [rule for page in pages for rule in _page(page) if rule.applies_to(profile)]


def all_rules() -> dict[str, Rule]:
    pages = "common", *PROFILES, *chain(*DESIGNS.values()), *HAZARDS
    return {rule.id: rule for page in pages for rule in _page(page)}
