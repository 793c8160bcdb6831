package bluegreen.host;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The folder through which tests steer the stand-in and learn what happened, by namespace. */
record Exchange(Path folder) {
  /** Whether a test has switched a fault on for a cluster name or an image. */
  boolean hasFault(String namespace, Fault fault, String subject) {
    return Files.exists(folder.resolve(namespace).resolve(fault + "@" + subject));
  }

  /** Whether a fault that strikes only once was on. It is off afterwards. */
  boolean takeFault(String namespace, Fault fault, String subject) {
    return folder.resolve(namespace).resolve(fault + "@" + subject).toFile().delete();
  }

  synchronized void append(String namespace, String log, JsonNode line) {
    try {
      var file = Files.createDirectories(folder.resolve(namespace)).resolve(log + ".jsonl");
      Files.writeString(file, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
