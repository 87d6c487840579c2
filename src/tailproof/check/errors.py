"""Puts an error of the checker itself into one sentence. Such an error is never a verdict on the writer."""

import os
import traceback
from pathlib import Path

from tailproof.spec.errors import NoVerdict

TRACEBACK_VARIABLE = "TAILPROOF_TRACEBACK"


def explain(error: Exception) -> str:
    if isinstance(error, NoVerdict):
        return str(error)
    if os.environ.get(TRACEBACK_VARIABLE):
        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        return "the checker ran out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"the checker cannot go on: {error.strerror}" + (
            f": {error.filename}" if error.filename else ""
        )
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return (
        f"internal error{where}: {type(error).__name__}: {error!s:.300}. "
        f"This is a bug in tailproof; {TRACEBACK_VARIABLE}=1 shows more"
    )
