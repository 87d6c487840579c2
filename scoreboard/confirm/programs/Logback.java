import ch.qos.logback.classic.LoggerContext;
import org.slf4j.LoggerFactory;

/** It is set up by the logback.xml beside it, with the properties dir, cap and backups. */
class Logback {
  public static void main(String[] arguments) {
    var answers = System.out;
    System.setOut(System.err); // logback prints its errors there
    var logger = LoggerFactory.getLogger("app");
    for (var lines = new java.util.Scanner(System.in); lines.hasNextLine(); answers.println()) {
      new java.util.Scanner(lines.nextLine()).forEachRemaining(logger::info);
    }
    ((LoggerContext) LoggerFactory.getILoggerFactory()).stop();
  }
}
