"""Told to open its logs again while their directory is missing, gunicorn ends."""

import subprocess

from evidence import scratch
from with_a_server import ends_without_its_directory

with scratch() as directory:
    (directory / "logs").mkdir()
    options = ["--bind", "127.0.0.1:0", "--access-logfile", str(directory / "logs/access.log")]
    command = ["gunicorn", *options, "wsgiref.simple_server:demo_app"]
    server = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    ends_without_its_directory(server, directory / "logs", start_seconds=3)
