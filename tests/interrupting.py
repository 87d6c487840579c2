"""Stands in for a signal that arrives at each line of a writer's code in turn.

    for interruption in at_each_line(sink, lines):  # modules
        writer = sink.Sink(fresh_directory())
        interruption.during(writer.emit, event)
        assert ..., interruption  # which prints as the file and the line

This is harsher than a real signal: it also strikes on the first line of a `finally`, and between the
end of a `with` block and its `__exit__`. Only the calling thread is interrupted.
"""

import sys
from itertools import count
from pathlib import Path


def press_ctrl_c():
    raise KeyboardInterrupt


class Interruption:
    """Calls `handler` once, just before the `number`th line that runs in `files`."""

    def __init__(self, files, number, handler):
        self.files, self.number, self.handler = files, number, handler
        self.lines_run = 0
        self.place = None  # until it has happened

    def __repr__(self):
        return f"interruption {self.number} at {self.place}"

    def during(self, action, *arguments):
        """Run the action. If the handler raises KeyboardInterrupt, the action has to let it through."""
        previous = sys.gettrace()
        sys.settrace(self._trace)
        try:
            action(*arguments)
        except KeyboardInterrupt:
            if not self.place:
                raise
        else:
            assert not (self.place and self.handler is press_ctrl_c), f"{self} was swallowed"
        finally:
            sys.settrace(previous)

    def _trace(self, frame, event, _):
        if self.place or frame.f_code.co_filename not in self.files:
            return None
        if event == "line":
            self.lines_run += 1
            if self.lines_run == self.number:
                self.place = f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
                self.handler()
        return self._trace


def at_each_line(*modules, handler=press_ctrl_c):
    """An `Interruption` for the first line, the second and so on. The last one comes too late to happen."""
    files = {module.__file__ for module in modules}
    for number in count(1):
        interruption = Interruption(files, number, handler)
        yield interruption
        if not interruption.place:
            assert number > 1, "no line of these modules ran"
            return
