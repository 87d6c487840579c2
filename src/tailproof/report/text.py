"""Keeps text from a target or a file from acting on a terminal, an XML parser or a shell."""

import shlex
from collections.abc import Iterable


def printable(text: str) -> str:
    """One line, with control characters, direction overrides and lone surrogates spelt as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def shell_command(words: Iterable[str]) -> str:
    """A command that is safe to show and gives the same words when pasted into a shell."""
    return " ".join(shlex.quote(word) if word.isprintable() else _ansi_c_quote(word) for word in words)


def _ansi_c_quote(word: str) -> str:
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in data) + "'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_a_row(phrases: list[str]) -> str:
    """Such as `a, b and c`."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
