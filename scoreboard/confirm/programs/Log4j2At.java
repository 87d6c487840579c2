import java.time.LocalDateTime;
import java.time.ZoneId;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.impl.Log4jLogEvent;
import org.apache.logging.log4j.message.SimpleMessage;

/** Logs each argument, a local time, as an event of that time. */
public class Log4j2At {
  public static void main(String[] times) {
    Logger logger = (Logger) LogManager.getRootLogger();
    for (String time : times) {
      long millis = LocalDateTime.parse(time).atZone(ZoneId.systemDefault()).toInstant().toEpochMilli();
      var event = Log4jLogEvent.newBuilder().setLevel(Level.INFO).setMessage(new SimpleMessage(time));
      logger.get().log(event.setTimeMillis(millis).build());
    }
  }
}
