package counter;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;

/** The job's own account of what it did, in lines of {@code TIME RELEASE RUN ENTRY COUNT}. */
record Ledger(String release) implements Serializable {
  static final Path FOLDER = Path.of("/mnt/data");

  /** A run lasts from one start of the task to its end. */
  void write(String run, String entry, long count) throws IOException {
    Files.writeString(
        FOLDER.resolve("ledger"),
        "%s %s %s %s %d\n".formatted(Instant.now(), release, run, entry, count),
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
  }
}
