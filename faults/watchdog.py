"""Cleans up after a harness, however it ends. Run as a script: `watchdog.py SCRATCH_DIRECTORY`.

The harness writes the line `+N` to its stdin when process group N starts, and `-N` when that has ended.
The input ends when the harness dies. It then kills the remaining groups and removes the directory.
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
