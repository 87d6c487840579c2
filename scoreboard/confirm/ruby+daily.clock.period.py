"""On the day of 25 hours on which daylight saving ends, Logger begins new files from 23:00 on."""

import os
import subprocess

from driven import source
from evidence import conclude, scratch

START, TIMES = "2031-11-02T06:00", ["2031-11-02T12:00", "2031-11-02T23:10", "2031-11-02T23:20"]

with scratch() as directory:
    command = ["ruby", str(source("logger_at.rb")), str(directory / "app.log"), START, *TIMES]
    subprocess.run(command, check=True, env=os.environ | {"TZ": "America/New_York"})
    files = [path.name for path in sorted(directory.iterdir()) if "2031-11-02T" in path.read_text()]
conclude(len(files) > 1, f"three records of one day went to {', '.join(files)}")
