"""Compressed files are read alike by the rules and by the audit."""

import io
import zipfile

import pytest
from commands import tailproof
from fsspec.compression import compr

from tailproof.audit import reader
from tailproof.spec.archives import FORMATS, content_of, unpack
from tailproof.spec.history import WHOLE_FILE_BYTES

TEXT = b"".join(b'{"seq": %d}\n' % number for number in range(1, 51))
each_format = pytest.mark.parametrize("suffix", FORMATS)


def packed(data, suffix):
    file = io.BytesIO()
    with compr[FORMATS[suffix].codec](file, mode="wb") as stream:
        stream.write(data)
    return file.getvalue()


@each_format
def test_only_a_whole_archive_has_no_flaw(suffix):
    whole = packed(TEXT, suffix)
    assert content_of(whole) == (TEXT, None)
    assert all(unpack(whole[:length], suffix).flaw for length in range(len(whole)))
    assert unpack(whole[:8] + bytes(len(whole) - 8), suffix).flaw
    assert unpack(TEXT, suffix).flaw == f"not in the {suffix} format"


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_all_streams_are_read_up_to_a_cut(suffix):
    whole = packed(TEXT, suffix)
    assert content_of(whole * 2) == (TEXT * 2, None)
    assert content_of(whole + whole[:8]) == (TEXT, "cut off")


def test_all_files_of_a_zip_are_read():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", "one\n")
        archive.writestr("folder/b", "two\n")
    assert content_of(file.getvalue()) == (b"one\ntwo\n", None)


@each_format
def test_unpacking_stops_at_the_limit(suffix):
    assert len(content_of(packed(bytes(2 * WHOLE_FILE_BYTES), suffix)).data) == WHOLE_FILE_BYTES + 1


@each_format
def test_the_audit_finds_a_gap_in_an_archive(suffix, tmp_path):
    (tmp_path / f"app.log.1{suffix}").write_bytes(packed(TEXT.replace(b'{"seq": 20}\n', b""), suffix))
    (tmp_path / "app.log").write_bytes(b'{"seq": 51}\n')
    assert "seq 20 is missing" in tailproof("audit", tmp_path).stdout


def test_the_audit_refuses_an_archive_that_unpacks_beyond_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MOST_UNPACKED_BYTES", 1000)
    (tmp_path / "app.log.1.bz2").write_bytes(packed((b"x" * 999 + b"\n") * 1000, ".bz2"))
    result = tailproof("audit", tmp_path)
    assert result.exit_code == 2 and "unpacks to more than" in result.output
