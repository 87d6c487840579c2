"""Well-known programs that log their stdin."""

import os
import shutil

from tailproof.hosts.host import Json
from tailproof.loggers.debian import version_of
from tailproof.loggers.piped import PipeHost, filled
from tailproof.spec.errors import NoVerdict

# rotatelogs(8): a file is rotated "whenever it reaches" the size, so the last record may pass it. Under -n it
# "overwrites log files at startup", and with files in place may lose them out of order: retention is per
# instance. Nothing is promised about faults; it may exit, and leave the restart to its parent.
ROTATELOGS: Json = {
    "files": ["app.log*"],
    "cap": "one-record",
    "oversize": "whole",
    "onFault": {"write": "stop", "rotate": "stop"},
    "retention": "instance",
}

# svlogd(8): `s` is "the maximum file size of current". It rotates at that size, in mid-line if need be, or
# sooner at a newline within the last -l bytes. Old files are @TIMESTAMP.s, or .u while unfinished.
# The page says nothing of failed calls. The program prints "pausing", and tries again 3 s later.
SVLOGD: Json = {
    "files": ["current", "@*.s", "@*.u"],
    "cap": "hard",
    "oversize": "split",
    "onFault": {"write": "block", "rotate": "block"},
    "settleMs": 3500,
}


def rotatelogs() -> PipeHost:
    program, name = _find("rotatelogs", "apache2-utils")
    return PipeHost(filled([program, "-n", "{keep}", "{dir}/app.log", "{cap}B"]), name, ROTATELOGS)


def svlogd() -> PipeHost:
    program, name = _find("svlogd", "runit")

    def command_for(directory: str, max_bytes: int, keep: int) -> list[str]:
        line = max_bytes // 2  # svlogd(8) wants a size of at least twice -l, and a buffer above it
        if keep == 1 or line == 0:
            raise ValueError("n0 keeps every file, and -l 0 means the default")
        with open(os.path.join(directory, "config"), "w") as config:
            config.write(f"s{max_bytes}\nn{keep - 1}\n")
        return [program, "-l", str(line), "-b", str(max(1024, line + 1)), directory]

    return PipeHost(command_for, name, SVLOGD)


def _find(program: str, package: str) -> tuple[str, str]:
    """Its path, and its name with its version."""
    path = shutil.which(program)
    if not path:
        raise NoVerdict(f"{program} is not on the PATH. On Debian or Ubuntu, run: apt install {package}")
    return path, f"{program} {version_of(package, path)}"
