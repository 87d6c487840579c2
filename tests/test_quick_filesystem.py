"""The short cuts of the simulated filesystem give pyfakefs's own answers."""

import pytest
from pyfakefs.fake_filesystem import FakeFilesystem

from tailproof.faults.simulated.filesystem import QuickFilesystem

PATHS = ["/", "/a", "/a/b", "/a/b/c", "/a/", "/a//b", "//a", "/a/./b", "/a/../a", "a/b", b"/a/b", "/a/link/b"]


def answers(filesystem, path, linked):
    filesystem.create_file("/a/b")
    if linked:
        filesystem.create_symlink("/a/link", "/a")
    for method in "resolve_path", "absnormpath", "splitpath", "_path_components", "exists", "isdir":
        yield method, getattr(filesystem, method)(path)


@pytest.mark.parametrize("linked", [False, True])
def test_it_answers_as_pyfakefs_does(linked):
    for path in PATHS:
        ours, theirs = (kind(path_separator="/") for kind in (QuickFilesystem, FakeFilesystem))
        assert list(answers(ours, path, linked)) == list(answers(theirs, path, linked)), path
