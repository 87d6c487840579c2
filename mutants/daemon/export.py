"""Daemons that mishandle their export."""

from tailproof.mutants import Patch, mutant

MUTANTS = [
    mutant(
        "daemon-keeps-queue-when-off",
        "daemon.export-discard",
        "Turning the setting off and on during a request still sends the queue.",
        Patch("daemon", "self._exporter.discard()", "pass"),
    ),
    mutant(
        "daemon-queue-one-over",
        "daemon.export-bounds",
        "The queue holds one span too many.",
        Patch(
            "daemon.export", "len(self._queue), self._queue_spans", "len(self._queue), self._queue_spans + 1"
        ),
    ),
    mutant(
        "daemon-queue-one-under",
        "daemon.export-bounds",
        "The queue evicts while it has room for one more.",
        Patch(
            "daemon.export",
            "len(self._queue), self._queue_spans",
            "len(self._queue), max(1, self._queue_spans - 1)",
        ),
    ),
    mutant(
        "daemon-evicts-newest",
        "daemon.export-bounds",
        "A full queue turns the newest span away.",
        Patch(
            "daemon.export",
            "del self._queue[:evicted]\n        self._queue.append(span)",
            "self._queue += [] if evicted else [span]",
        ),
    ),
    mutant(
        "daemon-batch-one-over",
        "daemon.export-bounds",
        "A batch may have one span too many.",
        Patch("daemon.plan", "min(queued, limit)", "min(queued, limit + 1)"),
    ),
    mutant(
        "daemon-two-senders",
        "daemon.export-bounds",
        "Two requests can be in flight.",
        Patch(
            "daemon.export",
            "self._sender.start()",
            "self._sender.start()\n        threading.Thread(target=self._send_batches, daemon=True).start()",
        ),
    ),
    mutant(
        "daemon-recording-waits",
        "daemon.export-bounds",
        "The queue's lock is held during a request.",
        Patch(
            "daemon.export",
            "if not self._deliver(batch):\n                self.errors += len(batch)",
            "with self._changed:\n                self.errors += 0 if self._deliver(batch) else len(batch)",
        ),
    ),
    mutant(
        "daemon-queue-of-255",
        "common.defaults",
        "The default queue holds 255 spans.",
        Patch("daemon", "QUEUE_SPANS = 256", "QUEUE_SPANS = 255"),
    ),
    mutant(
        "daemon-batch-of-65",
        "common.defaults",
        "The default batch has 65 spans.",
        Patch("daemon", "BATCH_SPANS = 64", "BATCH_SPANS = 65"),
    ),
    mutant(
        "daemon-deadline-of-10-s",
        "common.defaults",
        "The default deadline is ten seconds.",
        Patch("daemon", "DEADLINE_MS = 1000", "DEADLINE_MS = 10_000"),
    ),
    mutant(
        "daemon-deadline-of-half-a-second",
        "common.defaults",
        "The default deadline is 500 ms.",
        Patch("daemon", "DEADLINE_MS = 1000", "DEADLINE_MS = 500"),
    ),
    mutant(
        "daemon-counts-batches",
        "daemon.counters",
        "`exportErrors` counts batches, not spans.",
        Patch("daemon.export", "self.errors += len(batch)", "self.errors += 1"),
    ),
    mutant(
        "daemon-evictions-not-counted",
        "daemon.counters",
        "Queue evictions are missing from `dropped`.",
        Patch("daemon.export", "return evicted", "return 0"),
    ),
    mutant(
        "daemon-retries",
        "daemon.export-failure",
        "A failed batch is tried once more.",
        Patch(
            "daemon.export",
            "if not self._deliver(batch):",
            "if not (self._deliver(batch) or self._deliver(batch)):",
        ),
    ),
    mutant(
        "daemon-stops-after-failure",
        "daemon.export-failure",
        "After a failed batch it sends no more.",
        Patch(
            "daemon.export", "self.errors += len(batch)", "self.errors += len(batch)\n                return"
        ),
    ),
    mutant(
        "daemon-redirect-is-success",
        "daemon.export-failure",
        "Any status below 400 is a success.",
        Patch("daemon.export", "MULTIPLE_CHOICES", "BAD_REQUEST"),
    ),
    mutant(
        "daemon-misses-string-count",
        "daemon.export-failure",
        "`rejectedSpans` is noticed only as a number.",
        Patch("post", 'int(partial.get("rejectedSpans") or 0)', 'partial.get("rejectedSpans") == 1'),
    ),
    mutant(
        "daemon-any-partial-fails",
        "daemon.export-failure",
        "An empty `partialSuccess` is taken for a failure.",
        Patch("post", 'int(partial.get("rejectedSpans") or 0) if partial else 0', "partial is not None"),
    ),
    mutant(
        "daemon-reads-any-size",
        "daemon.export-failure",
        "A response may have any size.",
        Patch("post", "1024 * 1024", 'float("inf")'),
    ),
    mutant(
        "daemon-timeout-not-deadline",
        "daemon.export-failure",
        "Each byte of a dripping response renews the time limit.",
        Patch("post", "self._sock.settimeout(self._deadline - time.monotonic())", "pass"),
    ),
    mutant(
        "daemon-close-drains",
        "daemon.shutdown",
        "`close` waits for every queued batch to time out.",
        Patch("daemon.export", "join(self._seconds)", "join()"),
    ),
    mutant(
        "daemon-accepts-localhost",
        "daemon.endpoint",
        "`localhost` is accepted.",
        Patch("daemon.endpoint", "|\\[::1\\])", "|\\[::1\\]|localhost)"),
    ),
    mutant(
        "daemon-checks-prefix-only",
        "daemon.endpoint",
        "Anything may follow the loopback address.",
        Patch("daemon.endpoint", "ENDPOINT.fullmatch", "ENDPOINT.match"),
    ),
    mutant(
        "daemon-token-with-newline",
        "daemon.endpoint",
        "A token may end in a newline.",
        Patch("daemon.endpoint", 'r"[^\\r\\n]+"', 'r"[^\\r\\n]+\\n?"'),
    ),
    mutant(
        "daemon-follows-redirect",
        "daemon.endpoint",
        "A 307 is followed.",
        Patch(
            "daemon.endpoint",
            "return post(self._url, self._headers, body, seconds)",
            "response = post(self._url, self._headers, body, seconds)\n"
            "        if response.status == 307:\n"
            '            return Endpoint(response.headers["Location"], "t").post(body, seconds)\n'
            "        return response",
        ),
    ),
    mutant(
        "daemon-https-in-the-clear",
        "daemon.endpoint",
        "It speaks plain HTTP to an `https` endpoint.",
        Patch("post", 'url.scheme == "https"', "False"),
    ),
    mutant(
        "daemon-uses-a-proxy",
        "daemon.endpoint",
        "It sends through `HTTP_PROXY`.",
        Patch("post", "import SplitResult", "import SplitResult, urlsplit\nfrom os import getenv"),
        Patch(
            "post", "(url.hostname, port)", "(url.hostname, urlsplit(getenv('HTTP_PROXY', '')).port or port)"
        ),
    ),
    mutant(
        "daemon-token-in-body",
        "daemon.token",
        "The token is sent in the body too.",
        Patch(
            "daemon.endpoint",
            "self._headers, body,",
            'self._headers, body[:-2] + b\',"auth":"%s"}\' % self._headers[AUTHORIZATION],',
        ),
    ),
    mutant(
        "daemon-token-in-report",
        "daemon.token",
        "The report shows the collector's last response.",
        Patch(
            "daemon.export",
            "return response.status <",
            'self.last = response.body[:99].decode() if response[0] == 401 else ""\n'
            "            return response.status <",
        ),
        Patch(
            "daemon",
            '"dropped": self._dropped,',
            '"dropped": self._dropped,\n                "last": getattr(self._exporter, "last", ""),',
        ),
    ),
    mutant(
        "daemon-no-bearer",
        "daemon.token",
        "The token is sent without its scheme.",
        Patch("daemon.endpoint", 'b"Bearer "', 'b""'),
    ),
    mutant(
        "daemon-wrong-kind",
        "daemon.otlp",
        "A `client.command` span is exported as internal.",
        Patch("daemon.otlp", ', "client.command": 3', ""),
    ),
    mutant(
        "daemon-cancelled-is-error",
        "daemon.otlp",
        "A cancelled span is exported as an error.",
        Patch("daemon.otlp", '"cancelled": 0', '"cancelled": 2'),
    ),
    mutant(
        "daemon-wrong-attribute",
        "daemon.otlp",
        "Input tokens are exported under another name.",
        Patch("daemon.otlp", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    ),
    mutant(
        "daemon-drops-parent",
        "daemon.otlp",
        "The parent's id is not exported.",
        Patch("daemon.otlp", '"parentSpanId", ', ""),
    ),
    mutant(
        "daemon-enum-as-text",
        "daemon.otlp",
        "The kind is spelt as a name.",
        Patch("daemon.otlp", "INTERNAL = 1", 'INTERNAL = "SPAN_KIND_INTERNAL"'),
    ),
    mutant(
        "daemon-reversed-batch",
        "daemon.otlp",
        "A batch is sent newest first.",
        Patch("daemon.otlp", "for span in spans]", "for span in spans[::-1]]"),
    ),
    mutant(
        "daemon-waits-for-full-batch",
        "daemon.otlp",
        "Nothing is sent until a batch is full.",
        Patch(
            "daemon.export",
            "self._queue or not self._open",
            "len(self._queue) >= self._batch_spans or not self._open",
        ),
    ),
    mutant(
        "daemon-takes-an-interim-response-for-the-answer",
        "daemon.export-failure",
        "A batch that gets 103 and then 500 counts as delivered.",
        Patch("post", "while response.status < http.HTTPStatus.OK:", "while False:"),
    ),
]
