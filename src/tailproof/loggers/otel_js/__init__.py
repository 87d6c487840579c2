"""OpenTelemetry's JavaScript SDK: BatchSpanProcessor with the OTLP/HTTP exporter."""

from tailproof.loggers.runtimes.node import command as start

__all__ = ["start"]
