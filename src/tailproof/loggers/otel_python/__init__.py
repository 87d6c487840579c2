"""OpenTelemetry's Python SDK: BatchSpanProcessor with the OTLP/HTTP exporter. It reports on stderr."""

import logging
import os
from importlib.metadata import version

from tailproof.hosts.host import Host
from tailproof.loggers.manifest import Logger


def start(logger: Logger) -> Host:
    os.environ["no_proxy"] = "127.0.0.1"  # spans go to the checker's collector and nowhere else
    return Host(Sdk, logger.title(version("opentelemetry-sdk")), "exporter", declares=logger.declares)


class Sdk:
    def __init__(
        self, directory: str, endpoint: str, max_queue: int, max_batch: int, delay_ms: int, timeout_ms: int
    ) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        # It holds back a repeated warning for some seconds, and each scenario begins at the same time.
        for each in logging.root.manager.loggerDict.values():
            getattr(each, "filters", []).clear()
        processor = BatchSpanProcessor(
            OTLPSpanExporter(endpoint, timeout=timeout_ms / 1000),
            max_queue_size=max_queue,
            max_export_batch_size=max_batch,
            schedule_delay_millis=delay_ms,
            export_timeout_millis=timeout_ms,
        )
        self._provider = TracerProvider(shutdown_on_exit=False)
        self._provider.add_span_processor(processor)
        self._tracer, self._timeout_ms = self._provider.get_tracer("checked"), timeout_ms

    def emit(self, name: str) -> None:
        self._tracer.start_span(name).end()

    def flush(self) -> bool:
        return self._provider.force_flush(self._timeout_ms)

    def close(self) -> None:
        self._provider.shutdown()

    def stats(self) -> dict[str, int]:
        return {"errors": 0}
