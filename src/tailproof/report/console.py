"""The one way that commands write to the terminal."""

import os
from typing import Any, Literal

from rich.console import Console

from tailproof.spec.errors import NoVerdict


class _Console(Console):
    """A stream that is closed or full is the checker's trouble. Left alone, it would give exit status 1."""

    def print(self, *objects: Any, **options: Any) -> None:
        try:
            super().print(*objects, **options)
        except OSError as error:
            raise self._give_up(error.strerror) from None

    def on_broken_pipe(self) -> None:
        raise self._give_up("its reader has gone")

    def _give_up(self, why: str | None) -> NoVerdict:
        with open(os.devnull, "w") as nowhere:  # or Python fails again as it flushes at exit
            os.dup2(nowhere.fileno(), self.file.fileno())
        return NoVerdict(f"cannot write to {'stderr' if self.stderr else 'stdout'}: {why}")


def console(*, stderr: bool = False) -> Console:
    """Coloured on a terminal unless NO_COLOR is set. It finds no markup in text and breaks no line."""
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"  # None drops bold too
    return _Console(
        stderr=stderr, color_system=colours, markup=False, emoji=False, highlight=False, soft_wrap=True
    )
