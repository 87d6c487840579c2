// Arguments: the file, the size and the number of backups.
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "bursts.hpp"

int main(int, char **argv) {
  using Sink = spdlog::sinks::rotating_file_sink_mt;
  spdlog::logger logger("app", std::make_shared<Sink>(argv[1], std::stoi(argv[2]), std::stoi(argv[3])));
  logger.set_pattern("%v");
  serve([&](const std::string &record) { logger.log(spdlog::level::info, spdlog::string_view_t(record)); });
}
