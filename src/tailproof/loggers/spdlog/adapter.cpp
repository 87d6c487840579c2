#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "serve.hpp"

struct Rotating : Instance {
  std::unique_ptr<spdlog::logger> logger;

  explicit Rotating(const Config &config) {
    using Sink = spdlog::sinks::rotating_file_sink_mt;
    auto sink = std::make_shared<Sink>(config.dir + "/app.log", config.max_bytes, config.keep - 1);
    logger = std::make_unique<spdlog::logger>("app", sink);
    logger->set_pattern("%v");
    logger->set_error_handler([](const std::string &) { ++errors; });
  }

  void emit(const std::string &event) override { logger->log(spdlog::level::info, spdlog::string_view_t(event)); }

  void flush() override { logger->flush(); }

  // It has no close. The destructor could not report a failed write, so it is flushed first.
  void close() override {
    logger->flush();
    logger->sinks().clear();
  }
};

std::unique_ptr<Instance> open_logger(const Config &config) { return std::make_unique<Rotating>(config); }
