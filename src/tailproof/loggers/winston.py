"""Starts the adapter for winston, which is winston.cjs."""

import os
import shutil

from tailproof.spec.errors import NoVerdict


def command() -> list[str]:
    node = shutil.which("node")
    if not node:
        raise NoVerdict("node is not on the PATH. Install Node.js, then run: npm install winston")
    return [node, os.path.join(os.path.dirname(__file__), "winston.cjs")]
