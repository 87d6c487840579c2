"""A service's own files, such as its database and its pid file, which are neither faulted nor judged."""

import os
import shutil
import stat
import subprocess

from tailproof.drivers.service.account import Account
from tailproof.spec.errors import NoVerdict


class Home:
    """One writer's directories: `state`, which is {state}, `temp`, which is TMPDIR, and that of `config`."""

    def __init__(self, root: str, config_name: str, account: Account) -> None:
        self._root = root
        self.state, self.temp, self.config = f"{root}/state", f"{root}/temp", f"{root}/config/{config_name}"
        for directory in self.state, self.temp, f"{root}/config":
            os.mkdir(directory, 0o700)
        account.hand_over_tree(root)

    def write_config(self, text: str) -> None:
        with open(self.config, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)

    def save_to(self, copy: str) -> None:
        _copy_missing(self._root, copy)

    def restore_from(self, copy: str) -> None:
        """Undo what a scenario has changed. A database has a thousand files, so only those are copied."""
        _remove_changed(self._root, copy)
        _copy_missing(copy, self._root)


def _copy_missing(source: str, target: str) -> None:
    """`cp` keeps owners, times and FIFOs, which `shutil` does not."""
    command = ["cp", "-a", "-u", f"{source}/.", target]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise NoVerdict(f"cannot copy the service's own files: {done.stderr.strip():.500}")


def _remove_changed(directory: str, original: str) -> None:
    originals = {entry.name: _summary(entry) for entry in os.scandir(original)}
    for entry in list(os.scandir(directory)):
        is_directory = entry.is_dir(follow_symlinks=False)
        if _summary(entry) != originals.get(entry.name):
            (shutil.rmtree if is_directory else os.unlink)(entry.path)
        elif is_directory:
            _remove_changed(entry.path, f"{original}/{entry.name}")


def _summary(entry: os.DirEntry[str]) -> tuple[int, ...]:
    status = entry.stat(follow_symlinks=False)
    return (
        (status.st_mode,)
        if stat.S_ISDIR(status.st_mode)
        else (status.st_mode, status.st_size, status.st_mtime_ns)
    )
