import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Loads the config on stdin, and logs a probe through each logger at each level. See own/jvm_config.py. */
public class Survey {
  static class Question {
    String config;
    List<String> texts;
    List<String> levels;
  }

  public static void main(String[] unused) throws Exception {
    Question question = new Gson().fromJson(new String(System.in.readAllBytes(), UTF_8), Question.class);
    Configured logging = new Adapter(List.of(question.config));
    List<String> values = new ArrayList<>();
    for (String text : question.texts) values.add(logging.resolve(values.size(), text));
    List<String> loggers = logging.loggers();
    List<List<String>> routes = new ArrayList<>();
    for (String level : question.levels) {
      for (String logger : loggers) {
        logging.log(logger, level, "probe " + routes.size() + ".");
        routes.add(List.of(logger, level));
      }
    }
    logging.close();
    var answer = Map.of("values", values, "routes", routes, "errors", logging.configErrors);
    System.out.write(("\nsurvey " + new Gson().toJson(answer) + "\n").getBytes(UTF_8));
    System.out.flush();
    System.exit(0);
  }
}
