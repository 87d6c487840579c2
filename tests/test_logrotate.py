"""The model of logrotate beside the real program, whose file calls the seccomp injector records."""

import gzip
import os
import sys
from datetime import datetime
from itertools import groupby

import pytest
from support import ROOT, need

from tailproof.drivers import Subject
from tailproof.faults.disk import Disk
from tailproof.hazards.outside.changes import Signal
from tailproof.hazards.outside.logrotate import LogrotateRun
from tailproof.hazards.outside.stanzas import read_stanzas
from tailproof.spec.archives import content_of
from tailproof.spec.history import Call, Tampered
from tailproof.spec.steps.common import Begin
from tailproof.spec.steps.outside import Stanza

SIGNAL = "the script runs"
POSTROTATE = "postrotate;mkdir {root}/signal;endscript"
DATED = "dateext;dateformat -%Y"  # so that midnight cannot come between the two runs

NUMBERED, PACKED = "app.log.1 app.log.2", "app.log.1.gz app.log.2.gz"
# Directives, and the files that earlier runs have left.
MODES = [
    (f"rotate 2;create;{POSTROTATE}", NUMBERED),
    (f"rotate 5;create 0604;{POSTROTATE}", "app.log.1 app.log.3"),
    (f"rotate 2;create;nocreate;{POSTROTATE}", NUMBERED),
    (f"rotate 2;create;compress;{POSTROTATE}", PACKED),
    (f"rotate 2;create;compress;delaycompress;{POSTROTATE}", "app.log.1 app.log.2.gz"),
    ("rotate 1;compress;delaycompress", "app.log.1"),
    ("rotate 2;compress;lastaction;mkdir {root}/signal;endscript", PACKED),
    ("rotate 2;copytruncate;create", NUMBERED),
    (f"rotate 2;copytruncate;compress;{POSTROTATE}", PACKED),
    ("rotate 2;copytruncate;compress;delaycompress", "app.log.1 app.log.2.gz"),
    ("rotate 2;copy", NUMBERED),
    (f"rotate 2;renamecopy;create;compress;{POSTROTATE}", PACKED),
    (f"create;{POSTROTATE}", ""),
    ("rotate 0;compress", ""),
    ("rotate 0;compress;delaycompress", ""),
    ("rotate 0;copytruncate", ""),
    ("rotate -1", NUMBERED),
    ("rotate 2;start 0", "app.log.0 app.log.1"),
    ("rotate 2;extension .log;compress", "app.1.log.gz"),
    ("rotate 2;addextension .old", "app.log.1.old"),
    ("rotate 1;olddir old;compress", "old/app.log.1.gz"),
    ("rotate 2;olddir {root}/old;create", "../old/app.log.1"),
    (f"rotate 2;{DATED};create;{POSTROTATE}", "app.log-2001 app.log-2002 app.log-2003"),
    (f"rotate 2;{DATED};compress;delaycompress", "app.log-2001.gz app.log-2002.gz app.log-2003"),
    (f"rotate 9;{DATED};copytruncate;compress", "app.log-2001.gz"),
]


@pytest.fixture(scope="module")
def caller():
    need("logrotate")
    with Subject(
        [sys.executable, str(ROOT / "tests/subjects/caller.py")], injector="seccomp"
    ).start() as each:
        yield each


def prepare(disk, directives, earlier, config):
    disk.put("app.log", b"the log\n", 0o640)
    for name in earlier.split():
        disk.make_folder(os.path.dirname(name))
        disk.put(name, gzip.compress(name.encode()) if name.endswith(".gz") else name.encode(), 0o640)
    config.write_text(f'"{disk.dir}/app.log" {{;{directives.format(root=disk.root)};}};'.replace(";", "\n"))
    config.chmod(0o600)
    return {file.inode: name for name, file in disk.files.items()}


