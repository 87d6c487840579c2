"use strict";

module.exports = ({ endpoint, maxQueue, maxBatch, delayMs, timeoutMs, report }, sdk, otlp, api) => {
  // Its warnings and errors go to this logger, and by default nowhere.
  api.diag.setLogger({ warn: report, error: report }, { logLevel: api.DiagLogLevel.WARN, suppressOverrideMessage: true });
  const processor = new sdk.BatchSpanProcessor(new otlp.OTLPTraceExporter({ url: endpoint, timeoutMillis: timeoutMs }), {
    maxQueueSize: maxQueue,
    maxExportBatchSize: maxBatch,
    scheduledDelayMillis: delayMs,
    exportTimeoutMillis: timeoutMs,
  });
  const provider = new sdk.BasicTracerProvider({ spanProcessors: [processor], forceFlushTimeoutMillis: timeoutMs });
  const tracer = provider.getTracer("checked");
  return {
    emit: (name) => tracer.startSpan(name).end(),
    // A rejected promise is how both say that they have failed.
    flush: () => provider.forceFlush().then(() => true, () => false),
    close: () => provider.shutdown().catch(report),
  };
};
