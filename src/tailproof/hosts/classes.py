"""Hosts a user's Python class, named as `MODULE:CLASS` or `FILE.py:CLASS`."""

import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from tailproof.hosts.daemon import DaemonHost
from tailproof.hosts.host import CONCURRENT, Host
from tailproof.spec.errors import NoVerdict


def host_for_class(profile: str, reference: str) -> Host:
    """The class may have the attributes `features` and `declares`."""
    factory = _load(reference)
    host = DaemonHost if profile == "daemon" else Host
    features, declares = getattr(factory, "features", ()), getattr(factory, "declares", None)
    if profile not in ("daemon", "exporter") and CONCURRENT not in features:
        features = [*features, CONCURRENT]
    return host(factory, reference.rpartition(":")[2], profile, features, declares)


def _load(reference: str) -> Any:
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise NoVerdict(f"name a class as MODULE:CLASS or FILE.py:CLASS, not {reference!r}")
    sys.path.insert(0, str(Path.cwd()))
    if module.endswith(".py"):
        module = _make_importable(Path(module).absolute())
    try:
        with redirect_stdout(sys.stderr):
            return attrgetter(name)(import_module(module))
    except Exception as error:
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise NoVerdict(f"cannot load {reference}: {cause}") from None


def _make_importable(file: Path) -> str:
    """The file's module name, within its packages so that its relative imports work."""
    if not file.is_file():
        raise NoVerdict(f"there is no file {file}")
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    sys.path.insert(0, str(root))
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
