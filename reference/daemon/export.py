"""The export queue, and the one thread that empties it (daemon.export-bounds).

The lock is never held during a request, so recording does not wait for the collector. A batch
leaves the queue for good before it is sent, so it cannot be sent twice.
"""

import threading
from http import HTTPStatus

from ..daemon_schema import Json
from ..interrupts import holding
from .endpoint import Endpoint
from .otlp import encode_request
from .plan import plan_batch, plan_eviction


class Exporter:
    def __init__(self, endpoint: Endpoint, queue_spans: int, batch_spans: int, seconds: float) -> None:
        self._endpoint = endpoint
        self._queue_spans = queue_spans
        self._batch_spans = batch_spans
        self._seconds = seconds
        self._open = True
        self.errors = 0  # only the sender writes it
        self.start()

    def start(self) -> None:
        """Begin with an empty queue. A forked child does so again, and leaves the old one to its parent."""
        self._queue: list[Json] = []
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._sender = threading.Thread(target=self._send_batches, daemon=True)
        self._sender.start()

    def add(self, span: Json) -> int:
        """Queue a span, and return how many that evicted."""
        return holding(self._lock, self._add, span)

    def _add(self, span: Json) -> int:
        evicted = plan_eviction(len(self._queue), self._queue_spans)
        del self._queue[:evicted]
        self._queue.append(span)
        self._changed.notify_all()
        return evicted

    def discard(self) -> None:
        holding(self._lock, self._queue.clear)

    def close(self) -> None:
        """Send what can be sent in one deadline, and give up the rest (daemon.shutdown)."""
        holding(self._lock, self._stop)
        self._sender.join(self._seconds)
        self.discard()

    def _stop(self) -> None:
        self._open = False
        self._changed.notify_all()

    def _send_batches(self) -> None:
        while batch := self._next_batch():
            if not self._deliver(batch):
                self.errors += len(batch)

    def _next_batch(self) -> list[Json]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or not self._open)
            count = plan_batch(len(self._queue), self._batch_spans)
            batch = self._queue[:count]
            del self._queue[:count]
        return batch

    def _deliver(self, batch: list[Json]) -> bool:
        # Neither the response nor the exception is kept: either may hold the token (daemon.token).
        try:
            response = self._endpoint.post(encode_request(batch), self._seconds)
            return response.status < HTTPStatus.MULTIPLE_CHOICES and not response.rejected_spans()
        except Exception:  # daemon.export-failure: however it went wrong, the batch has failed
            return False
