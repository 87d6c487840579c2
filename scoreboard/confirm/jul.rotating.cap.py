"""FileHandler looks at the size only after a write, so it appends to a full file that a kill has left."""

from driven import jul, running
from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch

with scratch() as directory:
    (directory / "app.0.log").write_text("\n".join(records(1, 12)) + "\n")  # as just before a rotation
    with running(jul(directory)) as logger:
        logger.burst(records(13, 13))
        logger.close()
    size = largest(directory)
conclude(
    size > CAP + RECORD_BYTES, f"a start on a file of 1,080 bytes took it to {size:,}; the limit is {CAP:,}"
)
