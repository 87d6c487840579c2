"""Faulty exporters."""

from functools import partial

from tailproof.mutants import Patch, mutant

exporter = partial(Patch, "exporter")

MUTANTS = [
    mutant(
        "exporter-one-batch-for-all",
        "exporter.batch",
        "A flush sends the whole queue in one request.",
        exporter("batch = self._queue[: self._max_batch]", "batch = self._queue[:]"),
        exporter("del self._queue[: self._max_batch]", "del self._queue[:]"),
    ),
    mutant(
        "exporter-sends-nothing",
        "exporter.no-empty",
        "The timer sends a request although the queue is empty.",
        exporter("if batch := self._next_batch():", "if (batch := self._next_batch()) or self._is_open:"),
    ),
    mutant(
        "exporter-short-ids",
        "exporter.request",
        "Its trace ids have 8 bytes.",
        exporter('"traceId": 16', '"traceId": 8'),
    ),
    mutant(
        "exporter-wrong-content-type",
        "exporter.request",
        "JSON is labelled as protobuf.",
        exporter("application/json", "application/x-protobuf"),
    ),
    mutant(
        "exporter-unbounded",
        "exporter.queue",
        "The queue has no bound.",
        exporter("len(self._queue) >= self._max_queue", "False"),
    ),
    mutant(
        "exporter-waits-for-room",
        "exporter.no-block",
        "`emit` waits while the queue is full.",
        exporter(
            "            if len(self._queue) >= self._max_queue:",
            "            self._changed.wait_for(lambda: len(self._queue) < self._max_queue, 1)\n"
            "            if len(self._queue) >= self._max_queue:",
        ),
    ),
    mutant(
        "exporter-warning-is-retried",
        "exporter.once",
        "A warning makes it send the batch again.",
        exporter(
            "if response.status not in RETRYABLE:",
            "if response.status not in RETRYABLE and b'\"0\"' not in response.body:",
        ),
    ),
    mutant(
        "exporter-no-timer",
        "exporter.timely",
        "Only a full batch is sent.",
        exporter("self._is_wanted, self._delay", "self._is_wanted"),
    ),
    mutant(
        "exporter-timer-starts-again",
        "exporter.timely",
        "Each span starts the delay again.",
        exporter(
            "self._changed.wait_for(self._is_wanted, self._delay)",
            "while not self._is_wanted() and self._changed.wait(self._delay):\n                pass",
        ),
    ),
    mutant(
        "exporter-smaller-queue",
        "exporter.flush",
        "The queue takes one span too few.",
        exporter("len(self._queue) >= self._max_queue", "len(self._queue) + 1 >= self._max_queue"),
    ),
    mutant(
        "exporter-flush-ignores-failures",
        "exporter.flush",
        "`flush` succeeds although a batch has failed.",
        exporter("in_time and self._failed == failed", "in_time"),
    ),
    mutant(
        "exporter-flush-ignores-an-open-request",
        "exporter.flush",
        "`flush` succeeds once the queue is empty.",
        exporter("lambda: self._finished >= last", "lambda: not self._queue"),
    ),
    mutant(
        "exporter-close-does-not-flush",
        "exporter.close",
        "`close` leaves the queue unsent.",
        exporter("        self.flush()\n", ""),
    ),
    mutant(
        "exporter-sends-after-close",
        "exporter.after-close",
        "A span that comes after `close` is sent at once.",
        exporter(
            "  # exporter.after-close\n",
            "\n                self._is_open = True\n"
            "                self._export([_span(name)])\n                self._is_open = False\n",
        ),
    ),
    mutant(
        "exporter-flush-has-no-timeout",
        "exporter.flush-timeout",
        "`flush` waits for every batch.",
        exporter(">= last, self._timeout", ">= last"),
    ),
    mutant(
        "exporter-close-has-no-timeout",
        "exporter.close-timeout",
        "`close` waits for every batch.",
        exporter(
            "        self.flush()\n",
            "        while self._finished < self._queued:\n            self.flush()\n",
        ),
    ),
    mutant(
        "exporter-retries-500",
        "exporter.no-retry",
        "A 500 is retried.",
        exporter("(429, 502,", "(429, 500, 502,"),
    ),
    mutant(
        "exporter-retries-a-partial-success",
        "exporter.no-retry",
        "A partial success is retried.",
        exporter(
            "if response.status not in RETRYABLE:",
            "if response.status not in RETRYABLE and not response.rejected_spans():",
        ),
    ),
    mutant("exporter-gives-up-on-504", "exporter.retries", "A 504 is not retried.", exporter(", 504)", ")")),
    mutant(
        "exporter-gives-up-without-an-answer",
        "exporter.retries",
        "A hang-up or a refusal is not retried.",
        exporter("no answer came\n                pass", "no answer came\n                break"),
    ),
    mutant(
        "exporter-ignores-retry-after",
        "exporter.retry-after",
        "`Retry-After` is not read.",
        exporter('"Retry-After"', '"RetryAfter"'),
    ),
    mutant(
        "exporter-ignores-a-date",
        "exporter.retry-after",
        "`Retry-After` is read only as seconds.",
        exporter("parsedate_to_datetime(value).timestamp() - time.time()", "0"),
    ),
    mutant(
        "exporter-constant-pause",
        "exporter.backoff",
        "The pause never grows.",
        exporter("backoff *= 2", "backoff *= 1"),
        exporter("(0.8, 1.2)", "(1, 1)"),
    ),
    mutant(
        "exporter-no-pause",
        "exporter.backoff",
        "It retries at once.",
        exporter("FIRST_PAUSE_SECONDS = 0.5", "FIRST_PAUSE_SECONDS = 0.001"),
    ),
    mutant(
        "exporter-stops-after-a-failure",
        "exporter.resumes",
        "The sender ends after a batch has failed.",
        exporter(
            "self._finish(len(batch), failed)\n",
            "self._finish(len(batch), failed)\n                if failed:\n                    return\n",
        ),
    ),
    mutant(
        "exporter-drops-in-silence",
        "exporter.reported",
        "What a full queue drops is not counted.",
        exporter("self._dropped += 1", "pass"),
    ),
    mutant(
        "exporter-ignores-a-partial-success",
        "exporter.reported",
        "Rejected spans are not counted.",
        exporter("response.rejected_spans() if", "0 if"),
    ),
    mutant(
        "exporter-timeout-not-deadline",
        "exporter.export-timeout",
        "Each byte of a trickle renews the time limit.",
        Patch("post", "self._sock.settimeout(self._deadline - time.monotonic())", "pass"),
    ),
]
