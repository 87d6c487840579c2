"""Known-failures files: a rule id a line, with `#` comments."""

import re
from difflib import get_close_matches
from pathlib import Path

from tailproof.spec.book import all_rules
from tailproof.spec.errors import NoVerdict

MAX_CHARACTERS = 1_000_000
HEADING = "# Known failures, for `tailproof check --known`. Delete each when it is fixed.\n"


def load(path: Path) -> frozenset[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise NoVerdict(f"cannot read the known failures in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NoVerdict(f"{path}: a known-failures file must be UTF-8 text") from None
    if len(text) > MAX_CHARACTERS:
        raise NoVerdict(f"{path} is too large to be a known-failures file")
    entries = _entries(text)
    for number, entry in enumerate(entries, 1):
        if entry and entry not in all_rules():
            close = get_close_matches(entry[:80], all_rules(), n=1)
            hint = f"Did you mean {close[0]}?" if close else "Write one id a line, and comments after #."
            raise NoVerdict(f"{path}:{number}: {entry!r:.80} is not a rule id. {hint}")
    return frozenset(filter(None, entries))


def dumps(rules: frozenset[str]) -> str:
    entries = [f"\n# {rule.summary}\n{id}\n" for id, rule in all_rules().items() if id in rules]
    return "".join([HEADING, *entries])


def is_list(text: str) -> bool:
    """Whether the text is such a file. One that we wrote may be without entries, or name a former rule."""
    entries = set(filter(None, _entries(text)))
    if text.startswith(HEADING):
        return all(re.fullmatch(r"[a-z]+\.[a-z-]+", entry) for entry in entries)
    return bool(entries) and entries <= all_rules().keys()


def _entries(text: str) -> list[str]:
    return [line.partition("#")[0].strip() for line in text.split("\n")]
