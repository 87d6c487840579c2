#include <log4cplus/fileappender.h>
#include <log4cplus/helpers/property.h>
#include <log4cplus/initializer.h>
#include <log4cplus/layout.h>
#include <log4cplus/logger.h>

#include "serve.hpp"

struct Counter : log4cplus::ErrorHandler {
  void error(const log4cplus::tstring &) override { ++errors; }
  void reset() override {}
};

struct Rolling : Instance {
  log4cplus::Logger logger = log4cplus::Logger::getRoot();
  log4cplus::SharedAppenderPtr appender;

  explicit Rolling(const Config &config) {
    log4cplus::helpers::Properties properties;
    properties.setProperty("File", config.dir + "/app.log");
    properties.setProperty("MaxFileSize", std::to_string(config.max_bytes));
    properties.setProperty("MaxBackupIndex", std::to_string(config.keep - 1));
    properties.setProperty("Append", "true");
    properties.setProperty("ReopenDelay", "0");
    properties.setProperty("UseLockFile", config.variants.count("lock") ? "true" : "false");
    appender = new log4cplus::RollingFileAppender(properties);
    appender->setLayout(std::make_unique<log4cplus::PatternLayout>("%m%n"));
    appender->setErrorHandler(std::make_unique<Counter>());
    logger.addAppender(appender);
  }

  ~Rolling() override { logger.removeAllAppenders(); }

  void emit(const std::string &event) override { logger.log(log4cplus::INFO_LOG_LEVEL, event); }

  void close() override { appender->close(); }
};

std::unique_ptr<Instance> open_logger(const Config &config) {
  static log4cplus::Initializer library;
  return std::make_unique<Rolling>(config);
}
