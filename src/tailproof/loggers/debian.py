"""Versions of loggers that cannot tell their own."""

import os
import subprocess

UNKNOWN = "(version unknown)"


def version_of(package: str, path: str) -> str:
    """The upstream version of the Debian package, if `path` is where such a package would put it."""
    if not os.path.realpath(path).startswith(("/usr/bin/", "/usr/sbin/", "/usr/share/", "/usr/include/")):
        return UNKNOWN
    query = ["dpkg-query", "--show", "--showformat=${source:Upstream-Version}", package]
    try:
        return (
            subprocess.run(query, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout or UNKNOWN
        )
    except OSError:
        return UNKNOWN
