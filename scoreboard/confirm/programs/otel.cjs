const { BasicTracerProvider, BatchSpanProcessor } = require("@opentelemetry/sdk-trace-base");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-proto");
const { diag, DiagLogLevel } = require("@opentelemetry/api");

let warned = "";
const warn = () => (warned = " with a warning");
diag.setLogger({ warn, error: warn }, DiagLogLevel.WARN);

const exporter = new OTLPTraceExporter({ url: process.argv[2], timeoutMillis: 1000 });
const limits = { maxQueueSize: 64, maxExportBatchSize: 4, scheduledDelayMillis: 200, exportTimeoutMillis: 1000 };
const spanProcessors = [new BatchSpanProcessor(exporter, limits)];
const provider = new BasicTracerProvider({ spanProcessors, forceFlushTimeoutMillis: 1000 });

require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  for (let count = Number(line); count > 0; count--) provider.getTracer("app").startSpan("confirm-span").end();
  const done = line === "flush" ? provider.forceFlush() : line === "close" ? provider.shutdown() : Promise.resolve();
  console.log(await done.then(() => "true", () => "false") + warned);
});
