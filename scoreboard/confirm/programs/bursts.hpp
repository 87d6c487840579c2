#include <iostream>
#include <sstream>
#include <string>

// Logs each word of stdin, and answers each line.
template <typename Log> void serve(Log log) {
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    for (std::string record; words >> record;) log(record);
  }
}
