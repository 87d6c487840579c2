import io
import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

sys.stderr = warnings = io.StringIO()
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(sys.argv[1], timeout=1), 64, 200, 4, 1000))
for line in map(str.strip, sys.stdin):
    for _ in range(int(line) if line.isdigit() else 0):
        provider.get_tracer("app").start_span("confirm-span").end()
    if line == "close":
        provider.shutdown()
    result = line != "flush" or provider.force_flush(1000)
    print(str(result).lower() + " with a warning" * bool(warnings.getvalue()), flush=True)
