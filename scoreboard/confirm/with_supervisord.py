"""Lets supervisord log a program that prints many records at once."""

import subprocess
from pathlib import Path

from evidence import CAP, records, scratch

RECORDS = 2000

# It has no section for a server, so it listens on no socket. The program stops supervisord when it is done.
CONFIG = """
[supervisord]
nodaemon = true
silent = true

[program:app]
command = sh -c 'cat records; sleep 1; kill $PPID'
startsecs = 0
autorestart = false
stderr_logfile = NONE
stdout_logfile = {directory}/app.log
stdout_logfile_maxbytes = {cap}
stdout_logfile_backups = 100
"""


def log_a_burst(directory: Path) -> None:
    with scratch() as home:
        (home / "records").write_text("\n".join(records(1, RECORDS)) + "\n")
        (home / "conf").write_text(CONFIG.format(directory=directory, cap=CAP))
        subprocess.run(["supervisord", "--configuration", "conf"], cwd=home, check=True, timeout=60)
