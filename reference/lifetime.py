"""The two moments that a host forgets to tell a writer of: the end of the process, and a fork."""

import atexit
import os
import sys
import weakref
from importlib import import_module

from .interrupts import forget_the_parent


class Writer:
    def close(self) -> None:
        """Called at exit, even if the host has called it already."""

    def _before_fork(self) -> None:
        """Called in the parent."""

    def _after_fork(self) -> None:
        """Called in the child, where no other thread is left, and any lock may be held for good."""


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def watch(writer: Writer) -> None:
    """Close the writer at exit, and tell it of each fork. This does not keep it alive."""
    _writers.add(writer)


def _at_exit() -> None:
    for writer in list(_writers):
        writer.close()


def _in_parent() -> None:
    for writer in list(_writers):
        writer._before_fork()


def _in_child() -> None:
    forget_the_parent()
    for writer in list(_writers):
        writer._after_fork()


def close_with_the_worker(writer: Writer) -> None:
    """A worker of `multiprocessing` ends by `os._exit`. That skips `atexit`, but not its own finalizers."""
    if "multiprocessing.util" in sys.modules and import_module("multiprocessing").parent_process():
        import_module("multiprocessing.util").Finalize(None, writer.close, exitpriority=0)


atexit.register(_at_exit)
os.register_at_fork(before=_in_parent, after_in_child=_in_child)
