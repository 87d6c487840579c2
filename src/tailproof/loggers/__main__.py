"""`python -m tailproof.loggers NAME` serves a logger's adapter on stdio.

`python -m tailproof.loggers pipe DECLARES PROGRAM ARGS...` serves a program that logs its stdin.
"""

import os
import sys
from importlib import import_module

from tailproof.spec.errors import NoVerdict

# Each function returns a Host, or the command of an adapter in another language.
LOGGERS = {
    "stdlib": ("handlers", "stdlib"),
    "loguru": ("loguru_sink", "host"),
    "concurrent-log-handler": ("handlers", "concurrent"),
    "winston": ("winston", "command"),
    "lumberjack": ("lumberjack", "command"),
    "rotatelogs": ("recipes", "rotatelogs"),
    "svlogd": ("recipes", "svlogd"),
}


def serve(name: str = "", *arguments: str) -> None:
    if name == "pipe" and len(arguments) >= 2:
        module, function = "piped", "from_arguments"
    elif ":" in name:
        module, function, arguments = "handlers", "own", (name,)
    elif name in LOGGERS:
        (module, function), arguments = LOGGERS[name], ()
    else:
        raise NoVerdict(
            f"there is no logger {name!r}. Name one of {', '.join(LOGGERS)}, or a MODULE:FACTORY of your own."
        )
    adapter = getattr(import_module(f"tailproof.loggers.{module}"), function)(*arguments)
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
