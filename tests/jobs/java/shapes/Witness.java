package shapes;

import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** Tells, at an operator's first record, whether it has found state from an earlier run. */
final class Witness implements Serializable {
  private static final long serialVersionUID = 1;

  private final String run;
  private final String uid;
  private transient boolean hasTold;

  Witness(String run, String uid) {
    this.run = run;
    this.uid = uid;
  }

  void tell(boolean hasState) throws IOException {
    if (hasTold) {
      return;
    }
    hasTold = true;
    Files.writeString(
        new File("/mnt/data/witness-" + run).toPath(),
        uid + (hasState ? " restored\n" : " empty\n"),
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
  }
}
