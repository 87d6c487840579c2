import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.ConfigurationSource;
import org.apache.logging.log4j.core.config.xml.XmlConfiguration;
import org.apache.logging.log4j.status.StatusData;
import org.apache.logging.log4j.status.StatusListener;
import org.apache.logging.log4j.status.StatusLogger;

class Adapter extends Configured {
  private static volatile Adapter starting;

  static {
    System.setProperty("log4j2.disableJmx", "true");
    System.setProperty("log4j2.shutdownHookEnabled", "false");
    StatusLogger.getLogger()
        .registerListener(
            new StatusListener() {
              public void log(StatusData status) {
                Serve.errors.incrementAndGet();
                if (starting != null) starting.configErrors.add(status.getMessage().getFormattedMessage());
              }

              public Level getStatusLevel() {
                return Level.ERROR;
              }

              public void close() {}
            });
  }

  private final LoggerContext context = new LoggerContext("tailproof");

  Adapter(List<String> arguments) throws IOException {
    super(arguments);
    starting = this;
    var config = new ConfigurationSource(new ByteArrayInputStream(arguments.get(0).getBytes(UTF_8)));
    context.start(new XmlConfiguration(context, config));
    starting = null;
  }

  void log(String logger, String level, String text) {
    context.getLogger(logger).log(Level.toLevel(level), text);
  }

  List<String> loggers() {
    var names = new TreeSet<>(context.getConfiguration().getLoggers().keySet());
    names.add("");
    return List.copyOf(names);
  }

  String resolve(int number, String text) {
    return context.getConfiguration().getConfigurationStrSubstitutor().replace(text);
  }

  public void close() {
    context.stop(60, TimeUnit.SECONDS); // it waits for a compression that is under way
  }
}
