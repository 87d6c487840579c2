"""The threads on which a host answers the requests that name one, for the feature `concurrent`."""

import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

Request = dict[str, Any]

# At Python's usual 5 ms, a thread would finish a burst before the next one got to run.
SWITCH_SECONDS = 0.000_01


class Callers:
    def __init__(self, answer: Callable[[Request], None]) -> None:
        self._answer = answer
        self._queues: dict[int, SimpleQueue[Request | None]] = {}
        self._threads: list[threading.Thread] = []

    def hand_over(self, request: Request) -> None:
        number = request["thread"]
        if number not in self._queues:
            sys.setswitchinterval(SWITCH_SECONDS)
            self._queues[number] = SimpleQueue()
            self._threads.append(threading.Thread(target=self._work, args=(number,), daemon=True))
            self._threads[-1].start()
        self._queues[number].put(request)

    def _work(self, number: int) -> None:
        for request in iter(self._queues[number].get, None):
            self._answer(request)

    def finish(self) -> None:
        for queue in self._queues.values():
            queue.put(None)
        for thread in self._threads:
            thread.join()
