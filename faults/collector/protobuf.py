"""OTLP's protobuf encoding, through OpenTelemetry's generated package."""

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from tailproof.spec.history import WireSpan


def decode(body: bytes) -> list[WireSpan]:
    """The request's spans, without attributes. Raises ValueError, with the reason, if it is not valid."""
    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError as error:
        raise ValueError(f"a body that is not protobuf ({error})") from None
    spans = [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
    if any(len(span.trace_id) != 16 or len(span.span_id) != 8 for span in spans):
        raise ValueError("a span without a traceId of 16 bytes and a spanId of 8")
    return [
        WireSpan(
            span.name,
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
            span.kind,
            span.start_time_unix_nano,
            span.end_time_unix_nano,
            span.status.code,
            {},
        )
        for span in spans
    ]


def partial_success(rejected: int, message: str) -> bytes:
    response = ExportTraceServiceResponse()
    response.partial_success.rejected_spans, response.partial_success.error_message = rejected, message
    return response.SerializeToString()
