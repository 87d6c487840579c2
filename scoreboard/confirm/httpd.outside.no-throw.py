"""Told to open its logs again while their directory is missing, Apache httpd ends."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress

from evidence import conclude, scratch

with socket.create_server(("127.0.0.1", 0)) as finder:
    port = finder.getsockname()[1]
with scratch() as directory:
    (directory / "logs").mkdir()
    (directory / "httpd.conf").write_text(
        "LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so\n"
        f"ServerName localhost\nListen 127.0.0.1:{port}\nUser nobody\nGroup nogroup\n"
        "DefaultRuntimeDir .\nPidFile pid\nErrorLog error.log\nCustomLog logs/access.log %r\n"
    )
    command = ["/usr/sbin/apache2", "-D", "FOREGROUND", "-d", str(directory), "-f", "httpd.conf"]
    with subprocess.Popen(command, start_new_session=True) as server:
        time.sleep(1)
        was_running = server.poll() is None
        shutil.rmtree(directory / "logs")
        server.send_signal(signal.SIGUSR1)
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        status = server.poll()
        server.terminate()
conclude(was_running and status is not None, f"after the removal and SIGUSR1, its exit status was {status}")
