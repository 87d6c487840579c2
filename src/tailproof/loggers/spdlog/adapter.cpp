#include <spdlog/logger.h>
#include <spdlog/sinks/daily_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "serve.hpp"

spdlog::sink_ptr make_sink(const Config &config) {
  const std::string path = config.dir + "/app.log";
  if (config.variants.count("daily")) {
    return std::make_shared<spdlog::sinks::daily_file_sink_mt>(path, 0, 0, /*truncate=*/false, config.keep);
  }
  return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, config.max_bytes, config.keep - 1);
}

struct Rotating : Instance {
  std::shared_ptr<spdlog::logger> logger; // null once closed

  explicit Rotating(const Config &config) {
    logger = std::make_shared<spdlog::logger>("app", make_sink(config));
    logger->set_pattern("%v");
    logger->set_error_handler([](const std::string &) { ++errors; });
  }

  void emit(const std::string &event) override {
    if (auto held = std::atomic_load(&logger)) held->log(spdlog::level::info, spdlog::string_view_t(event));
  }

  void flush() override {
    if (auto held = std::atomic_load(&logger)) held->flush();
  }

  // It has no close, and ends with its last user. The destructor could not report a failed write, so it is flushed first.
  void close() override {
    flush();
    std::atomic_store(&logger, {});
  }
};

std::unique_ptr<Instance> open_logger(const Config &config) { return std::make_unique<Rotating>(config); }
