"""loguru measures a record in characters, so multi-byte text takes a file over the cap."""

from evidence import CAP, KEEP, conclude, largest, scratch
from loguru import logger

with scratch() as directory:
    logger.remove()
    logger.add(directory / "app.log", format="{message}", rotation=CAP, retention=KEEP - 1)
    logger.info("x" * 499)
    logger.info("€" * 300)  # 901 bytes, which a new file would hold
    logger.remove()
    size = largest(directory)
conclude(size > CAP, f"records of 500 and 901 bytes made a file of {size:,} bytes; rotation is {CAP:,}")
