#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include <iostream>

namespace otlp = opentelemetry::exporter::otlp;
namespace trace = opentelemetry::sdk::trace;
using namespace std::chrono_literals;

int main(int, char **arguments) {
  otlp::OtlpHttpExporterOptions http;
  http.url = arguments[1];
  http.timeout = 1s;
  trace::BatchSpanProcessorOptions batching;
  batching.max_queue_size = 64;
  batching.max_export_batch_size = 4;
  batching.schedule_delay_millis = 200ms;
  batching.export_timeout = 1s;
  trace::TracerProvider provider(
      trace::BatchSpanProcessorFactory::Create(otlp::OtlpHttpExporterFactory::Create(http), batching));
  std::ostream answers(std::cout.rdbuf());
  std::ostringstream warnings; // the SDK prints them on either stream
  std::cout.rdbuf(warnings.rdbuf());
  std::cerr.rdbuf(warnings.rdbuf());
  for (std::string line; std::getline(std::cin, line);) {
    for (int count = std::atoi(line.c_str()); count > 0; count--) {
      provider.GetTracer("app")->StartSpan("confirm-span")->End();
    }
    const bool succeeded = line == "flush" ? provider.ForceFlush(1s) : line == "close" ? provider.Shutdown(1s) : true;
    answers << std::boolalpha << succeeded << (warnings.str().empty() ? "" : " with a warning") << std::endl;
  }
}
