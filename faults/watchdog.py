"""Cleans up after a harness, however it ends. Run as a script: `watchdog.py SCRATCH_DIRECTORY`.

It reads `+N` when process group N starts and `-N` when it has ended. At the end of input it kills
the groups that are left and removes the scratch directory.
"""

import os
import sys


def main() -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))

    # Imported late, because a harness that ends well kills its watchdog before this point.
    import contextlib
    import shutil
    import signal
    import time

    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    time.sleep(0.05)
    for parent, directories, _ in os.walk(sys.argv[1]):
        for name in directories:
            if not os.path.islink(path := os.path.join(parent, name)):
                os.chmod(path, 0o700)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
