"""The placeholders, such as {dir} and {cap}, by which a program's arguments and config are given."""

import re
from collections.abc import Iterable, Mapping

from tailproof.hosts.host import Json


def values_for(
    templates: Iterable[str], declares: Json, directory: str, max_bytes: int, keep: int, max_age_ms: int = 0
) -> dict[str, object]:
    """The values for one config. Raises ValueError if the templates cannot express it."""
    total_of_backups = declares.get("total") == "backups"
    zeros = ["{backups}", "{total}"] if total_of_backups else ["{backups}"]
    if keep == 1 and any(zero in template for template in templates for zero in zeros):
        raise ValueError("to many programs, 0 backups means no limit or no rotation")
    return {
        "dir": directory,
        "cap": max_bytes,
        "keep": keep,
        "backups": keep - 1,
        "units": max_bytes // declares.get("capUnit", 1),
        "total": max_bytes * (keep - total_of_backups),
        "age": -(-max_age_ms // 1000),  # in seconds, rounded up
        "days": -(-max_age_ms // 86_400_000),
    }


def fill(template: str, values: Mapping[str, object]) -> str:
    """Other braces stay, as in an awk program or nginx's config."""
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), template)
