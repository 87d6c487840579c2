"""Looks for what a logger needs, without running anything. A need is written `KIND:NAME`."""

import os
from collections.abc import Callable
from importlib.util import find_spec

DEBIAN_GOPATH = "/usr/share/gocode"


def locate(need: str) -> str | None:
    kind, _, name = need.partition(":")
    if kind == "module":
        spec = find_spec(name)
        return spec.origin if spec else None
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in _FOLDERS[kind]())
    if kind == "program":
        return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
    return next(filter(os.path.exists, paths), None)


def _listed(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _node_folders() -> list[str]:
    """Where a script in the current directory would look."""
    parts = os.getcwd().split(os.sep)
    upwards = [os.sep.join([*parts[:depth], "node_modules"]) for depth in range(len(parts), 0, -1)]
    return [*upwards, *_listed("NODE_PATH"), "/usr/share/nodejs"]


_FOLDERS: dict[str, Callable[[], list[str]]] = {
    "program": lambda: _listed("PATH"),
    "package": _node_folders,
    "jar": lambda: [*_listed("TAILPROOF_JARS"), "/usr/share/java"],
    "header": lambda: [*_listed("CPATH"), "/usr/local/include", "/usr/include"],
    "source": lambda: [*_listed("GOPATH"), DEBIAN_GOPATH],
}
