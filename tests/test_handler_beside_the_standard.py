"""The handlers against the standard library's: CPython's own tests, and random runs of both by size."""

import gzip
import logging
import logging.handlers
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tailproof.properties.rotating.handling import gzip_rotator, log
from tailproof.reference.handlers import RotatingFileHandler

Standard = logging.handlers.RotatingFileHandler
HAS_TESTS = find_spec("test") and find_spec("test.test_logging")


@pytest.mark.skipif(not HAS_TESTS, reason="this Python comes without its test package")
@pytest.mark.parametrize(("name", "least"), [("RotatingFileHandler", 6), ("TimedRotatingFileHandler", 12)])
def test_cpythons_own_tests_pass(name, least):
    """In a process of their own, as they expect `logging` to be untouched."""
    script = f"""
import logging.handlers, unittest
from tailproof.reference import handlers

logging.handlers.{name} = handlers.{name}
unittest.main("test.test_logging", "{name}Test")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    summary = re.search(r"Ran (\d+) tests .*\n\nOK\n", done.stderr)
    assert summary and int(summary[1]) >= least, done.stderr


ENCODINGS = [None, "locale", "ascii", "latin-1", "utf-8", "utf-8-sig", "utf-16", "utf-32-be", "iso2022_jp"]
arguments = st.fixed_dictionaries(
    {
        "mode": st.sampled_from(["a", "a", "w", "x", "a+", "w+", "r+", "r", "at", "ab", "wb"]),
        "maxBytes": st.sampled_from([0, -1, 1]) | st.integers(10, 120),
        "backupCount": st.sampled_from([0, -1, 1, 2, 3, 99]),
        "encoding": st.sampled_from(ENCODINGS),
        "delay": st.booleans(),
        "errors": st.sampled_from([None, None, "strict", "replace", "ignore"]),
    }
)
found_files = st.dictionaries(
    st.sampled_from(["app.log", "app.log", "app.log.1", "app.log.2", "app.log.3", "app.log.5"]),
    st.tuples(st.sampled_from(["file", "file", "torn", "link", "dangling link"]), st.integers(0, 30)),
)
paddings = st.builds(str.__mul__, st.sampled_from("xxxxé€\n\ud800"), st.integers(0, 40))
steps = st.lists(st.one_of(*[paddings] * 4, st.sampled_from(["restart", "doRollover", "close"])), max_size=25)


def run(kind, options, files, hooks, steps):
    """Each record begins with a tag, as does each line that was there. Returns those that are left."""
    encoding = options["encoding"] if options["encoding"] not in (None, "locale") else "utf-8"
    tags = {}

    def tag(name):
        tags[name] = f"<{name}>".encode(encoding).removeprefix("".encode(encoding))
        return f"<{name}>"

    def start():
        with suppress(OSError, ValueError):
            handler = kind(directory / "app.log", **options)
            handler.handleError = lambda record: None
            if hooks:
                handler.namer, handler.rotator = "{}.gz".format, gzip_rotator
            return handler

    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder)
        for name, (form, lines) in files.items():
            text = "".join(tag(f"{name}:{line}") + "\n" for line in range(lines // 5))
            path = directory / (f"target of {name}" if "link" in form else name)
            if form != "dangling link":
                path.write_bytes(text[: -1 if form == "torn" else None].encode(encoding) if text else b"")
            if "link" in form:
                os.symlink(path, directory / name)
        handler = start()
        for number, step in enumerate(steps):
            if handler and step in ("restart", "close", "doRollover"):
                with suppress(OSError, ValueError):
                    handler.doRollover() if step == "doRollover" else handler.close()
            elif handler:
                log(handler, tag(number) + step)
            if step == "restart":
                handler = start()
        if handler:
            handler.close()
        contents = [
            (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
            for path in directory.iterdir()
            if not path.is_symlink()
        ]
    return {name for name, encoded in tags.items() if any(encoded in content for content in contents)}


def fill_files_alike(options, files, steps):
    """Whether both handlers end each file at the same record.

    The standard one takes the characters of a record for its bytes, and so passes `maxBytes`. It also
    drops what it cannot encode, and glues a record to a torn line, which leaves it more room.
    """
    one_byte = options["encoding"] in (None, "locale", "ascii", "latin-1", "utf-8")
    torn = files.get("app.log", ("file",))[0] == "torn" and {"restart", "close"} & set(steps)
    return one_byte and all(map(str.isascii, steps)) and not torn


@seed(0)
@settings(max_examples=600, deadline=None, database=None)
@given(arguments, found_files, st.booleans(), steps, st.booleans())
def test_it_never_keeps_less(options, files, hooks, steps, in_ascii):
    """Where its files fill sooner, their number is the only limit: given enough of them, it keeps no less."""
    if in_ascii:
        steps = [step if step.isascii() else "x" * len(step) for step in steps]
    theirs = run(Standard, options, files, hooks, steps)
    if options["maxBytes"] > 0 and options["backupCount"] > 0 and not fill_files_alike(options, files, steps):
        options = options | {"backupCount": 99}
    assert theirs <= run(RotatingFileHandler, options, files, hooks, steps)
