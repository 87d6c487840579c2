"""PostgreSQL's logging collector. A record is the message of a `RAISE LOG`."""

import os

from tailproof.loggers.debian import version_of
from tailproof.loggers.manifest import Logger
from tailproof.loggers.service import Service

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "port": "{port}",
    "unix_socket_directories": "",
    "logging_collector": "on",
    "log_directory": "{dir}",
    "log_rotation_size": "{units}",
    "log_rotation_age": "0",
    "log_min_error_statement": "panic",  # or each record would be logged again, as part of its statement
    "log_error_verbosity": "terse",  # or a line of context would follow, in a write of its own
    # A small and idle database starts and stops sooner.
    "shared_buffers": "1MB",
    "max_connections": "8",
    "dynamic_shared_memory_type": "mmap",
    "fsync": "off",
    "autovacuum": "off",
    "max_logical_replication_workers": "0",
}
VARIANTS = {
    "daily": {"log_rotation_size": "0", "log_rotation_age": "1d", "log_timezone": "UTC"},
    "plain": {"log_rotation_size": "0", "log_filename": "postgresql.log"},
}


def start(logger: Logger) -> list[str]:
    postgres = logger.need("program:postgres")
    programs = os.path.dirname(os.path.realpath(postgres))
    settings = dict(SETTINGS)
    for variant in logger.variants:
        settings |= VARIANTS.get(variant, {})
    psql = [f"{programs}/psql", "-X", "-q", "host=127.0.0.1 port={port} user=postgres sslmode=disable"]
    initdb = [f"{programs}/initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "postgres", "-A", "trust"]
    return Service.of(
        logger,
        version_of(f"postgresql-{os.path.basename(os.path.dirname(programs))}", postgres),
        [postgres, "-D", "{state}", *(f"--{name}={value}" for name, value in settings.items())],
        send=[*psql, "-c", "DO $$BEGIN RAISE LOG '{record}'; END$$"],
        setup=[*initdb, "--wal-segsize=1", "{state}"],
        stop_signal="INT",
        # It names its files by the second, and no cap of real size is reached twice in one.
        gap_ms=0 if logger.declares["cap"] == "none" else 1000,
    ).as_command()
