"""The one way that commands write to the terminal."""

import os
from pathlib import Path
from typing import Literal

from rich.console import Console

from tailproof.spec.errors import NoVerdict


def console(*, stderr: bool = False) -> Console:
    """Coloured on a terminal unless NO_COLOR is set. It finds no markup in text and breaks no line."""
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"  # None drops bold too
    return Console(
        stderr=stderr, color_system=colours, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise NoVerdict(f"cannot write {path}: {error.strerror}") from None
