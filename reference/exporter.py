"""The exporter: a bounded queue of spans, and one thread that posts them as OTLP/JSON.

Spans leave in the order in which they came, so two counts say whether a flush is done: how many have been
queued, and how many of those are finished, well or badly. The lock is never held during a request.
"""

import random
import secrets
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any, ClassVar
from urllib.parse import urlsplit

from .lifetime import Writer, watch
from .lines import encode
from .post import Response, post

HEADERS = {"Content-Type": b"application/json"}
RETRY_AFTER = "Retry-After"
RETRYABLE = (429, 502, 503, 504)  # exporter.no-retry
FIRST_PAUSE_SECONDS = 0.5
JITTER = (0.8, 1.2)
ID_BYTES = {"traceId": 16, "spanId": 8}
TIMES = ("startTimeUnixNano", "endTimeUnixNano")


class Exporter(Writer):
    """It has no files, so it ignores `directory`. `stats()["errors"]` counts the spans that were lost."""

    declares: ClassVar[dict[str, bool]] = {"retries": True}

    def __init__(
        self, directory: object, endpoint: str, max_queue: int, max_batch: int, delay_ms: int, timeout_ms: int
    ) -> None:
        self._url = urlsplit(endpoint)
        self._max_queue, self._max_batch = max_queue, max_batch
        self._delay, self._timeout = delay_ms / 1000, timeout_ms / 1000
        self._is_open = True
        self._start()
        watch(self)

    def _start(self) -> None:
        self._queue: list[dict[str, Any]] = []
        self._queued = self._finished = self._flush_up_to = 0
        self._dropped = self._failed = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._send_batches, daemon=True).start()

    _after_fork = _start  # the old queue is the parent's to send

    def emit(self, name: str) -> None:
        with self._changed:
            if not self._is_open:  # exporter.after-close
                return
            if len(self._queue) >= self._max_queue:  # exporter.queue
                self._dropped += 1
                return
            self._queue.append(_span(name))
            self._queued += 1
            self._changed.notify_all()

    def flush(self) -> bool:
        with self._changed:
            last, failed = self._queued, self._failed
            self._flush_up_to = last
            self._changed.notify_all()
            in_time = self._changed.wait_for(lambda: self._finished >= last, self._timeout)
            return in_time and self._failed == failed  # exporter.flush

    def close(self) -> None:
        self.flush()
        with self._changed:
            self._is_open = False
            left = self._queued - self._finished
            self._finish(left, left)

    def stats(self) -> dict[str, int]:
        return {"errors": self._dropped + self._failed}

    def _finish(self, count: int, failed: int) -> None:
        self._finished += count
        self._failed += failed
        self._changed.notify_all()

    # The sender's thread.

    def _send_batches(self) -> None:
        while self._is_open:
            if batch := self._next_batch():
                failed = self._export(batch)
                with self._changed:
                    if self._is_open:  # otherwise `close` has counted them
                        self._finish(len(batch), failed)

    def _next_batch(self) -> list[dict[str, Any]]:
        with self._changed:
            self._changed.wait_for(self._is_wanted, self._delay)
            batch = self._queue[: self._max_batch]  # exporter.batch
            del self._queue[: self._max_batch]
            return batch

    def _is_wanted(self) -> bool:
        is_full = len(self._queue) >= self._max_batch
        return is_full or self._finished < self._flush_up_to or not self._is_open

    def _export(self, batch: list[dict[str, Any]]) -> int:
        """Returns how many of the spans are lost."""
        body = encode({"resourceSpans": [{"scopeSpans": [{"spans": batch}]}]})
        deadline, backoff = time.monotonic() + self._timeout, FIRST_PAUSE_SECONDS  # exporter.export-timeout
        while self._is_open:
            pause = backoff * random.uniform(*JITTER)
            try:
                response = post(self._url, HEADERS, body, deadline - time.monotonic())
                if response.status not in RETRYABLE:
                    return response.rejected_spans() if response.status == HTTPStatus.OK else len(batch)
                pause = max(pause, _asked_pause(response))
            except OSError:  # no answer came
                pass
            except Exception:  # exporter.resumes: however it went wrong, only this batch has failed
                break
            if time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
            backoff *= 2  # exporter.backoff
        return len(batch)


def _span(name: str) -> dict[str, Any]:
    ids = {key: secrets.token_hex(size) for key, size in ID_BYTES.items()}
    return {"name": name, **ids, **dict.fromkeys(TIMES, str(time.time_ns()))}


def _asked_pause(response: Response) -> float:
    """Seconds, by a `Retry-After` in either form (exporter.retry-after)."""
    value = str(response.headers[RETRY_AFTER])
    with suppress(ValueError):
        return int(value) if value.isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    return 0
