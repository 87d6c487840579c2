"""Adapter processes with the feature `concurrent`, in which several threads serve requests."""

from tailproof.drivers.adapter.pool import Pool
from tailproof.drivers.adapter.process import PROTOCOL, AdapterProcess
from tailproof.faults.seccomp.callers import ThreadedChild
from tailproof.spec.history import Json
from tailproof.spec.steps.threads import THREADS


class ThreadedProcess(AdapterProcess):
    """Each thread is sent a `hello` of its own, whose reply shows which of the kernel's threads it is."""

    child: ThreadedChild

    def _take_hello(self, request: Json, reply: Json) -> None:
        thread = request.get("thread", 0)
        if not self.child.note_reply_of(thread) and thread:
            raise self.protocol_error(
                'lists the feature "concurrent", but does not answer each "thread" on a thread of its own'
                " that writes its replies to stdout itself"
            )
        if thread < THREADS[-1]:
            self.send({"op": "hello", "protocol": PROTOCOL, "thread": thread + 1})
        else:
            super()._take_hello(request, reply)


class ThreadedPool(Pool):
    process_class = ThreadedProcess
