// Arguments: the file and the number of files. A record that begins with "+" is dated a day after the last.
#include <spdlog/logger.h>
#include <spdlog/sinks/daily_file_sink.h>

#include "bursts.hpp"

int main(int, char **argv) {
  using Sink = spdlog::sinks::daily_file_sink_mt;
  spdlog::logger logger("app", std::make_shared<Sink>(argv[1], 0, 0, false, std::stoi(argv[2])));
  logger.set_pattern("%v");
  auto time = spdlog::log_clock::now();
  serve([&](const std::string &record) {
    if (record[0] == '+') time += std::chrono::hours(24);
    logger.log(time, {}, spdlog::level::info, spdlog::string_view_t(record));
  });
}
