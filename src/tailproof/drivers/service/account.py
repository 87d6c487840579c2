"""The user that a service runs as.

Many servers refuse to run as root, or give up its rights in their workers. So a checker that is root runs a
service as another user. The service keeps the right to read every file, since the program may lie in root's
home, but it can change only what that user may, and what the checker has handed over.
"""

import os
import pwd
import shutil
from collections.abc import Callable
from contextlib import suppress

from tailproof.faults.disk import Disk
from tailproof.faults.proc import proc_field, proc_text
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Files

USUAL_USER = "nobody"
_CAPABILITIES = {"DAC_READ_SEARCH": 2, "SYS_PTRACE": 19}  # that Docker leaves out, with their numbers


class Account:
    """`name` is the user that was asked for, or empty."""

    def __init__(self, name: str) -> None:
        self.name = name or (USUAL_USER if os.geteuid() == 0 else "")
        self.prefix: list[str] = []  # for a command, so that it runs as this user
        self._owner: tuple[int, int] | None = None  # None for the checker's own user
        if not self.name:
            return
        try:
            user = pwd.getpwnam(self.name)
        except (KeyError, ValueError):
            raise NoVerdict(f"there is no user {self.name!r}; name another with --user") from None
        if user.pw_uid != os.geteuid():
            self._require_rights()
            self._owner = user.pw_uid, user.pw_gid
            self.prefix = [
                *("setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"),
                *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
                "--securebits=+no_setuid_fixup",  # or `access` would ignore that capability
                "--",
            ]

    def _require_rights(self) -> None:
        if os.geteuid() != 0:
            raise NoVerdict(f"only root can run the service as {self.name}; leave out --user")
        granted = int(proc_field(proc_text("/proc/self/status"), b"CapEff:"), 16)
        lacking = [f"the capability {name}" for name, bit in _CAPABILITIES.items() if not granted >> bit & 1]
        lacking += [] if shutil.which("setpriv") else ["the program setpriv"]
        if lacking:
            raise NoVerdict(
                f"to run the service as {self.name}, root needs {' and '.join(lacking)}. "
                "Run the check as an ordinary user, or give --user root if the service stays root"
            )

    def hand_over(self, file: str | int) -> None:
        """Make the user the owner of a path or a descriptor."""
        if self._owner:
            with suppress(FileNotFoundError):  # the service has just removed it
                os.chown(file, *self._owner, follow_symlinks=isinstance(file, int))

    def hand_over_tree(self, directory: str) -> None:
        if self._owner:
            self.hand_over(directory)
            for parent, directories, files in os.walk(directory):
                for name in directories + files:
                    self.hand_over(os.path.join(parent, name))


class HandedOverDisk(Disk):
    """A disk on which the files that the checker makes belong to the service, as they would in production."""

    def __init__(self, root: str, virtual_now: Callable[[], int] | None, account: Account) -> None:
        super().__init__(root, virtual_now=virtual_now)
        self._account = account

    def make_dir(self) -> None:
        super().make_dir()
        self._account.hand_over_tree(self.root)

    def scan(self) -> Files:
        """Every other change that the checker makes while a service runs ends with a scan."""
        self._account.hand_over_tree(self.root)
        return super().scan()
