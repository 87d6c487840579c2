"""On other people's machines, a check gives the same verdict or says why it has none."""

import os
import platform
import resource
import subprocess
import sys

import pytest
from support import ROOT, lacking, need

from tailproof.drivers import Subject
from tailproof.faults import portable
from tailproof.variants import fixtures, play

TAILPROOF = [sys.executable, "-m", "tailproof"]
REFERENCE = [*TAILPROOF, "adapter", "sink"]
MUTANT = [sys.executable, "-m", "tailproof.mutants", "sink-failed-stat-means-empty"]
FAILED_STAT = ROOT / "fixtures/sink/14-failed-stat.json"
# What Docker's default profile refuses, of the calls that a tracer or a runtime might try.
DOCKER = (
    "mount,keyctl,unshare,perf_event_open,open_by_handle_at,setns,kcmp,bpf,userfaultfd,io_uring_setup,"
    "pidfd_getfd,process_madvise,clone3=ENOSYS"
)


def replay(prefix, adapter, *options, scenario=FAILED_STAT, **environment):
    command = [*prefix, *TAILPROOF, "replay", *options, scenario, "--", *adapter]
    env = os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, cwd="/", env=env, timeout=300)


def under_filter(calls):
    if platform.machine() != "x86_64":
        pytest.skip("the filter has the numbers of x86-64")
    return [sys.executable, ROOT / "tests/subjects/under_filter.py", calls]


def as_nobody():
    """It may still read the interpreter, which can lie in root's home."""
    if os.geteuid():
        return []
    reading = [
        "--inh-caps=+dac_read_search",
        "--ambient-caps=+dac_read_search",
        "--securebits=+no_setuid_fixup",
    ]
    return [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", *reading]


@pytest.mark.parametrize("calls", [DOCKER, "process_vm_readv=ENOSYS", "process_vm_readv=EPERM"], ids=len)
def test_an_unprivileged_user_under_a_containers_filter_can_fault_a_call(calls):
    prefix = [*as_nobody(), *under_filter(calls)]
    assert replay(prefix, REFERENCE, "--injector=seccomp").returncode == 0
    caught = replay(prefix, MUTANT, "--injector=seccomp")
    assert (caught.returncode, "sink.cap" in caught.stdout) == (1, True)


def test_without_ptrace_auto_falls_back_with_a_notice_and_seccomp_gives_no_verdict(tmp_path):
    check = [*under_filter("ptrace"), *TAILPROOF, "check", "--budget=0", "-j1"]
    options = {"capture_output": True, "text": True, "cwd": tmp_path, "timeout": 300}
    done = subprocess.run([*check, "--", *REFERENCE], **options)
    assert (done.returncode, "portable injector" in done.stdout, "ptrace" in done.stderr) == (0, True, True)
    done = subprocess.run([*check, "--injector=seccomp", "--", *REFERENCE], **options)
    assert (done.returncode, "ptrace" in done.stderr) == (2, True)


@pytest.mark.parametrize("injector", ["seccomp", "portable"])
@pytest.mark.parametrize(("size", "scenario"), [("4k", "01-three-trims"), ("8m", "28-default-cap")])
def test_a_full_scratch_space_is_not_the_writers_fault(tmp_path, injector, size, scenario):
    mount = f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && exec "$@"'
    prefix = [
        need("unshare"),
        "--mount",
        *(["--map-root-user"] if os.geteuid() else []),
        "sh",
        "-c",
        mount,
        "sh",
    ]
    if subprocess.run([*prefix, "true"], env=os.environ | {"TMPDIR": str(tmp_path)}).returncode:
        lacking("a private tmpfs")
    path = ROOT / f"fixtures/sink/{scenario}.json"
    done = replay(prefix, REFERENCE, f"--injector={injector}", scenario=path, TMPDIR=str(tmp_path))
    assert (done.returncode, "the scratch space is full" in done.stderr) == (2, True)


def test_descriptors_from_1024_up():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    taken = [os.open(os.devnull, os.O_RDONLY) for _ in range(1024)]
    try:
        with Subject(REFERENCE, injector="seccomp").start() as target:
            run = play(target, fixtures("sink")[0], patience=10)
    finally:
        for fd in taken:
            os.close(fd)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert (run.judge.failures, run.cut_off, run.judge.checks["sink.trim"] > 0) == ({}, None, True)


def test_quiet_is_seen_where_the_states_of_threads_are_not(monkeypatch):
    monkeypatch.setattr(portable, "KNOWS_THREAD_STATES", False)
    with Subject([*TAILPROOF, "adapter", "mirror"], injector="portable").start() as target:
        run = play(target, fixtures("mirror")[0], patience=10)
    assert (run.judge.failures, run.cut_off, run.judge.checks["common.no-leak"]) == ({}, None, 1)
