import java.util.Scanner;
import java.util.logging.FileHandler;
import java.util.logging.Formatter;
import java.util.logging.Level;
import java.util.logging.LogRecord;

/** Arguments: the directory, the size and the number of files. */
class Jul {
  public static void main(String[] words) throws Exception {
    var handler = new FileHandler(words[0] + "/app.%g.log", Integer.parseInt(words[1]), Integer.parseInt(words[2]), true);
    handler.setFormatter(new Formatter() {
      public String format(LogRecord record) {
        return record.getMessage() + "\n";
      }
    });
    for (var lines = new Scanner(System.in); lines.hasNextLine(); System.out.println()) {
      new Scanner(lines.nextLine()).forEachRemaining(text -> handler.publish(new LogRecord(Level.INFO, text)));
    }
    handler.close();
  }
}
