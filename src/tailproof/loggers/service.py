"""Describes a long-running program, and how to make it log. `tailproof.drivers.service` runs it.

Everywhere else a target is known by its command, as in the line that replays a failure. So a service
has one too: `python -m tailproof.loggers service DESCRIPTION PROGRAM ARGS...`. The checker reads that
command instead of running it.
"""

import json
import re
import signal
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from tailproof.hosts.host import Json
from tailproof.loggers import ADAPTER
from tailproof.loggers.manifest import Logger
from tailproof.spec.errors import NoVerdict

# The host is a literal and the port is the checker's own choice, so that no request can go anywhere else.
_LOOPBACK_URL = re.compile(r"http://(?P<host>127\.0\.0\.1|localhost|\[::1\]):\{port\}(?P<path>/[!-~]*)")
RECORD_URL = "http://127.0.0.1:{port}/{record}"
SIGNALS = ("TERM", "INT", "QUIT", "HUP", "USR1", "USR2", "WINCH", "ALRM")
MOST_CONFIG_BYTES = 1024 * 1024
_PREFIX = (*ADAPTER, "service")


@dataclass(frozen=True)
class Service:
    """Each command is a list of words, with placeholders. Raises NoVerdict if the parts do not fit."""

    name: str
    declares: Json
    command: list[str]
    http: str = ""  # a URL that makes it log {record}
    send: list[str] = field(default_factory=list)  # or a command that does
    setup: list[str] = field(default_factory=list)  # a command that prepares {state}
    config: str = ""  # the path of a template, whose filled copy is {config}
    stop_signal: str = "TERM"
    reopen_signal: str = ""
    user: str = ""  # whom to run it as, when the checker is root
    gap_ms: int = 0  # the time that passes before each record
    longest_record: int = 0  # bytes, unless the default for `http` or `send` applies

    def __post_init__(self) -> None:
        if bool(self.http) == bool(self.send):
            raise NoVerdict("say how to make the service log a record: by --http or by --send, but not both")
        if self.http and not _LOOPBACK_URL.fullmatch(self.http):
            raise NoVerdict(
                "--http must be on the loopback port that the checker chooses, and in ASCII with no spaces,"
                f" such as 'http://127.0.0.1:{{port}}/{{record}}', not {self.http!r:.200}"
            )
        if "{record}" not in (self.http or " ".join(self.send)):
            raise NoVerdict(f"--{'http' if self.http else 'send'} must have {{record}}, the text to log")
        if not {self.stop_signal, self.reopen_signal or "HUP"} <= set(SIGNALS):
            raise NoVerdict(f"a service's signals must be among {', '.join(SIGNALS)}")
        if self.stop_signal == self.reopen_signal:
            raise NoVerdict(f"SIG{self.stop_signal} cannot both stop the service and make it reopen its log")

    @property
    def host_and_path(self) -> tuple[str, str]:
        """Of the URL."""
        match = _LOOPBACK_URL.fullmatch(self.http)
        assert match
        return match["host"], match["path"]

    @classmethod
    def of(cls, logger: Logger, version: str, command: list[str], **fields: Any) -> Self:
        """A known server, as its manifest declares it."""
        return cls(logger.title(version), logger.declares, command, **fields)

    def as_command(self) -> list[str]:
        description = {key: value for key, value in asdict(self).items() if value and key != "command"}
        return [*_PREFIX, json.dumps(description, separators=(",", ":")), *self.command]

    @classmethod
    def described_by(cls, command: Sequence[str]) -> Self | None:
        """The reverse of `as_command`. None for any other command."""
        arguments = command[len(_PREFIX) :]
        if tuple(command[1 : len(_PREFIX)]) != _PREFIX[1:] or len(arguments) < 2:
            return None
        from tailproof.spec.validation import validate  # slow to import, and no adapter needs it

        try:
            description: Any = json.loads(arguments[0])
        except (ValueError, RecursionError):
            raise NoVerdict(f"a service's description must be JSON, not {arguments[0]!r:.200}") from None
        validate(description, "service.json", "the service's description is not valid")
        return cls(command=list(arguments[1:]), **description)


def read_template(path: str) -> str:
    """Bytes that are not UTF-8 are kept as surrogates, so the file may have another encoding."""
    if not path:
        return ""
    try:
        with open(path, "rb") as file:
            content = file.read(MOST_CONFIG_BYTES + 1)
    except OSError as error:
        raise NoVerdict(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MOST_CONFIG_BYTES:
        raise NoVerdict(f"{path} is too large: a config may have {MOST_CONFIG_BYTES:,} bytes")
    return content.decode(errors="surrogateescape")


def signal_named(name: str) -> signal.Signals:
    return signal.Signals[f"SIG{name}"]
