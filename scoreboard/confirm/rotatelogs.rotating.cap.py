"""rotatelogs checks the size once for each read from its stdin, however many records that holds."""

import subprocess

from evidence import CAP, KEEP, RECORD_BYTES, conclude, largest, records, scratch

with scratch() as directory:
    command = ["rotatelogs", "-n", str(KEEP), str(directory / "app.log"), f"{CAP}B"]
    subprocess.run(command, input="\n".join(records(1, 200)) + "\n", text=True, check=True)
    size = largest(directory)
conclude(
    size >= CAP + RECORD_BYTES, f"200 records at once made a file of {size:,} bytes; the limit is {CAP:,}"
)
