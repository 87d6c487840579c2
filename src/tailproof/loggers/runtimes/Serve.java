import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The protocol loop for JVM loggers: java Serve SETUP ARGUMENTS...
 *
 * <p>A logger's class Adapter is an Instance. It is made from the ARGUMENTS, and finds its config in the system
 * properties tailproof.dir, .cap, .keep, .backups, .total, .age (in milliseconds) and .days, where an XML config can name them too.
 */
public class Serve {
  interface Instance {
    void emit(String event);

    default void flush() {}

    void close();
  }

  /** The failures that the current instance has reported. */
  static final AtomicInteger errors = new AtomicInteger();

  private static final long DAY_MS = 86_400_000;

  private static JsonObject setup;
  private static List<String> arguments;
  private static Instance instance;

  public static void main(String[] all) throws IOException {
    setup = JsonParser.parseString(all[0]).getAsJsonObject();
    arguments = List.of(all).subList(1, all.length);
    PrintStream replies = System.out;
    System.setOut(System.err); // loggers print their own troubles
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Map<JsonElement, Executor> threads = new HashMap<>();
    for (String line; (line = requests.readLine()) != null; ) {
      JsonObject request = JsonParser.parseString(line).getAsJsonObject();
      if (request.has("thread")) {
        threads
            .computeIfAbsent(request.get("thread"), number -> Executors.newSingleThreadExecutor())
            .execute(() -> respond(request, replies));
      } else {
        respond(request, replies);
      }
    }
    System.exit(0);
  }

  private static void respond(JsonObject request, PrintStream replies) {
    JsonObject reply;
    try {
      reply = answer(request);
    } catch (Exception | LinkageError error) {
      reply = failure("threw", error.toString());
    }
    reply.add("id", request.get("id"));
    byte[] line = reply.toString().concat("\n").getBytes(UTF_8);
    synchronized (replies) {
      replies.write(line, 0, line.length);
      replies.flush();
    }
  }

  private static JsonObject answer(JsonObject request) throws Exception {
    JsonObject reply = new JsonObject();
    switch (request.get("op").getAsString()) {
      case "hello" -> reply = setup.getAsJsonObject("hello");
      case "open" -> {
        JsonObject config = request.getAsJsonObject("config");
        if (!accepts(config.get("maxBytes"), "Bytes") || !accepts(config.get("keep"), "Keep")) {
          return failure("refused", "invalid_config");
        }
        long age = config.has("maxAgeMs") ? config.get("maxAgeMs").getAsLong() : 7 * DAY_MS;
        System.setProperty("tailproof.age", Long.toString(age));
        System.setProperty("tailproof.days", Long.toString((age + DAY_MS - 1) / DAY_MS));
        open(request.get("dir").getAsString(), config.get("maxBytes").getAsLong(), config.get("keep").getAsLong());
      }
      case "emit" -> {
        for (JsonElement event : request.getAsJsonArray("events")) instance.emit(event.getAsString());
      }
      case "flush" -> instance.flush();
      case "close" -> instance.close();
      case "stats" -> {
        JsonObject stats = new JsonObject();
        stats.addProperty("errors", errors.get());
        reply.add("stats", stats);
      }
      default -> {
        return failure("refused", "unsupported");
      }
    }
    reply.addProperty("ok", true);
    return reply;
  }

  private static void open(String dir, long cap, long keep) throws Exception {
    System.setProperty("tailproof.dir", dir);
    System.setProperty("tailproof.cap", Long.toString(cap));
    System.setProperty("tailproof.keep", Long.toString(keep));
    System.setProperty("tailproof.backups", Long.toString(keep - 1));
    System.setProperty("tailproof.total", Long.toString(cap * (keep - 1)));
    errors.set(0);
    instance = new Adapter(arguments);
  }

  private static boolean accepts(JsonElement value, String limit) {
    JsonObject limits = setup.getAsJsonObject("limits");
    return value != null
        && limits.get("min".concat(limit)).getAsLong() <= value.getAsLong()
        && value.getAsLong() <= limits.get("max".concat(limit)).getAsLong();
  }

  private static JsonObject failure(String kind, String text) {
    JsonObject reply = new JsonObject();
    reply.addProperty("ok", false);
    reply.addProperty(kind, text);
    return reply;
  }
}
