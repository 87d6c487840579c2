"""A web server that logs each path: `server.py PORT DIRECTORY [HABIT...]`. Without habits it is sound."""

import os
import signal
import socket
import sys

port, directory, *habits = sys.argv[1:]
log = None


def reopen(*_):
    global log
    if log and "leaks" not in habits:
        os.close(log)
    log = None


def write(line):
    global log
    log = log or os.open(f"{directory}/access.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    while line:
        line = line[os.write(log, line) :]


def serve(connection):
    path = connection.recv(8192).split()[1]
    if "has-a-database" in habits:
        with open(f"{directory}/data", "ab") as data:  # a failure here would end it
            data.write(b".")
    try:
        write(b"\n" if "logs-nothing" in habits else b"\nGET %s\n" % path)
    except OSError as error:
        if "dies" in habits:
            raise
        if "hangs" in habits:
            signal.pause()
        print(error, file=sys.stderr)
    connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")


if "cannot-start" in habits:
    sys.exit("the licence has expired")
if "daemonises" in habits:
    if os.fork():
        os._exit(0)
    os.setsid()
signal.signal(signal.SIGHUP, reopen)
listener = socket.create_server(("127.0.0.1", int(port)))
while True:
    with listener.accept()[0] as connection:
        serve(connection)
