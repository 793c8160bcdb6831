package bluegreen;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Answers a JSON array of requests: each has a value to write, or a file to read an option of. */
public final class Reader {
  private Reader() {}

  /** Takes a scratch folder, reads standard input and writes standard output. */
  public static void main(String[] args) throws IOException {
    ObjectMapper json = new ObjectMapper();
    List<Object> answers = new ArrayList<>();
    for (Map<?, ?> request : json.readValue(System.in, Map[].class)) {
      ConfigOption<Object> option = option((String) request.get("key"), request.get("type"));
      answers.add(
          request.get("file") instanceof String file
              ? read(option, file, Path.of(args[0]))
              : write(option, request.get("intended")));
    }
    json.writeValue(System.out, answers);
  }

  @SuppressWarnings("unchecked")
  private static ConfigOption<Object> option(String key, Object type) {
    ConfigOption<?> option = ConfigOptions.key(key).stringType().asList().noDefaultValue();
    if (type.equals("map")) {
      option = ConfigOptions.key(key).mapType().noDefaultValue();
    } else if (type.equals("list-of-maps")) {
      option = ConfigOptions.key(key).mapType().asList().noDefaultValue();
    }
    return (ConfigOption<Object>) option;
  }

  /** The text that an operator on config.yaml writes. */
  private static String write(ConfigOption<Object> option, Object value) {
    return new Configuration(true).set(option, value).toMap().get(option.key());
  }

  private static Object read(ConfigOption<Object> option, String file, Path folder)
      throws IOException {
    Files.writeString(folder.resolve("flink-conf.yaml"), file);
    try {
      return GlobalConfiguration.loadConfiguration(folder.toString()).get(option);
    } catch (IllegalArgumentException e) {
      return e.getMessage();
    }
  }
}
