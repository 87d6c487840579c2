# Argument: the file. The disk is full at the first midnight. Only `Time.now` is replaced.
require "logger"

Signal.trap("XFSZ", "IGNORE")
logger, start, usual = Logger.new(ARGV[0], "daily"), Time.now, Process.getrlimit(:FSIZE)
1.upto(3) do |day|
  Time.define_singleton_method(:now) { start + day * 86_400 }
  Process.setrlimit(:FSIZE, day == 1 ? 0 : usual[0], usual[1])
  logger.info("day #{day}")
end