def state(files, first_names, *, modes=False):
    """Each file's content, and the name that its inode had at first."""
    return {
        name.partition("-20")[0] if name.endswith(".backup") else name: (
            content_of(file.data).data,
            modes and file.mode,
            first_names.get(file.inode),
        )
        for name, file in files.items()
        if file.kind == "file"
    }


def real_states(caller, directives, earlier, config, before=None, meanwhile=None):
    """The files after each call that changes them. The calls that make one file count as one."""
    calls = []
    caller.begin(lambda name: "log", lambda record: isinstance(record, Call) and calls.append(record))
    try:
        names = prepare(caller.disk, directives, earlier, config)
        states = [state(caller.disk.files, names)]
        if before:
            caller.gate.before_call(*before, lambda: meanwhile(caller.disk))
        command = [need("logrotate"), "--force", "--state", os.devnull, str(config)]
        caller.send("run", {"dir": caller.disk.dir, "code": f"subprocess.run({command})"})
        assert caller.await_reply(10) and not caller.gate.interludes
        end = state(caller.disk.scan(), names, modes=True)  # it sets a mode by an ACL, which no record shows
    finally:
        caller.end()

    def file_being_made(call):
        return call.inode if call.creates or call.kind in ("write", "chmod", "fsync") else object()

    changes = [call for call in calls if call.creates or call.kind not in ("open", "stat", "read")]
    for _, group in groupby((call for call in changes if not call.errno), file_being_made):
        *_, last = group
        states.append(SIGNAL if last.name == "../signal" else state(last.files, names))
    return [*[each for each, _ in groupby(states)][1:], end]


def model_states(root, directives, earlier, config, before=None, meanwhile=None):
    disk = Disk(str(root))
    names, states = prepare(disk, directives, earlier, config), []
    (fields,) = read_stanzas(config).values()
    for event in LogrotateRun(
        disk, "app.log", Stanza(**fields), datetime.fromtimestamp(Begin().seconds)
    ).change():
        if isinstance(event, Tampered | Signal):
            states.append(SIGNAL if isinstance(event, Signal) else state(event.files, names))
        elif event == before:
            meanwhile(disk)
    return [*states, state(disk.files, names, modes=True)]


@pytest.mark.parametrize(("directives", "earlier"), MODES, ids=[directives for directives, _ in MODES])
def test_the_files_go_through_the_same_states(caller, tmp_path, directives, earlier):
    config = tmp_path / "logrotate.conf"
    real = real_states(caller, directives, earlier, config)
    assert len(real) > 1
    assert model_states(tmp_path / "model", directives, earlier, config) == real


def append_to(name):
    def append(disk):
        with open(disk.path(name), "ab") as file:
            file.write(b"meanwhile\n")
        disk.scan()

    return append


@pytest.mark.parametrize(
    ("directives", "phase", "call", "name", "survives"),
    [
        ("rotate 2;copytruncate", "truncate", ("truncate", 1), "app.log", False),
        ("rotate 2;compress", "unlink", ("unlink", 1), "app.log.1", False),
        ("rotate 2;compress", "compress", ("open", 1), "app.log.1", True),
        ("rotate 2;create", "create", ("open", 1), "app.log", True),  # logrotate sets this new file aside
    ],
)
def test_a_record_in_the_middle_of_a_run_has_the_same_fate(
    caller, tmp_path, directives, phase, call, name, survives
):
    config = tmp_path / "logrotate.conf"
    real = real_states(caller, directives, "", config, call, append_to(name))[-1]
    assert model_states(tmp_path / "model", directives, "", config, phase, append_to(name))[-1] == real
    assert any(b"meanwhile" in data for data, *_ in real.values()) == survives


def test_an_empty_log_is_left_alone_only_with_notifempty(tmp_path):
    for notifempty, names in (True, ["app.log"]), (False, ["app.log.1"]):
        disk = Disk(str(tmp_path / str(notifempty)))
        disk.put("app.log", b"")
        list(LogrotateRun(disk, "app.log", Stanza(rotate=1, notifempty=notifempty), datetime.now()).change())
        assert list(disk.files) == names
