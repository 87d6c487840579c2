# Arguments: the file, the time of the start, and those of the records. Only `Time.now` is replaced.
require "logger"
require "time"

file, *times = ARGV
now = Time.parse(times.first)
Time.define_singleton_method(:now) { now }
File.write(file, "")
File.utime(now, now, file)
logger = Logger.new(file, "daily", formatter: proc { |*, message| "#{message}\n" })
times.drop(1).each do |time|
  now = Time.parse(time)
  logger.info(time)
end
