# Arguments: the file, the size and the number of files.
require "logger"

logger = Logger.new(ARGV[0], ARGV[2].to_i, ARGV[1].to_i, formatter: proc { |*, text| "#{text}\n" })
$stdout.sync = true
$stdin.each_line do |line|
  line.split.each { |record| logger.info(record) }
  puts
end
logger.close
