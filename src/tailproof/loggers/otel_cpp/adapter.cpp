#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_options.h>
#include <opentelemetry/sdk/common/global_log_handler.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include "serve.hpp"

namespace otlp = opentelemetry::exporter::otlp;
namespace sdk = opentelemetry::sdk;
namespace logs = sdk::common::internal_log;
using std::chrono::milliseconds;

// The default handler prints warnings on stdout, which is for replies.
struct Counting : logs::LogHandler {
  void Handle(logs::LogLevel, const char *, int, const char *, const sdk::common::AttributeMap &) noexcept override {
    ++errors;
  }
};

struct Sdk : Instance {
  milliseconds timeout;
  std::unique_ptr<sdk::trace::TracerProvider> provider;

  explicit Sdk(const Json::Value &config) : timeout(config["timeoutMs"].asInt()) {
    otlp::OtlpHttpExporterOptions http;
    http.url = config["endpoint"].asString();
    http.timeout = timeout;
    sdk::trace::BatchSpanProcessorOptions batching;
    batching.max_queue_size = config["maxQueue"].asUInt();
    batching.max_export_batch_size = config["maxBatch"].asUInt();
    batching.schedule_delay_millis = milliseconds(config["delayMs"].asInt());
    batching.export_timeout = timeout;
    provider = std::make_unique<sdk::trace::TracerProvider>(
        sdk::trace::BatchSpanProcessorFactory::Create(otlp::OtlpHttpExporterFactory::Create(http), batching));
  }

  // Its HTTP client may take a minute to end, which is no part of the next instance's start.
  ~Sdk() override { std::thread([old = std::move(provider)] {}).detach(); }

  void emit(const std::string &name) override { provider->GetTracer("checked")->StartSpan(name)->End(); }

  void flush() override { has_flushed = provider->ForceFlush(timeout); }

  void close() override { errors += !provider->Shutdown(timeout); }
};

std::unique_ptr<Instance> open_logger(const Config &config) {
  logs::GlobalLogHandler::SetLogHandler(opentelemetry::nostd::shared_ptr<logs::LogHandler>(new Counting));
  return std::make_unique<Sdk>(config.all);
}
