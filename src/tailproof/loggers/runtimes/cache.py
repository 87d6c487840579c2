"""Builds a compiled adapter once, into the user's cache. Nothing is downloaded."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tailproof.spec.errors import NoVerdict


def built(name: str, sources: Iterable[str], libraries: Iterable[str], build: Callable[[Path], None]) -> Path:
    """The folder that `build` has filled. It is built again when a source or a library changes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tailproof").absolute()
    try:
        texts = [Path(source).read_bytes() for source in sources]
        stamps = [(os.path.realpath(library), os.stat(library).st_mtime_ns) for library in libraries]
        folder = cache / f"{name}-{hashlib.sha256(repr((texts, stamps)).encode()).hexdigest()[:16]}"
        if not folder.exists():
            _build_into(folder, build)
    except OSError as error:
        raise NoVerdict(f"cannot build the adapter for {name}: {error}. XDG_CACHE_HOME says where.") from None
    return folder


def _build_into(folder: Path, build: Callable[[Path], None]) -> None:
    import tempfile  # here, like subprocess below, to keep every later start short

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        output = Path(work, "output")
        output.mkdir()
        build(output)
        try:
            output.rename(folder)  # at once, since another check may be building it too
        except OSError:
            if not folder.exists():
                raise


def compile_in(folder: Path, command: Sequence[str], **environment: str) -> None:
    import subprocess

    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise NoVerdict(f"{Path(command[0]).name} cannot build the adapter:\n{done.stderr.strip()[:2000]}")


def note_version(folder: Path, package: str, path: str) -> None:
    """Keeps the library's version beside the adapter, so that no start has to ask for it."""
    from tailproof.loggers.debian import version_of

    (folder / "version").write_text(version_of(package, path))


def noted_version(folder: Path) -> str:
    return (folder / "version").read_text()
