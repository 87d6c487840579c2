// The protocol loop for C++ loggers. An adapter includes it, and defines open_logger. Its argument is SETUP.
#pragma once

#include <jsoncpp/json/json.h>

#include <atomic>
#include <condition_variable>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <queue>
#include <set>
#include <sstream>
#include <string>
#include <thread>

struct Config {
  std::string dir;
  int max_bytes;
  int keep;
  std::set<std::string> variants;
  Json::Value all; // the config as it was sent
};

struct Instance {
  virtual ~Instance() = default;
  virtual void emit(const std::string &event) = 0;
  virtual void flush() {}
  bool has_flushed = true; // an exporter's flush sets this
  virtual void close() = 0;
};

std::unique_ptr<Instance> open_logger(const Config &config);

std::atomic<int> errors; // that the current instance has reported

namespace loop {

Json::Value setup;
std::unique_ptr<Instance> instance;

Json::Value parsed(const std::string &text) {
  Json::Value value;
  std::istringstream(text) >> value;
  return value;
}

Json::Value failure(const char *kind, const char *text) {
  Json::Value reply;
  reply["ok"] = false;
  reply[kind] = text;
  return reply;
}

bool accepts(const Json::Value &value, const std::string &limit) {
  const Json::Value &limits = setup["limits"];
  return value.isInt() && limits["min" + limit].asInt() <= value.asInt() &&
         value.asInt() <= limits["max" + limit].asInt();
}

Json::Value answer(const Json::Value &request) {
  const std::string op = request["op"].asString();
  const bool is_exporter = setup["hello"]["profile"] == "exporter";
  Json::Value reply;
  if (op == "hello") {
    reply = setup["hello"];
  } else if (op == "open") {
    const Json::Value &max_bytes = request["config"]["maxBytes"], &keep = request["config"]["keep"];
    const bool is_accepted = is_exporter || (accepts(max_bytes, "Bytes") && accepts(keep, "Keep"));
    if (!is_accepted) return failure("refused", "invalid_config");
    Config config{request["dir"].asString(), max_bytes.asInt(), keep.asInt(), {}, request["config"]};
    for (const auto &variant : setup["variants"]) config.variants.insert(variant.asString());
    instance.reset();
    errors = 0;
    instance = open_logger(config);
  } else if (op == "stats") {
    reply["stats"]["errors"] = errors.load();
  } else if (op != "emit" && op != "flush" && op != "close") {
    return failure("refused", "unsupported");
  } else if (!instance) {
    return failure("threw", "no logger is open");
  } else if (op == "emit") {
    for (const auto &event : request["events"]) instance->emit(event.asString());
  } else if (op == "flush") {
    instance->flush();
    if (is_exporter) reply["succeeded"] = instance->has_flushed;
  } else {
    instance->close();
  }
  reply["ok"] = true;
  return reply;
}

void respond(const Json::Value &request) {
  Json::Value reply;
  try {
    reply = answer(request);
  } catch (const std::exception &error) {
    reply = failure("threw", error.what());
  }
  reply["id"] = request["id"];
  Json::StreamWriterBuilder one_line;
  one_line["indentation"] = "";
  static std::mutex replying;
  const std::lock_guard guard(replying);
  std::cout << Json::writeString(one_line, reply) << std::endl;
}

// Answers the requests that name one thread. A null request ends it.
class Caller {
  std::mutex mutex;
  std::condition_variable arrived;
  std::queue<Json::Value> requests;
  std::thread thread{[this] {
    for (Json::Value request; !(request = next()).isNull();) respond(request);
  }};

  Json::Value next() {
    std::unique_lock lock(mutex);
    arrived.wait(lock, [this] { return !requests.empty(); });
    const Json::Value request = std::move(requests.front());
    requests.pop();
    return request;
  }

public:
  void hand_over(const Json::Value &request) {
    const std::lock_guard guard(mutex);
    requests.push(request);
    arrived.notify_one();
  }

  ~Caller() {
    hand_over(Json::Value());
    thread.join();
  }
};

} // namespace loop

int main(int, char **arguments) {
  std::ios::sync_with_stdio(false);
  loop::setup = loop::parsed(arguments[1]);
  std::cin.tie(nullptr); // or reading would flush stdout beside the thread that is writing a reply
  std::cerr.tie(nullptr); // and so would a complaint
  std::map<int, loop::Caller> callers;
  for (std::string line; std::getline(std::cin, line);) {
    const Json::Value request = loop::parsed(line);
    if (request.isMember("thread")) {
      callers[request["thread"].asInt()].hand_over(request);
    } else {
      loop::respond(request);
    }
  }
  callers.clear();
  loop::instance.reset(); // before the library's own statics go
}
