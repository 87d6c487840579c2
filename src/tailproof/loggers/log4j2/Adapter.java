import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.Logger;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.ConfigurationSource;
import org.apache.logging.log4j.core.config.xml.XmlConfiguration;
import org.apache.logging.log4j.status.StatusData;
import org.apache.logging.log4j.status.StatusListener;
import org.apache.logging.log4j.status.StatusLogger;

/** Its arguments are the text of a log4j2.xml, and the level to log at. */
class Adapter implements Serve.Instance {
  static {
    System.setProperty("log4j2.disableJmx", "true");
    System.setProperty("log4j2.shutdownHookEnabled", "false");
    StatusLogger.getLogger()
        .registerListener(
            new StatusListener() {
              public void log(StatusData status) {
                Serve.errors.incrementAndGet();
              }

              public Level getStatusLevel() {
                return Level.ERROR;
              }

              public void close() {}
            });
  }

  private final LoggerContext context = new LoggerContext("tailproof");
  private final Logger logger;
  private final Level level;

  Adapter(List<String> arguments) throws IOException {
    level = Level.toLevel(arguments.get(1));
    var config = new ConfigurationSource(new ByteArrayInputStream(arguments.get(0).getBytes(UTF_8)));
    context.start(new XmlConfiguration(context, config));
    logger = context.getLogger("app");
  }

  public void emit(String event) {
    logger.log(level, event);
  }

  public void close() {
    context.stop(60, TimeUnit.SECONDS); // it waits for a compression that is under way
  }
}
