import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.joran.JoranConfigurator;
import ch.qos.logback.core.joran.spi.JoranException;
import ch.qos.logback.core.status.Status;
import java.io.StringReader;
import java.util.List;
import org.xml.sax.InputSource;

/** Its arguments are the text of a logback.xml, and the level to log at. */
class Adapter implements Serve.Instance {
  private final LoggerContext context = new LoggerContext();
  private final Logger logger = context.getLogger("app");
  private final int level;
  private volatile boolean configured;

  Adapter(List<String> arguments) throws JoranException {
    level = Level.toLocationAwareLoggerInteger(Level.toLevel(arguments.get(1)));
    context.getStatusManager().add(this::notice);
    JoranConfigurator configurator = new JoranConfigurator();
    configurator.setContext(context);
    configurator.doConfigure(new InputSource(new StringReader(arguments.get(0))));
    context.start();
    configured = true;
  }

  /** A failed rename is only a warning. So is a deprecated tag in the config, which is no report of a loss. */
  private void notice(Status status) {
    if (status.getLevel() >= (configured ? Status.WARN : Status.ERROR)) {
      Serve.errors.incrementAndGet();
      if (!configured) System.err.println(status.getMessage());
    }
  }

  public void emit(String event) {
    logger.log(null, Logger.FQCN, level, event, null, null);
  }

  public void close() {
    context.stop();
  }
}
