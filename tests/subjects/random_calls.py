"""`random_calls.py SEED`: makes random file calls in the current directory, and prints all that they did.

`../outside` must be a directory that it may use too.
"""

import ctypes
import hashlib
import json
import os
import random
import resource
import signal
import socket
import sys

NAMES = ["a", "b", "c", "sub/d"]
STEPS = 120

rng = random.Random(int(sys.argv[1]))
libc = ctypes.CDLL(None, use_errno=True)
descriptors, log, oversteps = [], [], []


def name():
    return rng.choice(NAMES)


def path():
    """One of the many ways to reach a file."""
    ways = [name(), name(), os.path.abspath(name()), f"../outside/way/{name()}", f"sub/../{name()}", "link"]
    return rng.choice([*ways, f"/proc/self/fd/{fd()}", f"/dev/fd/{fd()}", f"/proc/self/cwd/{name()}"])


def fd():
    return rng.choice(descriptors or [999])


def data():
    return rng.randbytes(rng.choice([0, 1, 7, 90, 5000]))


def remember(new):
    descriptors.append(new)
    return new


def open_a_file():
    flags = rng.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR]) | os.O_CREAT * (rng.random() < 0.8)
    for flag in os.O_APPEND, os.O_APPEND, os.O_TRUNC, os.O_EXCL, os.O_NOFOLLOW, os.O_DSYNC:
        flags |= flag * (rng.random() < 0.2)
    return remember(os.open(path(), flags, rng.choice([0o666, 0o600])))


def close():
    descriptors.remove(closing := fd()) if descriptors else (closing := 999)
    os.close(closing)


def write_in_a_child():
    target, text = fd(), data()
    if not (pid := os.fork()):
        try:
            os._exit(os.write(target, text) % 100)
        except OSError as error:
            os._exit(100 + error.errno)
    return os.waitpid(pid, 0)[1]


def write_without_retry():
    """Python would hide an EINTR."""
    text = data()
    return libc.write(fd(), text, len(text)) == -1 and ctypes.get_errno()


def send_a_file():
    """The kernel copies in rounds and stops at a signal, so the timer would make two runs differ."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        return os.sendfile(fd(), fd(), rng.choice([None, 0, 3]), rng.randrange(200))
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])


def link_a_nameless_file():
    new = remember(os.open(".", os.O_TMPFILE | os.O_RDWR, 0o644))
    os.write(new, data())
    source, target = f"/proc/self/fd/{new}".encode(), name().encode()
    return libc.linkat(-100, source, -100, target, 0x400) and ctypes.get_errno()


def write_through_an_outside_link():
    os.link(name(), "../outside/alias")
    try:
        with open("../outside/alias", "ab", buffering=0) as file:
            return file.write(data())
    finally:
        os.unlink("../outside/alias")


def limit_the_size():
    limit = rng.choice([100, 3000, resource.RLIM_INFINITY, resource.RLIM_INFINITY])
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


def bind_a_socket():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")


CALLS = {
    "open": open_a_file,
    "open again": open_a_file,
    "open once more": open_a_file,
    "close": close,
    "dup": lambda: remember(os.dup(fd())),
    "write": lambda: os.write(fd(), data()),
    "raw write": write_without_retry,
    "pwrite": lambda: os.pwrite(fd(), data(), rng.randrange(-1, 300)),
    "writev": lambda: os.writev(fd(), [data() for _ in range(rng.randrange(4))]),
    "pwritev2": lambda: os.pwritev(
        fd(), [data(), data()], rng.choice([-1, 0, 40]), rng.choice([0, 0x10, 0x2])
    ),
    "sendfile": send_a_file,
    "copy": lambda: os.copy_file_range(fd(), fd(), rng.randrange(200), 0, rng.choice([None, 10])),
    "child": write_in_a_child,
    "seek": lambda: os.lseek(fd(), rng.randrange(100), rng.randrange(3)),
    "read": lambda: os.read(fd(), 20).hex(),
    "stat": lambda: os.stat(path()).st_size,
    "ftruncate": lambda: os.ftruncate(fd(), rng.randrange(-1, 200)),
    "truncate": lambda: os.truncate(path(), rng.randrange(200)),
    "fallocate": lambda: os.posix_fallocate(fd(), 0, rng.randrange(1, 300)),
    "fsync": lambda: rng.choice([os.fsync, os.fdatasync])(fd()),
    "rename": lambda: os.rename(name(), f"../outside/way/{name()}"),
    "exchange": lambda: libc.renameat2(-100, name().encode(), -100, name().encode(), rng.choice([1, 2])),
    "unlink": lambda: os.unlink(rng.choice([name(), "link", "socket", "fifo"])),
    "link": lambda: os.link(name(), name()),
    "symlink": lambda: os.symlink(name(), "link"),
    "mkdir": lambda: os.mkdir("sub"),
    "chmod": lambda: os.chmod(path(), rng.choice([0o600, 0o644])),
    "umask": lambda: os.umask(rng.choice([0o022, 0o077])),
    "mknod": lambda: os.mknod(name()),
    "mkfifo": lambda: os.mkfifo("fifo"),
    "socket": bind_a_socket,
    "nameless": link_a_nameless_file,
    "alias": write_through_an_outside_link,
    "rlimit": limit_the_size,
}


def files():
    found = {}
    for each in [*NAMES, "link"]:
        if os.path.islink(each) or not os.path.isfile(each):
            continue
        with open(each, "rb") as file:
            found[each] = [os.stat(each).st_mode & 0o777, hashlib.sha1(file.read()).hexdigest()]
    return found


os.umask(0o022)
os.symlink(os.getcwd(), "../outside/way")
signal.signal(signal.SIGXFSZ, lambda *_: oversteps.append(1))
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
for _ in range(STEPS):
    call = rng.choice(list(CALLS))
    try:
        result = CALLS[call]()
    except OSError as error:
        result = os.strerror(error.errno)
    offsets = [os.lseek(each, 0, os.SEEK_CUR) for each in descriptors]
    log.append(
        {"call": call, "result": result, "offsets": offsets, "signals": len(oversteps), "files": files()}
    )
signal.setitimer(signal.ITIMER_REAL, 0)
print(json.dumps(log))
