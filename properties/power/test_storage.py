"""The states that a loss of power can leave, from calls that are made up here."""

import pytest

from tailproof.hazards.power.rules.storage import Storage
from tailproof.spec.history import Call, File
from tailproof.spec.steps.power import LosePower


def files(**named):
    """Each is an inode and its data."""
    return {name: File(inode, "file", len(data), 0o644, data) for name, (inode, data) in named.items()}


def left(storage, **loss):
    return {name: file.data for name, file in storage.outcome(LosePower(**loss)).files.items()}


def write(storage, data, **call):
    storage.see(Call("write", "a", inode=1, stored=1, files=files(a=(1, data)), **call))


def sync(storage, name, inode=None, what="file", errno=0):
    storage.see(Call("fsync", name, inode=inode, sync=what, errno=errno, files=storage.live))


@pytest.fixture
def storage():
    storage = Storage()
    storage.write_back(files(a=(1, b"safe\n")))
    return storage


@pytest.mark.parametrize(
    ("loss", "data"),
    [
        ({"unsynced": "gone"}, b"safe\n"),
        ({"unsynced": "nuls"}, b"safe\n\0\0\0\0"),
        ({"unsynced": "cut"}, b"safe\nne"),
        ({"unsynced": "cut", "keep": -1}, b"safe\nnew"),
        ({"unsynced": "cut", "keep": -99}, b"safe\n"),
        ({"unsynced": "whole"}, b"safe\nnew\n"),
        ({"only": 2}, b"safe\nnew\n"),
    ],
)
def test_only_unsynced_data_meets_a_fate(storage, loss, data):
    write(storage, b"safe\nnew\n")
    assert left(storage, **loss) == {"a": data}


def test_what_makes_data_safe(storage):
    write(storage, b"safe\n1")
    sync(storage, "a", 1, errno=5)
    sync(storage, ".")
    assert left(storage) == {"a": b"safe\n"}
    sync(storage, "a", 1, "data")
    assert left(storage) == {"a": b"safe\n1"}
    write(storage, b"safe\n12", sync="data")
    assert left(storage) == {"a": b"safe\n12"}
    write(storage, b"safe\n123")
    sync(storage, "../elsewhere", what="filesystem")
    assert left(storage) == {"a": b"safe\n123"}


def test_a_truncation_may_persist_or_not(storage):
    storage.see(Call("truncate", "a", inode=1, files=files(a=(1, b""))))
    write(storage, b"safe\n")  # the same bytes, but not the ones that were synced
    assert left(storage) == {"a": b"safe\n"}
    assert left(storage, unsynced="cut", keep=0) == {"a": b""}


def test_overwritten_bytes_are_old_or_new(storage):
    write(storage, b"sAFE\nx")
    assert left(storage, unsynced="nuls") == {"a": b"safe\n\0"}
    assert left(storage, unsynced="cut", keep=1) == {"a": b"sAfe\n"}


def test_names_persist_in_order_until_the_directory_is_synced(storage):
    storage.see(Call("open", "b", inode=2, files=files(a=(1, b"safe\n"), b=(2, b""))))
    storage.see(
        Call("write", "b", inode=2, stored=3, sync="file", files=files(a=(1, b"safe\n"), b=(2, b"new")))
    )
    storage.see(Call("rename", "b", "a", inode=2, files=files(a=(2, b"new"))))
    assert [left(storage, undo=undo) for undo in (0, 1, 2, 3)] == [
        {"a": b"new"},
        {"a": b"safe\n", "b": b"new"},
        {"a": b"safe\n"},
        {"a": b"safe\n"},
    ]
    sync(storage, ".")
    assert left(storage, undo=3) == {"a": b"new"}


@pytest.mark.parametrize(("synced", "data"), [(False, b""), (True, b"new")])
def test_a_file_that_is_written_before_it_has_a_name(storage, synced, data):
    storage.see(Call("write", None, inode=2, stored=3, files=storage.live))
    if synced:
        sync(storage, None, 2)
    storage.see(Call("link", None, "b", inode=2, files=files(a=(1, b"safe\n"), b=(2, b"new"))))
    assert left(storage)["b"] == data


def test_a_later_sync_does_not_store_what_a_failed_one_was_for(storage):
    write(storage, b"safe\n1")
    storage.see(Call("fsync", "a", inode=1, sync="file", errno=5, injected=True, files=storage.live))
    write(storage, b"safe\n12")
    sync(storage, "a", 1)
    sync(storage, "../elsewhere", what="filesystem")
    assert left(storage) == {"a": b"safe\n\x002"}
    assert left(storage, unsynced="whole") == {"a": b"safe\n12"}
    write(storage, b"safe\n12", offset=5)
    assert left(storage) == {"a": b"safe\n\x002"}
    sync(storage, "a", 1)
    assert left(storage) == {"a": b"safe\n12"}


@pytest.mark.parametrize("what", ["data", "file"])
def test_a_write_that_syncs_itself_covers_only_its_range(storage, what):
    write(storage, b"safe\n1")
    write(storage, b"safe\n12", sync=what)
    assert left(storage) == {"a": b"safe\n\x002"}
