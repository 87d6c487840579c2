"""The filesystem of pyfakefs, with a fast path for absolute, normalised paths.

pyfakefs parses a path several times for each call, to allow for Windows, bytes and symlinks. Nearly every
path in a scenario is absolute and normalised already, and needs none of that.
"""

import posixpath
from functools import lru_cache
from typing import Any

from pyfakefs.fake_filesystem import FakeFilesystem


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

    def absnormpath(self, path: Any) -> Any:
        return path if _is_plain(path) else super().absnormpath(path)

    def splitpath(self, path: Any) -> Any:
        return posixpath.split(path) if _is_plain(path) else super().splitpath(path)

    def _path_components(self, path: Any) -> Any:
        return path[1:].split("/") if _is_plain(path) else super()._path_components(path)
