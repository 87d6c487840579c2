"""The seccomp injector: fails, shortens, holds and kills the file calls of an unmodified program.

`launcher` puts a seccomp filter on the program that stops a thread at each file call, for the
harness to see through ptrace. `tracer` receives the stops and `supervisor` serves those of one
program. `decoding` says what a call is, and `attempts` lets the kernel carry it out when the gate
allows. The harness never makes a call in the program's place, so it has no kernel to imitate.
`locks` adds lock calls, for writers that take turns. `probe` proves that all this works on the
machine at hand.
"""
