"""What a message says about a process that has failed: how it ended, and the last that it printed."""

import signal

from tailproof.spec.lines import excerpt

KEPT_BYTES = 4096
SHOWN_LINES = 12


def describe_status(status: int) -> str:
    """`status` is an exit status, or the negated number of a signal."""
    if status < 0:
        return f"was ended by a signal ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def last_lines(output: bytes, heading: str) -> str:
    """Indented lines to add to a message, or nothing if there was no output."""
    lines = output[-KEPT_BYTES:].strip().splitlines()[-SHOWN_LINES:]
    return f"\n  {heading}:" * bool(lines) + "".join("\n    " + excerpt(line, 300) for line in lines)
