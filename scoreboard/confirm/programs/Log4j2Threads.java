import java.util.ArrayList;
import java.util.List;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;

/** Logs each argument from a thread of its own, many times over. */
public class Log4j2Threads {
  public static void main(String[] records) throws Exception {
    Logger logger = LogManager.getLogger("app");
    List<Thread> threads = new ArrayList<>();
    for (String record : records) {
      threads.add(new Thread(() -> {
        for (int i = 0; i < 200; i++) logger.info(record);
      }));
    }
    for (Thread thread : threads) thread.start();
    for (Thread thread : threads) thread.join();
  }
}
