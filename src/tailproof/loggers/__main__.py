"""`python -m tailproof.loggers NAME` serves a logger's adapter on stdio.

`python -m tailproof.loggers pipe DECLARES PROGRAM ARGS...` serves a program that logs its stdin.
"""

import os
import sys

from tailproof.loggers import manifest, own
from tailproof.spec.errors import NoVerdict


def _adapter(name: str, arguments: tuple[str, ...]) -> manifest.Adapter:
    if name == "service":
        raise NoVerdict(
            "this command describes a service. Give it to `tailproof check` or `replay`, after --"
        )
    if name == "pipe" and len(arguments) >= 2:
        from tailproof.loggers.piped import from_arguments

        return from_arguments(*arguments)
    return own.start(name) if own.is_own(name) else manifest.find(name).start()


def serve(name: str = "", *arguments: str) -> None:
    adapter = _adapter(name, arguments)
    if isinstance(adapter, list):
        try:
            os.execv(adapter[0], adapter)
        except OSError as error:
            raise NoVerdict(f"cannot run {adapter[0]}: {error.strerror}") from None
    adapter.serve()


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    except NoVerdict as error:
        print(error, file=sys.stderr)
        sys.exit(2)
