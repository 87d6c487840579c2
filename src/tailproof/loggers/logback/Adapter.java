import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.joran.JoranConfigurator;
import ch.qos.logback.classic.util.LogbackMDCAdapter;
import ch.qos.logback.core.status.Status;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.spi.MDCAdapter;
import org.xml.sax.InputSource;

class Adapter extends Configured {
  private final LoggerContext context = new LoggerContext();
  private volatile boolean configured;

  Adapter(List<String> arguments) throws Exception {
    super(arguments);
    try { // since 1.3.8 and 1.4.8, a context that is made by hand needs one, and earlier ones have no such method
      LoggerContext.class.getMethod("setMDCAdapter", MDCAdapter.class).invoke(context, new LogbackMDCAdapter());
    } catch (NoSuchMethodException earlierRelease) {
      // it uses that of SLF4J
    }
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
      if (!configured) {
        configErrors.add(status.getMessage());
        System.err.println(status.getMessage());
      }
    }
  }

  void log(String logger, String level, String text) {
    int number = Level.toLocationAwareLoggerInteger(Level.toLevel(level));
    context.getLogger(logger.isEmpty() ? Logger.ROOT_LOGGER_NAME : logger).log(null, Logger.FQCN, number, text, null, null);
  }

  List<String> loggers() {
    List<String> names = new ArrayList<>();
    for (Logger logger : context.getLoggerList()) {
      String name = logger.getName();
      if (logger.iteratorForAppenders().hasNext()) names.add(name.equals(Logger.ROOT_LOGGER_NAME) ? "" : name);
    }
    return names;
  }

  String resolve(int number, String text) {
    return context.getProperty("tailproof.text.".concat(Integer.toString(number)));
  }

  public void close() {
    context.stop();
  }
}
