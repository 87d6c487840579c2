"""Looks for what a logger needs, without running anything. A need is written `KIND:NAME`."""

import glob
import os
import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec

from tailproof.spec.errors import NoVerdict

DEBIAN_JARS = "/usr/share/java"
DEBIAN_GOPATH = "/usr/share/gocode"


def locate(need: str) -> str | None:
    kind, _, name = need.partition(":")
    if kind == "module":
        try:
            spec = find_spec(name)
        except ModuleNotFoundError:  # its parent is missing
            return None
        return (spec.origin or next(iter(spec.submodule_search_locations or ()), None)) if spec else None
    if kind == "jar":
        return _jar(name)
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in _FOLDERS[kind]())
    if kind == "program":
        return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
    return next(filter(os.path.exists, paths), None)


def require_program(name: str) -> None:
    if not shutil.which(name):
        raise NoVerdict(f"cannot run {name!r}: no such program, or it is not executable")


def users_class_path() -> list[str]:
    """The entries of CLASSPATH, with `lib/*` expanded as the JVM does it."""
    entries = _listed("CLASSPATH")
    return [path for each in entries for path in (_jars_in(each[:-1]) if each.endswith("*") else [each])]


def _jars_in(folder: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(os.path.abspath(folder)), "*.jar")))


def _jar(name: str) -> str | None:
    """The user's own comes first, and may have a version in its name."""
    named = re.compile(re.escape(name.removesuffix(".jar")) + r"(-[0-9][^/]*)?\.jar")
    own = [*(jar for folder in _listed("TAILPROOF_JARS") for jar in _jars_in(folder)), *users_class_path()]
    paths = [*(path for path in own if named.fullmatch(os.path.basename(path))), f"{DEBIAN_JARS}/{name}"]
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def _listed(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _server_folders() -> list[str]:
    """Debian keeps these off an ordinary user's path. The newest PostgreSQL comes first."""
    return ["/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/[1-9][0-9]/bin"), reverse=True)]


def _node_folders() -> list[str]:
    """Where a script in the current directory would look."""
    parts = os.getcwd().split(os.sep)
    upwards = [os.sep.join([*parts[:depth], "node_modules"]) for depth in range(len(parts), 0, -1)]
    return [*upwards, *_listed("NODE_PATH"), "/usr/share/nodejs"]


_FOLDERS: dict[str, Callable[[], list[str]]] = {
    "program": lambda: [*_listed("PATH"), *_server_folders()],
    "package": _node_folders,
    "header": lambda: [
        *_listed("CPATH"),
        *(f"{each}/include" for each in _listed("CONDA_PREFIX")),
        "/usr/local/include",
        "/usr/include",
    ],
    "source": lambda: [*_listed("GOPATH"), DEBIAN_GOPATH],
}
