import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.ArrayList;
import java.util.List;

/**
 * A logger that is set up by an XML config. Its arguments are the config's text and, for a user's own, a job.
 *
 * <p>The job has the routes that records take, each a logger and a level, and the limits that the config names as
 * the properties tailproof.limit.0 and so on.
 */
abstract class Configured implements Serve.Instance {
  private static final String PLAIN_JOB = "{routes: [[app, INFO]], sideRoutes: [], limits: []}";

  /** What the library has called an error while it read the config. */
  final List<String> configErrors = new ArrayList<>();

  private final JsonArray routes;
  private final JsonArray sideRoutes;
  private int emitted;

  Configured(List<String> arguments) {
    JsonObject job = JsonParser.parseString(arguments.size() > 1 ? arguments.get(1) : PLAIN_JOB).getAsJsonObject();
    routes = job.getAsJsonArray("routes");
    sideRoutes = job.getAsJsonArray("sideRoutes");
    int number = 0;
    for (JsonElement each : job.getAsJsonArray("limits")) {
      JsonObject limit = each.getAsJsonObject();
      long scenarios = Long.getLong("tailproof.".concat(limit.get("of").getAsString()));
      long scaled = Math.max(1, (long) Math.ceil(scenarios * limit.get("times").getAsDouble() - 1e-6));
      String name = "tailproof.limit.".concat(Integer.toString(number++));
      System.setProperty(name, Long.toString(scaled + limit.get("plus").getAsLong()));
    }
  }

  abstract void log(String logger, String level, String text);

  /** The names of the loggers that the config has, with "" for the root. */
  abstract List<String> loggers();

  /** A text with its properties filled in. `number` is its place among the texts of the survey. */
  abstract String resolve(int number, String text);

  public void emit(String event) {
    take(routes.get(emitted++ % routes.size()), event);
    for (JsonElement route : sideRoutes) take(route, event);
  }

  private void take(JsonElement route, String event) {
    log(route.getAsJsonArray().get(0).getAsString(), route.getAsJsonArray().get(1).getAsString(), event);
  }
}
