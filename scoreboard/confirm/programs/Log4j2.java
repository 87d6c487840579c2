import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;

public class Log4j2 {
  public static void main(String[] arguments) throws Exception {
    Logger logger = LogManager.getLogger("app");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; System.out.println()) {
      for (String record : line.split(" ")) if (!record.isEmpty()) logger.info(record);
    }
  }
}
