"""Versions of loggers that cannot tell their own."""

import os
import subprocess

UNKNOWN = "(version unknown)"
DEBIAN_FOLDERS = ("/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/share/", "/usr/include/")


def version_of(package: str, path: str) -> str:
    """The upstream version of the Debian package, if `path` is where such a package would put it."""
    if not os.path.realpath(path).startswith(DEBIAN_FOLDERS):
        return UNKNOWN
    query = ["dpkg-query", "--show", "--showformat=${source:Upstream-Version}", package]
    try:
        return (
            subprocess.run(query, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout or UNKNOWN
        )
    except OSError:
        return UNKNOWN
