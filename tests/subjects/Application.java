/** Logs as any program would, with no part of tailproof: Application LIBRARY FIRST COUNT */
public class Application {
  public static void main(String[] arguments) throws Exception {
    boolean isLogback = arguments[0].equals("logback");
    int first = Integer.parseInt(arguments[1]);
    for (int number = first; number < first + Integer.parseInt(arguments[2]); number++) {
      String logger = number % 2 == 0 ? "web" : "jobs";
      String text = String.format("<%04d>%s|", number, "x".repeat(92));
      if (isLogback) org.slf4j.LoggerFactory.getLogger(logger).warn(text);
      else org.apache.logging.log4j.LogManager.getLogger(logger).warn(text);
      if (number % 40 == 0) Thread.sleep(isLogback ? 110 : 1); // logback looks at the size only now and then
    }
    if (isLogback) ((ch.qos.logback.classic.LoggerContext) org.slf4j.LoggerFactory.getILoggerFactory()).stop();
    else org.apache.logging.log4j.LogManager.shutdown();
  }
}
