"""supervisord, as it logs the output of a program.

That program is `cat`. supervisord gives it no input, so it opens a pipe of the adapter's through /proc.
"""

import os
import select
import signal
import sys
import time
from functools import partial
from typing import IO

from tailproof.loggers.asleep import is_asleep
from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import BurstHost, Process, Program
from tailproof.loggers.supervisord.forked import Forked
from tailproof.spec.errors import NoVerdict

# supervisord sleeps for a second before it starts its programs, and starts none if it cannot open the log.
# The adapter gives up soon after that second, or its own wait would count as a hang of the logger.
START_SLEEP_SECONDS = 1.5
GLANCE_SECONDS = 0.55  # each glance costs dozens of calls, and the second comes just after the start

# There is no section for a server, so it listens on no socket. Its own errors go to stderr.
# The stop signal does nothing, so that cat ends only once it has passed on all its input.
# In the C locale, cat starts without opening dozens of files.
CONFIG = """
[supervisord]
nodaemon = true
silent = true
user = {user}
loglevel = error
logfile = /dev/stderr
logfile_maxbytes = 0
pidfile = %(here)s/supervisord.pid
childlogdir = %(here)s
nocleanup = true

[program:app]
command = cat /proc/{pid}/fd/{fd}
environment = LC_ALL=C
startsecs = 0
autorestart = false
stopsignal = CONT
stopwaitsecs = 60
stderr_logfile = NONE
stdout_logfile = %(here)s/app.log
stdout_logfile_maxbytes = {cap}
stdout_logfile_backups = {backups}
"""


class Supervised(Program):
    reopen_signal = signal.SIGUSR2

    def __init__(self, directory: str, max_bytes: int, keep: int) -> None:
        unused, fd = os.pipe()
        os.close(unused)
        self._records = os.fdopen(fd, "wb", buffering=0)
        path = os.path.join(directory, "supervisord.conf")
        with open(path, "w") as config:
            config.write(
                CONFIG.format(user=os.getuid(), pid=os.getpid(), fd=fd, cap=max_bytes, backups=keep - 1)
            )
        super().__init__(["--configuration", path])

    def _launch(self, stderr: int) -> tuple[Process, IO[bytes]]:
        from supervisor.supervisord import main

        return Forked(partial(main, self._command), stderr), self._records

    def send(self, events: list[str]) -> None:
        if not self._sent:
            self._await_reader()
        self._write(events)

    def _await_reader(self) -> None:
        """A pipe with no reader polls as an error. Only time asleep counts, which no slow machine adds to."""
        unread = select.poll()
        unread.register(self._records, select.POLLERR)
        asleep = 0.0
        while unread.poll(0) and self._process.poll() is None and asleep < START_SLEEP_SECONDS:
            time.sleep(GLANCE_SECONDS)
            if unread.poll(0) and is_asleep(self._process.pid):
                asleep += GLANCE_SECONDS

    def close(self) -> None:
        self._notice_exit()
        self._records.close()
        self._signal(signal.SIGTERM)
        super().close()


def start(logger: Logger) -> BurstHost:
    if sys.platform != "linux":
        raise NoVerdict("the adapter for supervisord needs Linux")
    import supervisor.process  # once for all runs, although it would import this only later
    import supervisor.supervisord

    return BurstHost.of(logger, supervisor.options.VERSION, Supervised)
