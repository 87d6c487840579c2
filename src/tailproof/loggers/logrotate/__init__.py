"""logrotate beside a plain writer, which appends each record in one call."""

import os
import subprocess
import tempfile
from functools import partial

from tailproof.loggers.debian import version_of
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import Logger

DIRECTIVES = {"gzip": "compress", "copytruncate": "copytruncate"}


class Writer:
    """Runs logrotate as soon as the file has passed the cap, as if cron came by after every record."""

    def __init__(self, logger: Logger, directory: str, max_bytes: int, keep: int) -> None:
        self._directory, self._cap = directory, max_bytes
        self._is_signalled = "copytruncate" not in logger.variants
        self._errors = 0
        directives = [DIRECTIVES[variant] for variant in logger.variants if variant in DIRECTIVES]
        lines = ['"./app.log" {', f"size {max_bytes}", f"rotate {keep - 1}", *directives, "}\n"]
        # Not in the log's directory, which is faulted and may be removed.
        self._config = tempfile.TemporaryFile("w")  # noqa: SIM115 (it lasts as long as the writer)
        print(*lines, sep="\n", file=self._config, flush=True)
        config_path = f"/dev/fd/{self._config.fileno()}"
        self._command = [logger.need("program:logrotate"), "--state", os.devnull, config_path]
        self._fd = self._open()
        self._rotate_if_due()  # a kill may have come between a record and its run

    def _open(self) -> int:
        return os.open(
            os.path.join(self._directory, "app.log"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644
        )

    def emit(self, event: str) -> None:
        try:
            rest = event.encode() + b"\n"
            while rest:
                rest = rest[os.write(self._fd, rest) :]
        except OSError:
            self._errors += 1
        self._rotate_if_due()

    def _rotate_if_due(self) -> None:
        try:
            if os.fstat(self._fd).st_size > self._cap:
                self._run_logrotate()
        except OSError:
            self._errors += 1

    def _run_logrotate(self) -> None:
        done = subprocess.run(
            self._command,
            cwd=self._directory,
            pass_fds=[self._config.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            restore_signals=False,  # or the portable injector's full disk would kill it, by SIGXFSZ
        )
        self._errors += bool(done.returncode)
        if self._is_signalled:  # by a postrotate script
            self.reopen()

    def reopen(self) -> None:
        try:
            old, self._fd = self._fd, self._open()
            os.close(old)
        except OSError:
            self._errors += 1

    def close(self) -> None:
        os.close(self._fd)

    def errors(self) -> int:
        return self._errors


def start(logger: Logger) -> LoggerHost:
    version = version_of("logrotate", logger.need("program:logrotate"))
    return LoggerHost.of(logger, version, partial(Writer, logger))
