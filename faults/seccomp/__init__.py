"""The seccomp injector, which fails, shortens, holds and kills the file calls of an unmodified program.

`launcher` installs a seccomp filter (`syscalls`) that stops a thread at each file call, and the harness
sees the stop through ptrace. `tracer` receives the stops of all targets, and `supervisor` handles those of
one. `changed_files` finds a call that would change the user's own files. `decoding` and `lookup` work out
what any other call does, and `stopped_calls` lets the kernel carry it out when the gate allows. The harness
never makes a call in the program's place, so it does not have to imitate the kernel.

`locks` adds the locking calls, for several writers that take turns, and `probe` tests whether all this
works on the machine at hand.
"""
