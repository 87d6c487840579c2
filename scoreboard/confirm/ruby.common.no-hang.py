"""A Logger.new that fails keeps its lock on the file, and the next logger waits for it when it rotates."""

import subprocess

from driven import source
from evidence import CAP, KEEP, conclude, scratch

SECONDS = 10

with scratch() as directory:
    command = ["ruby", source("logger_again.rb"), directory / "app.log", CAP, KEEP]
    try:
        subprocess.run(list(map(str, command)), check=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        conclude(
            True,
            f"Logger.new met a full disk, and a second logger hung for {SECONDS} s in its first rotation",
        )
conclude(False, "the second logger wrote its 30 records")
