import java.io.IOException;
import java.util.List;
import java.util.logging.ErrorManager;
import java.util.logging.FileHandler;
import java.util.logging.Formatter;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

class Adapter implements Serve.Instance {
  private final Logger logger = Logger.getAnonymousLogger();
  private final FileHandler handler;

  Adapter(List<String> arguments) throws IOException {
    String pattern = System.getProperty("tailproof.dir").replace("%", "%%").concat("/app.%g.log");
    handler = new FileHandler(pattern, Integer.getInteger("tailproof.cap"), Integer.getInteger("tailproof.keep"), true);
    handler.setEncoding("UTF-8");
    handler.setFormatter(
        new Formatter() {
          @Override
          public String format(LogRecord record) {
            return record.getMessage().concat("\n");
          }
        });
    handler.setErrorManager(
        new ErrorManager() {
          @Override
          public void error(String message, Exception cause, int code) {
            Serve.errors.incrementAndGet();
          }
        });
    logger.setUseParentHandlers(false);
    logger.addHandler(handler);
  }

  public void emit(String event) {
    logger.info(event);
  }

  public void flush() {
    handler.flush();
  }

  public void close() {
    handler.close();
  }
}
