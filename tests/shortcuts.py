"""What a check may leave out in a test, as the values to set by their dotted names.

As a script, it is the `tailproof` command with `ONLY_VERDICTS`.
"""

from contextlib import ExitStack
from unittest import mock

# A failure that comes back twice is not replayed three times more. Any other still gets all five.
TWO_REPLAYS = {"tailproof.check.investigation.ENOUGH_SECONDS": 0}

# For a test that does not look at the steps of a failure, which are then replayed once and not shrunk.
ONLY_VERDICTS = TWO_REPLAYS | {
    "tailproof.check.investigation.ENOUGH_REPLAYS": 1,
    "tailproof.check.triage.Triage._shrinking_seconds": 0,
}

if __name__ == "__main__":
    from tailproof.cli import main

    with ExitStack() as patches:
        for name, value in ONLY_VERDICTS.items():
            patches.enter_context(mock.patch(name, value))
        main(prog_name="tailproof")
