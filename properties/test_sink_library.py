"""What the sink offers as a library, which the adapter protocol cannot see."""

import json
import logging

from tailproof.reference.sink import Sink

EVENT = {"type": "step", "seq": 1, "sessionId": "a", "ts": 1}


def test_a_warning_is_logged_once_and_names_the_session_and_the_cause(tmp_path, caplog):
    sink = Sink(tmp_path, max_bytes=10)
    with caplog.at_level(logging.WARNING):
        sink.emit(EVENT)
        sink.emit(EVENT)
        sink.emit({**EVENT, "sessionId": "../b"})
    assert caplog.messages == [
        "session 'a' has events that are too large for its file",
        "session '../b' is not recorded: its id is not safe as a file name",
    ]
    assert sink.stats() == {"warnings": 2, "lostEvents": 3}


def test_the_directory_is_made_with_its_parents(tmp_path):
    Sink(tmp_path / "x" / "y").emit(EVENT)
    assert json.loads((tmp_path / "x" / "y" / "a.ndjson").read_text()) == EVENT
