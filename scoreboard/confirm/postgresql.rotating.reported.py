"""When its logging collector cannot write, PostgreSQL loses the record and says so nowhere."""

import glob
import os
import resource
import signal
import subprocess
import time
from functools import partial

import psutil
from evidence import conclude, scratch

PROGRAMS = max(glob.glob("/usr/lib/postgresql/*/bin"))
if os.geteuid() == 0:  # as which it refuses to run
    os.setgid(65534)
    os.setuid(65534)

with scratch() as directory:
    data = directory / "data"
    run = partial(subprocess.run, check=True, cwd=directory, stdout=subprocess.DEVNULL)
    run([f"{PROGRAMS}/initdb", "--no-sync", "--no-locale", "-A", "trust", data])
    settings = [
        "--logging_collector=on",
        "--log_filename=pg.log",
        "--listen_addresses=",
        "-k",
        str(directory),
    ]
    server = subprocess.Popen(
        [f"{PROGRAMS}/postgres", "-D", data, *settings], cwd=directory, stderr=subprocess.PIPE
    )
    try:
        time.sleep(2)
        (collector,) = (
            each for each in psutil.Process(server.pid).children() if "logger" in each.cmdline()[0]
        )
        usual = collector.rlimit(resource.RLIMIT_FSIZE)
        for word, limit in ("first", usual[0]), ("second", 1), ("third", usual[0]):
            collector.rlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
            raising = f"SET log_min_error_statement = panic; DO $$BEGIN RAISE LOG '{word}'; END$$"
            run([f"{PROGRAMS}/psql", "-X", "-h", directory, "postgres", "-c", raising])
            time.sleep(0.3)
    finally:
        server.send_signal(signal.SIGINT)
        stderr = server.communicate()[1].decode()
    log = (data / "log/pg.log").read_text()
stored = [word for word in ("first", "second", "third") if f"LOG:  {word}" in log]
complaints = (stderr + log).count("could not write")
conclude(
    stored == ["first", "third"] and not complaints,
    f"the disk was full for the second of three records; the log has {stored}, with {complaints} complaints",
)
