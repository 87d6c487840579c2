"""What the daemon's steps stand for: spans, samples, endpoints and inherited files."""

from tailproof.faults.collector import IPV4, IPV6
from tailproof.spec.history import Json
from tailproof.spec.lines import encode
from tailproof.spec.rules.daemon.terms import NUMBERED_DURATIONS, NUMBERED_OPERATION, SECRET, TOKEN
from tailproof.spec.steps.daemon import Emit, NewSpan, Sample

CONNECTIONS = {"a": "local", "b": "local", "remote": "remote", "viewer": "remote-read-only"}
ERROR_TEXT = f"Error: cannot read {SECRET}.txt"

# What `collector` in a config may say: where to listen, and the path.
COLLECTORS = {
    "plain": (IPV4, "/v1/traces"),
    "ipv6": (IPV6, "/v1/traces"),
    "other-path": (IPV4, "/otlp/in@1/"),
    "no-path": (IPV4, ""),
}

# Tried by `open` alone. Each host is loopback or cannot exist, and the port is the harness's own.
OTHER_LOOPBACK = "127.0.0.10"
ENDPOINTS = {
    "plain": "http://127.0.0.1:{port}/v1/traces",
    "https": "https://127.0.0.1:{port}/v1/traces",
    "ipv6": "http://[::1]:{port}/v1/traces",
    "no-path": "http://127.0.0.1:{port}",
    "at-in-path": "http://127.0.0.1:{port}/a@b",
    "localhost": "http://localhost:{port}/v1/traces",
    "https-localhost": "https://localhost:{port}/v1/traces",
    "other-loopback": f"http://{OTHER_LOOPBACK}:{{port}}/v1/traces",
    "name": "http://collector.invalid:{port}/v1/traces",
    "address-as-prefix": "http://127.0.0.1.invalid:{port}/v1/traces",
    "address-as-user": "http://127.0.0.1@collector.invalid:{port}/v1/traces",
    "address-as-path": "http://collector.invalid:{port}/http://127.0.0.1/",
    "user": "http://user@127.0.0.1:{port}/v1/traces",
    "user-and-password": "http://user:password@127.0.0.1:{port}/v1/traces",
    "password": "http://:password@127.0.0.1:{port}/v1/traces",
    "query": "http://127.0.0.1:{port}/v1/traces?a=1",
    "fragment": "http://127.0.0.1:{port}/v1/traces#a",
    "ftp": "ftp://127.0.0.1:{port}/v1/traces",
    "longer-scheme": "httpx://127.0.0.1:{port}/v1/traces",
    "no-scheme": "127.0.0.1:{port}/v1/traces",
    "not-a-url": "not a url",
    "short-address": "http://127.1:{port}/v1/traces",
    "bare-query": "http://127.0.0.1:{port}/v1/traces?",
}
TOKENS = {
    "good": TOKEN,
    "one-letter": "t",
    "absent": None,
    "empty": "",
    "cr": TOKEN + "\rx",
    "lf": TOKEN + "\nx",
    "ends-in-lf": TOKEN + "\n",
    "ends-in-cr": TOKEN + "\r",
}

# Each makes a sample invalid. So does "no-" before the name of a key.
SAMPLE_FLAWS: dict[str, Json] = {
    "daemon-name": {"name": "daemon.event"},
    "session-name": {"name": "session.llm"},
    "unknown-name": {"name": SECRET},
    "unknown-status": {"status": SECRET},
    "negative-duration": {"durationMs": -1},
    "long-duration": {"durationMs": 86_400_001},
    "text-duration": {"durationMs": "5"},
    "boolean-duration": {"durationMs": True},
    "null-duration": {"durationMs": None},
    "null-metadata": {"metadata": None},
    "list-metadata": {"metadata": []},
    "operation": {"operation": "user.submit"},
    "trace-id": {"traceId": "1" * 32},
    "extra-key": {"error": ERROR_TEXT},
}


def _numbered(step: NewSpan | Sample, number: int) -> tuple[Json, bool]:
    """The metadata, and whether it has the span's number as its `seq`."""
    metadata = step.all_metadata
    if isinstance(step, Emit) and step.new_sessions:
        metadata["sessionId"] = f"ses_{number:026d}"
    by_seq = not step.bare and "seq" not in metadata
    return {**metadata, "seq": number} if by_seq else metadata, by_seq


def span_of(step: NewSpan, number: int) -> Json:
    metadata, by_seq = _numbered(step, number)
    operation = step.operation if by_seq else NUMBERED_OPERATION.format(number)
    span = {"name": step.name, "metadata": metadata}
    return {**span, "operation": operation} if operation else span


def sample_of(step: Sample, number: int) -> Json:
    metadata, by_seq = _numbered(step, number)
    duration, flaw = step.duration_ms, step.flaw or ""
    by_seq &= not flaw.endswith("-metadata")  # which takes the seq away
    if not by_seq or round(duration) in NUMBERED_DURATIONS:
        duration = NUMBERED_DURATIONS.start + number
    sample = {"name": step.name, "metadata": metadata, "durationMs": duration, "status": step.status}
    if flaw.startswith("no-"):
        del sample[flaw.removeprefix("no-")]
    return sample | SAMPLE_FLAWS.get(flaw, {})


def inherited(size: int, torn: int = 0) -> bytes:
    """An earlier instance's file, of exactly this size. Its last `torn` bytes are a fragment."""

    def line(length: int) -> bytes:
        span = {"name": "tui.frame", "metadata": {}, "traceId": "1" * 32, "spanId": "1" * 16}
        short = encode({**span, "startedAt": 1, "durationMs": 1, "status": "ok", "operation": "a"})
        padded = short[:-3] + b"a" * (length - len(short)) + short[-3:]
        return padded if length >= len(short) else (b'{"a":"' + b"a" * length)[: length - 3] + b'"}\n'

    whole = size - min(torn, size)
    whole = whole if whole >= 10 else 0  # too little for a line, so it is all fragment
    count = max(0, whole // 200 - 1)
    lines = line(200) * count + line(whole - 200 * count) if whole else b""
    return lines + line(size - whole + 200)[: size - whole]
