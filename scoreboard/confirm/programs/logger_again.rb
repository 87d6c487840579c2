# Arguments: the file, the size and the number of files. The first Logger.new meets a full disk.
require "logger"

def new_logger = Logger.new(ARGV[0], ARGV[2].to_i, ARGV[1].to_i)

usual = Process.getrlimit(:FSIZE)
Process.setrlimit(:FSIZE, 0, usual[1])
Signal.trap("XFSZ", "IGNORE")
begin
  new_logger
rescue SystemCallError
  Process.setrlimit(:FSIZE, *usual)
end

logger = new_logger
30.times { |number| logger.info("record #{number}") }
