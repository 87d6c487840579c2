"""`--logrotate FILE`: reading a config, and what a check says about a logger with its stanza."""

import json
import re
import subprocess
import sys

import pytest
from support import ROOT

from tailproof.check import Plan, Subject, check
from tailproof.hazards.outside.stanzas import read_stanzas, users_stanza
from tailproof.mutants import Mutant
from tailproof.mutants.outside import told
from tailproof.mutants.rotating_designs import ONE_FILE
from tailproof.report.headline import headline
from tailproof.report.outcome import Outcome
from tailproof.spec.errors import NoVerdict
from tailproof.spec.steps.outside import Stanza

WEB_SERVER = """\
# A comment, and a script with braces and a comment of its own.
/var/log/web/*.log "/var/log/a b/error.log"
/var/log/web/other.log
{
	daily
	missingok
	su www-data adm
	rotate = 14
	compress
	delaycompress
	notifempty
	create 0640 www-data adm
	sharedscripts
	prerotate
		if [ -d /etc/hooks ]; then { run-parts /etc/hooks; }; fi
	endscript
	postrotate
		# it is never run
		touch MARKER
}
	endscript
}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "conf").write_text(text.replace(";;", "\n"))
        return read_stanzas(tmp_path / "conf")

    return read


def test_a_stanza_as_packages_ship_them(read):
    fields = Stanza(
        rotate=14,
        create=True,
        permissions="0640",
        compress=True,
        delaycompress=True,
        notifempty=True,
        script="postrotate",
    ).as_json()
    paths = "/var/log/web/*.log", "/var/log/a b/error.log", "/var/log/web/other.log"
    assert read(WEB_SERVER) == dict.fromkeys(paths, fields)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("~/a.log {}", {}),
        ("compress;;rotate 3;;/a.log {;;nocompress;;};;rotate 9", {"rotate": 3}),
        ("/a.log {;;create root adm;;}", {"create": True}),
        ("/a.log {;;create;;renamecopy;;copytruncate;;}", {"copytruncate": True}),
        ("/a.log {;;olddir /var/old;;createolddir;;}", {"olddir": "../old"}),
        ("/log/* {;;olddir done/2;;}", {"olddir": "old"}),
        ("/a.log {;;hourly;;dateext;;}", {"dateformat": "-%Y%m%d%H"}),
        ("/a.log {;;dateformat .%s;;}", {}),
        ("/a.log {;;compress;;compresscmd /usr/bin/xz;;}", {"compress": True}),
        ("/a.log {\r;;lastaction\r;;kill 1\r;;endscript\r;;}\r;;", {"script": "lastaction"}),
    ],
)
def test_directives(read, text, fields):
    assert list(read(text).values()) == [fields]


def test_a_file_in_logrotate_d_gets_the_directives_that_precede_the_include(tmp_path):
    (tmp_path / "logrotate.conf").write_text("weekly\nrotate 4\ncreate\ninclude logrotate.d\ncompress\n")
    (tmp_path / "logrotate.d").mkdir()
    (tmp_path / "logrotate.d/app").write_text("/a.log {\nrotate 7\n}\n")
    assert read_stanzas(tmp_path / "logrotate.d/app") == {"/a.log": {"rotate": 7, "create": True}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "has no stanza"),
        ("\0", "binary"),
        ("include /etc/logrotate.d", "line 1: include is not followed"),
        ("/a.log {;;rotate 2;;compres;;}", "line 3: 'compres' is no directive"),
        ("/a.log {;;shred;;}", "shred has another program"),
        ("/a.log {;;compress;;compresscmd /opt/upload;;}", "not a known compressor"),
        ("/a.log {;;copy;;renamecopy;;}", "contradict"),
        ("/a.log {;;dateext;;dateformat /%Y;;}", "played as its dateformat"),
        ("/a.log {;;addextension /../x;;}", "played as its addextension"),
        ("/a.log {;;create 999;;}", "played as its permissions"),
        ("/a.log {;;rotate many;;}", "whole number"),
        ("/a.log {;;rotate;;}", "needs a value"),
        ("/log/* {;;}", "matches the rotated files too"),
        ("/a.log {;;postrotate;;true;;}", "line 2: postrotate has no endscript"),
        ("/a.log {;;daily", "no closing }"),
        ("/a.log", "no { follows"),
        ("{;;}", "must begin with the path"),
        ('"/a.log {;;}', "no closing quotation"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(NoVerdict, match=cause):
        read(text)


def test_the_names_of_the_log_files_choose_among_stanzas(read):
    stanzas = read("/x/term.log {;;rotate 1;;};;/x/hist*.log {;;rotate 2;;}")
    assert users_stanza(stanzas, {"files": ["term.log*"]}).rotate == 1
    assert users_stanza(stanzas, {"files": ["history.log*"]}).rotate == 2
    with pytest.raises(NoVerdict, match="do not single one out"):
        users_stanza(stanzas, {"files": ["app.log*"]})


WATCHES = Mutant("rotating-one-watched-file", "", "", ONE_FILE)
IS_TOLD = Mutant("rotating-one-reopened-file", "", "", (*ONE_FILE, *told("self.close()")))
SCRIPT = "postrotate;;true;;endscript"


@pytest.mark.parametrize(
    ("logger", "directives", "broken", "words"),
    [
        (IS_TOLD, f"create;;compress;;delaycompress;;{SCRIPT}", set(), "lost no record"),
        (IS_TOLD, f"create;;compress;;{SCRIPT}", set(), "can lose 10 records .* Add `delaycompress`"),
        (IS_TOLD, "copytruncate", set(), "can lose 10 records .* between the copy and the truncation"),
        (IS_TOLD, "create", {"outside.recovers"}, "lost no record"),  # all are in the rotated file
        (WATCHES, "compress", set(), "can lose 1 record in"),
        (WATCHES, f"create;;{SCRIPT}", set(), "lost no record .* Nothing stood in for its postrotate"),
    ],
)
def test_the_verdict_is_about_the_pair(read, logger, directives, broken, words):
    stanzas = read(f"/a.log {{;;rotate 2;;{directives};;}}")
    subject = Subject(profile="rotating", package=logger.package(), stanzas=stanzas)
    result = check(subject, Plan(budget=0, rules=("outside.*",), shrink_seconds=0))
    assert set(result.tally.findings) == broken
    assert re.search(words, str(headline(Outcome(results=[result]))))


def test_a_piped_program_with_a_stanza_whose_script_is_not_run(tmp_path):
    (tmp_path / "web").write_text(WEB_SERVER.replace("delaycompress", ""))
    options = "--files app.log --cap none --retention none --reopen-signal HUP --logrotate web --json r.json"
    program = [sys.executable, "-S", str(ROOT / "tests/subjects/reopening_program.py"), "{dir}/app.log"]
    command = ["pipe", *options.split(), "--rule=outside.*", "--budget=0", "-j1", "--", *program]
    done = subprocess.run([sys.executable, "-m", "tailproof", *command], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((tmp_path / "r.json").read_text())["runs"][0]["stanzaLoses"] == 10
    assert not (tmp_path / "MARKER").exists()
