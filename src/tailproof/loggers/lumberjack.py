"""Builds the adapter for lumberjack, which is lumberjack.go, into the user's cache. Nothing is downloaded."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tailproof.loggers.debian import version_of
from tailproof.spec.errors import NoVerdict

SOURCE = Path(__file__).with_suffix(".go")
PACKAGE = "src/gopkg.in/natefinch/lumberjack.v2"
DEBIAN_GOPATH = "/usr/share/gocode"
DEBIAN_PACKAGE = "golang-gopkg-natefinch-lumberjack.v2-dev"
INSTALL = f"On Debian or Ubuntu, run: apt install golang-go {DEBIAN_PACKAGE}"


def command() -> list[str]:
    roots = [*filter(None, os.environ.get("GOPATH", "").split(os.pathsep)), DEBIAN_GOPATH]
    root = next((Path(root) for root in roots if Path(root, PACKAGE, "lumberjack.go").is_file()), None)
    if not root:
        raise NoVerdict(f"there is no {PACKAGE} under GOPATH or {DEBIAN_GOPATH}. {INSTALL}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tailproof").absolute()
    try:
        sources = [SOURCE, *sorted((root / PACKAGE).glob("*.go"))]
        digest = hashlib.sha256(b"".join([bytes(root), *map(Path.read_bytes, sources)])).hexdigest()
        binary = cache / f"lumberjack-{digest[:16]}"
        if not binary.exists():
            _build(root, binary)
    except OSError as error:
        raise NoVerdict(f"cannot build lumberjack's adapter: {error}. XDG_CACHE_HOME says where.") from None
    return [str(binary)]


def _build(gopath: Path, binary: Path) -> None:
    go = shutil.which("go")
    if not go:
        raise NoVerdict(f"go is not on the PATH. {INSTALL}")
    version = version_of(DEBIAN_PACKAGE, str(gopath / PACKAGE))
    binary.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=binary.parent) as work:
        shutil.copy(SOURCE, work)
        settings = {"GO111MODULE": "off", "GOFLAGS": "", "GOPATH": str(gopath), "GOCACHE": f"{work}/cache"}
        build = subprocess.run(
            [go, "build", "-ldflags", f"-X 'main.version={version}'", "-o", "adapter", SOURCE.name],
            cwd=work,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if build.returncode:
            raise NoVerdict(f"go cannot build lumberjack's adapter:\n{build.stderr.strip()}")
        os.replace(Path(work, "adapter"), binary)  # at once, since another check may be building it too
