"""OpenTelemetry's C++ SDK: BatchSpanProcessor with the OTLP/HTTP exporter."""

import re
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cpp

LIBRARIES = ("exporter_otlp_http", "trace", "resources", "common")


def start(logger: Logger) -> list[str]:
    header = Path(logger.needed("header")[0])
    prefix = header.parents[2]
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    flags += [f"-lopentelemetry_{name}" for name in LIBRARIES]
    version = re.findall(r'OPENTELEMETRY_VERSION "(.*)"', header.read_text())[0]
    # With `no_proxy`, spans go to the checker's collector and nowhere else.
    return [
        "/usr/bin/env",
        "no_proxy=127.0.0.1",
        *cpp.command(logger, "opentelemetry-cpp-dev", flags, version),
    ]
