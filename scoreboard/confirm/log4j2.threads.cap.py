"""Log4j 2 lets go of its lock between the look at the size and the write, so several threads find room."""

import subprocess

from driven import log4j2
from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch

THREADS = 8
TRIES = 10  # it is a race


def largest_file() -> int:
    with scratch() as directory:
        subprocess.run([*log4j2(directory, "Log4j2Threads.java"), *records(1, THREADS)], check=True)
        return largest(directory)


sizes = (largest_file() for _ in range(TRIES))
size = next((each for each in sizes if each > CAP + RECORD_BYTES), 0)
conclude(size > 0, f"with {THREADS} threads, a file grew to {size:,} bytes; the limit is {CAP:,}")
