"""Rotating log files for `logging` that any number of processes may share, in place of the standard handlers.

This folder needs only the standard library and a POSIX system, and can be copied alone. Names in
comments, such as `rotating.cap`, are the rules of tailproof that the code beside them keeps.

Each record is written in a *turn*. The handler checks that its descriptors are still its own, locks the
log, checks that the path still leads to that file, rotates if that is due, and appends. So another
writer, logrotate, a failed call or a kill leaves nothing to get out of step. Whoever has locked the
file at the log's path may also change the backups.

Both handlers are built in the same layers, each a subclass of the one before: `following`, `taking_turns`,
`writing`, and then `size` or `timed`.
"""

from .size import RotatingFileHandler
from .timed import TimedRotatingFileHandler

__all__ = ["RotatingFileHandler", "TimedRotatingFileHandler"]
