"""rotatelogs rotates where a read from its stdin ends, even within a line."""

import subprocess

from evidence import CAP, conclude, records, scratch, spans, stored

FILES = 100  # so many that none is overwritten, however the reads fall

with scratch() as directory:
    command = ["rotatelogs", "-n", str(FILES), str(directory / "app.log"), f"{CAP}B"]
    subprocess.run(command, input="\n".join(records(1, 2000)) + "\n", text=True, check=True)
    torn = sum(not path.read_bytes().endswith(b"\n") for path in directory.iterdir())
    split = sorted(set(range(1, 2001)) - set(stored(directory)))
conclude(
    torn > 0, f"of 2,000 records at once, {spans(split)} are in no file whole; {torn} files end in mid-line"
)
