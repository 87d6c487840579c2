"""Told to open its logs again while their directory is missing, Apache httpd ends."""

import socket
import subprocess

from evidence import scratch
from with_a_server import ends_without_its_directory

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
    server = subprocess.Popen(command, start_new_session=True)
    ends_without_its_directory(server, directory / "logs", start_seconds=1)
