"""The records that a logger is handed. Each has its number at both ends, so it can be found in any format."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

# Only letters, digits and parentheses, which no log format escapes.
START = re.compile(rb"R(\d{1,9})\(")
# The R that starts a record is not the last letter of the one before, which was cut just short of that.
_LAST_LETTER = rb"R(?!\d{1,9}\()"
# A record from end to end, or its start alone, or its end alone.
PIECE = re.compile(rb"R(\d{1,9})\(([^()\n]*)\)\1%b|R(\d{1,9})\(|\)(\d{1,9})%b" % (_LAST_LETTER, _LAST_LETTER))

MOST_NAMED = 8  # items of a list in a message


def record_text(number: int, size: int, multibyte: bool = False) -> str:
    """A record that has `size` bytes with its newline, or as few as it can."""
    start, end = f"R{number}(", f"){number}R"
    room = max(0, size - len(start) - len(end) - 1)
    return start + ("€" * (room // 3) + "x" * (room % 3) if multibyte else "x" * room) + end


@dataclass(slots=True, eq=False)
class LogRecord:
    """One record, and what has become of it."""

    number: int  # from 1, through the whole scenario
    text: bytes
    seen: bool = False  # whole, in a log file, if only without its newline
    home: int | None = None  # the inode in which its start first showed
    generation: int | None = None  # which filling of a file took it
    provisional: bool = False  # a short write stored it, or it lacks its newline, so it may be taken back

    @property
    def escaped_size(self) -> int:
        """With its newline, and with its non-ASCII characters as JSON escapes."""
        return len(json.dumps(self.text.decode())) - 1


def listed(items: list[str]) -> str:
    return ", ".join(items[:MOST_NAMED] + ["..."] * (len(items) > MOST_NAMED))


def named(records: Iterable[LogRecord]) -> str:
    """Such as `record 7` or `records 3-5, 9`."""
    numbers = {record.number for record in records}
    if not numbers:
        return "no record"
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    spans = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)]
    return ("record " if len(numbers) == 1 else "records ") + listed(spans)
