"""The bytes of `trace.jsonl`, which outlive an instance, and the fragments that faults have left in them."""

import re

from tailproof.spec.history import File

# JSON escapes control characters, so a line that was cut short has none: NULs come from a hole.
_START_OF_A_LINE = re.compile(rb"[ \t\r]*(\{[^\x00-\x08\x0b\x0c\x0e-\x1f]*)?")


def may_be_fragment(data: bytes) -> bool:
    return bool(_START_OF_A_LINE.fullmatch(data))


class Content:
    def __init__(self) -> None:
        self.file: File | None = None
        self.data = b""
        self.solid = 0  # where the last whole line ends. What follows may be repaired.
        self.tears: dict[int, bytes] = {}  # fragments that a fault left, by where they start
        self.after_fragment = False  # the next line follows a fragment, or takes its place
        self.unseen_tears = False  # the portable injector may have cut any line
        self.spelt_alike: dict[bool, bool] = {}  # do file and reports agree, for whole and other durations?

    @property
    def tail(self) -> int:
        """Where the line that has no newline yet starts."""
        return self.data.rfind(b"\n") + 1

    @property
    def fragment(self) -> bytes:
        return self.data[self.tail :]

    def inherit(self, file: File | None) -> None:
        self.file, self.data, self.tears = file, file.data if file else b"", {}
        self.solid, self.after_fragment = self.tail, False
        self.tear()

    def tear(self) -> None:
        """A fault has come, which explains the start of a line at the end of the file."""
        if self.fragment and may_be_fragment(self.fragment):
            self.tears[self.tail] = self.fragment
            self.after_fragment = True
