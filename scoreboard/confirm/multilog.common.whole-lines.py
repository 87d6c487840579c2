"""multilog rotates at the size, even within a line that began more than 2,000 bytes before it."""

import subprocess

from evidence import conclude, scratch

with scratch() as directory:
    subprocess.run(["multilog", "s200000", "n3", directory], input=(b"x" * 69_999 + b"\n") * 3, check=True)
    lengths = sorted(len(line) for path in directory.iterdir() for line in path.read_bytes().splitlines(True))
conclude(len(lengths) > 3, f"three lines of 70,000 bytes, with a size of 200,000, became lines of {lengths}")
