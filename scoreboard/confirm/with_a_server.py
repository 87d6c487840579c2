"""Tells a server to open its logs again while their directory is missing."""

import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from evidence import conclude


def ends_without_its_directory(server: subprocess.Popen[bytes], logs: Path, start_seconds: float) -> None:
    """Concludes on whether the server, which has just been started, ends by itself."""
    with server:
        time.sleep(start_seconds)
        was_running = server.poll() is None
        shutil.rmtree(logs)
        server.send_signal(signal.SIGUSR1)
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        status = server.poll()
        server.terminate()
    conclude(
        was_running and status is not None, f"after the removal and SIGUSR1, its exit status was {status}"
    )
