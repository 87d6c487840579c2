"""After a rotation has failed to open the new file, spdlog writes a short record to a null FILE."""

from signal import SIGSEGV

from evidence import conclude, scratch
from with_spdlog import after_a_failed_open

with scratch() as directory, after_a_failed_open(directory) as logger:
    logger.burst(["short"])  # it would have fitted into the old file, so no rotation is tried
    logger.close()
    status = logger.process.returncode
ending = "a segmentation fault" if status == -SIGSEGV else f"status {status}"
conclude(status == -SIGSEGV, f"after one rotation with no free descriptor, a short record ended in {ending}")
