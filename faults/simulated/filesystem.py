"""The filesystem of pyfakefs, with a fast path for absolute, normalised paths.

pyfakefs parses a path several times for each call, to allow for Windows, bytes and symlinks. Nearly every
path in a scenario is absolute and normalised already, and needs none of that.
"""

import errno
import posixpath
from functools import lru_cache
from stat import S_IFDIR, S_IFMT, S_IFREG, S_IRUSR, S_IRWXU
from typing import Any

from pyfakefs.fake_filesystem import FakeFilesystem

_OPEN_DIRECTORY = S_IFDIR | S_IRWXU
_READABLE_FILE = S_IFREG | S_IRUSR
_MISSING = object()


@lru_cache(maxsize=1024)
def _is_plain(path: object) -> bool:
    if not isinstance(path, str) or path == "/" or path.startswith("//"):
        return False
    return path.startswith("/") and posixpath.normpath(path) == path


class QuickFilesystem(FakeFilesystem):
    _has_symlinks = False

    def create_symlink(self, *arguments: Any, **options: Any) -> Any:
        self._has_symlinks = True
        return super().create_symlink(*arguments, **options)

    def resolve_path(self, file_path: Any, allow_fd: bool = False) -> Any:
        if _is_plain(file_path) and not self._has_symlinks:
            return file_path
        return super().resolve_path(file_path, allow_fd)

    def _look_up(self, path: Any) -> Any:
        """The node, `_MISSING`, or None if a symlink, a permission or a special file may have a say."""
        if self._has_symlinks or not _is_plain(path) or path == self.devnull:
            return None
        node: Any = self.root
        is_directory = True
        for name in path[1:].split("/"):
            if not is_directory:
                return None
            if (node := node.entries.get(name)) is None:
                return _MISSING
            mode = node.stat_result.st_mode
            is_directory = S_IFMT(mode) | mode & S_IRWXU == _OPEN_DIRECTORY
            if not is_directory and S_IFMT(mode) | mode & S_IRUSR != _READABLE_FILE:
                return None
        return node

    def _existing(self, path: Any) -> Any:
        if (node := self._look_up(path)) is _MISSING:
            self.raise_os_error(errno.ENOENT, path)
        return node

    def get_object_from_normpath(self, file_path: Any, *arguments: Any, **options: Any) -> Any:
        node = self._existing(file_path)
        return super().get_object_from_normpath(file_path, *arguments, **options) if node is None else node

    def lresolve(self, path: Any) -> Any:
        node = self._existing(path)
        return super().lresolve(path) if node is None else node

    def stat(self, entry_path: Any, follow_symlinks: bool = True) -> Any:
        node = self._existing(entry_path)
        return super().stat(entry_path, follow_symlinks) if node is None else node.stat_result.copy()

    def exists(self, file_path: Any, check_link: bool = False) -> bool:
        node = self._look_up(file_path)
        return super().exists(file_path, check_link) if node is None else node is not _MISSING

    def _is_of_type(self, path: Any, st_flag: int, *arguments: Any, **options: Any) -> bool:
        if (node := self._look_up(path)) is None:
            return super()._is_of_type(path, st_flag, *arguments, **options)
        return node is not _MISSING and S_IFMT(node.stat_result.st_mode) == st_flag

    def ends_with_path_separator(self, path: Any) -> bool:
        return not _is_plain(path) and super().ends_with_path_separator(path)

    def absnormpath(self, path: Any) -> Any:
        return path if _is_plain(path) else super().absnormpath(path)

    def splitpath(self, path: Any) -> Any:
        return posixpath.split(path) if _is_plain(path) else super().splitpath(path)

    def _path_components(self, path: Any) -> Any:
        return path[1:].split("/") if _is_plain(path) else super()._path_components(path)
