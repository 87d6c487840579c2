"""If Logger cannot write a new file's header, it keeps a lock on that file, and later waits for it."""

import subprocess

from driven import source
from evidence import conclude, scratch

SECONDS = 10

with scratch() as directory:
    command = ["ruby", str(source("logger_daily.rb")), str(directory / "app.log")]
    try:
        subprocess.run(command, check=True, timeout=SECONDS, capture_output=True)
    except subprocess.TimeoutExpired:
        conclude(True, f"the disk was full at one midnight, and a later call hung for {SECONDS} s")
conclude(False, "the logger wrote its three days")
