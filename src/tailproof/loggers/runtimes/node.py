"""Starts a logger's `adapter.cjs` in the protocol loop serve.cjs."""

import json
import os

from tailproof.loggers.manifest import Logger

LOOP = os.path.join(os.path.dirname(__file__), "serve.cjs")


def command(logger: Logger) -> list[str]:
    """The first package that the manifest needs is the logger."""
    packages = logger.needed("package")
    with open(os.path.join(packages[0], "package.json"), "rb") as description:
        version = json.load(description)["version"]
    # Node reads these certificates at every start, which is slow, and no logger needs them.
    node = ["/usr/bin/env", "-u", "NODE_EXTRA_CA_CERTS", logger.need("program:node")]
    return [*node, LOOP, logger.setup(version), logger.file("adapter.cjs"), *packages]
