"""The short cuts of the simulated filesystem give pyfakefs's own answers."""

import itertools
import os

import pytest
from pyfakefs import helpers
from pyfakefs.fake_filesystem import FakeFilesystem

from tailproof.faults.simulated.filesystem import QuickFilesystem

PATHS = ["/", "/a", "/a/b", "/a/b/c", "/a/", "/a//b", "//a", "/a/./b", "/a/../a", "a/b", b"/a/b", "/a/link/b"]
PATHS += ["/a/link", "/a/missing", "/missing/b", "/dev/null"]
METHODS = ["resolve_path", "absnormpath", "splitpath", "_path_components", "ends_with_path_separator"]
METHODS += ["exists", "isdir", "isfile", "islink", "get_object_from_normpath", "lresolve", "stat"]


def answers(filesystem, path, linked, modes):
    file = filesystem.create_file("/a/b")
    if linked:
        filesystem.create_symlink("/a/link", "/a")
    for node, mode in zip((filesystem.get_object("/a"), file), modes, strict=True):
        node.st_mode = node.st_mode & ~0o777 | mode
    for method in METHODS:
        try:
            answer = getattr(filesystem, method)(path)
        except OSError as error:
            answer = os.strerror(error.errno)
        yield method, (answer.st_ino, answer.st_mode) if hasattr(answer, "st_ino") else answer


@pytest.mark.parametrize("user", [0, 1000])
@pytest.mark.parametrize("linked", [False, True])
def test_it_answers_as_pyfakefs_does(linked, user, monkeypatch):
    monkeypatch.setattr(helpers, "USER_ID", user)
    for path, *modes in itertools.product(PATHS, (0o755, 0o555, 0o300, 0o600), (0o644, 0o200)):
        ours, theirs = (
            list(answers(kind(path_separator="/"), path, linked, modes))
            for kind in (QuickFilesystem, FakeFilesystem)
        )
        assert ours == theirs, (path, modes)
