"""Told to open its logs again while their directory is missing, gunicorn ends."""

import shutil
import signal
import subprocess
import time
from contextlib import suppress

from evidence import conclude, scratch

with scratch() as directory:
    (directory / "logs").mkdir()
    options = ["--bind", "127.0.0.1:0", "--access-logfile", str(directory / "logs/access.log")]
    command = ["gunicorn", *options, "wsgiref.simple_server:demo_app"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        time.sleep(3)
        was_running = server.poll() is None
        shutil.rmtree(directory / "logs")
        server.send_signal(signal.SIGUSR1)
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        status = server.poll()
        server.terminate()
conclude(was_running and status is not None, f"after the removal and SIGUSR1, its exit status was {status}")
