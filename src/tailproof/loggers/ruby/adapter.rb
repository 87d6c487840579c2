# The adapter for Ruby's Logger: ruby adapter.rb SETUP
require "json"
require "logger"

SETUP = JSON.parse(ARGV[0])

class Adapter
  attr_accessor :errors

  def initialize
    @errors = 0
  end

  def answer(request)
    case request["op"]
    when "hello" then return hello
    when "open" then return open_logger(request["dir"], *request["config"].values_at("maxBytes", "keep"))
    when "emit" then request["events"].each { |event| @logger.info(event) }
    when "flush" then nil
    when "reopen" then @logger.reopen
    when "close" then @logger.close
    when "stats" then return { ok: true, stats: { errors: errors } }
    else return { ok: false, refused: "unsupported" }
    end
    { ok: true }
  rescue StandardError => error
    { ok: false, threw: "#{error.class}: #{error.message}".scrub }
  end

  private

  def hello
    name = SETUP["hello"]["name"].sub("VERSION", "#{Logger::VERSION} (Ruby #{RUBY_VERSION})")
    SETUP["hello"].merge("name" => name, "ok" => true)
  end

  def open_logger(dir, max_bytes, keep)
    return { ok: false, refused: "invalid_config" } unless accepts?(max_bytes, "Bytes") && accepts?(keep, "Keep")

    @errors = 0
    shift_age = SETUP["variants"].include?("daily") ? "daily" : keep
    @logger = Logger.new(File.join(dir, "app.log"), shift_age, max_bytes, formatter: proc { |*, text| "#{text}\n" })
    { ok: true }
  end

  def accepts?(value, limit)
    value.is_a?(Integer) && value.between?(*SETUP["limits"].values_at("min#{limit}", "max#{limit}"))
  end
end

adapter = Adapter.new

# Logger reports a failure by Kernel#warn.
Warning.define_singleton_method(:warn) do |message, **|
  adapter.errors += 1
  $stderr.write(message)
end

$stdout.sync = true
respond = ->(request) { $stdout.write("#{JSON.generate(adapter.answer(request).merge(id: request['id']))}\n") }
threads = Hash.new do |all, number|
  all[number] = Queue.new.tap { |requests| Thread.new { loop { respond.call(requests.pop) } } }
end
$stdin.set_encoding("UTF-8").each_line do |line|
  request = JSON.parse(line)
  request["thread"] ? threads[request["thread"]] << request : respond.call(request)
end
