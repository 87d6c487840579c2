"""Reads a logging set-up that the user brings: a Python config or factory, or a JVM logger's XML.

The real library loads the config as it is written, with two changes: its files lie in the scratch directory,
and its limits shrink in proportion (`plan.py`). A handler that leads to no file is never made, so none can
reach a host.
"""

import os

from tailproof.loggers.manifest import Adapter
from tailproof.spec.errors import NoVerdict

SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".conf", ".cfg", ".xml")
LARGEST = 1 << 20  # bytes in a config file


def is_own(name: str) -> bool:
    return ":" in name or source_and_handler(name)[0].lower().endswith(SUFFIXES)


def is_xml(name: str) -> bool:
    return source_and_handler(name)[0].lower().endswith(".xml")


def start(name: str) -> Adapter:
    source, handler = source_and_handler(name)
    if is_xml(name):
        from tailproof.loggers.own import jvm_config

        return jvm_config.start(source, read_file(source), handler)
    from tailproof.loggers.own import python_config

    if source.lower().endswith(SUFFIXES):
        return python_config.from_file(source, read_file(source), handler)
    return python_config.from_module(source, handler)


def source_and_handler(name: str) -> tuple[str, str | None]:
    """`logging.yaml#errors` chooses among several file handlers."""
    if "#" not in name or os.path.exists(name):
        return name, None
    source, _, handler = name.rpartition("#")
    return source, handler


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise NoVerdict(f"cannot read {path}: {error.strerror}") from None
    if len(data) > LARGEST:
        raise NoVerdict(f"{path} is larger than 1 MiB, which is the limit for a config")
    return data
