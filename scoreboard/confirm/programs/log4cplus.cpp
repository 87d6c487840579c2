// Arguments: the file and the size. Errors go to the default handler, which prints them.
#include <log4cplus/fileappender.h>
#include <log4cplus/helpers/property.h>
#include <log4cplus/initializer.h>
#include <log4cplus/logger.h>

#include "bursts.hpp"

int main(int, char **argv) {
  log4cplus::Initializer library;
  log4cplus::helpers::Properties settings;
  settings.setProperty("File", argv[1]);
  settings.setProperty("MaxFileSize", argv[2]);
  settings.setProperty("Append", "true");
  settings.setProperty("ReopenDelay", "0");
  log4cplus::SharedAppenderPtr appender(new log4cplus::RollingFileAppender(settings));
  appender->setLayout(std::make_unique<log4cplus::PatternLayout>("%m%n"));
  auto logger = log4cplus::Logger::getRoot();
  logger.addAppender(appender);
  serve([&](const std::string &record) { logger.log(log4cplus::INFO_LOG_LEVEL, record); });
}
