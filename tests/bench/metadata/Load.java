package metadata;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import org.apache.flink.runtime.checkpoint.Checkpoints;

/** Loads a {@code _metadata} file with Flink's own loader, and prints its operators. */
public final class Load {
  private static final int BUFFER_BYTES = 64 << 10;

  private Load() {}

  /** Takes the restore point's folder. */
  public static void main(String[] args) throws IOException {
    var file = new FileInputStream(args[0] + "/_metadata");
    try (var input = new DataInputStream(new BufferedInputStream(file, BUFFER_BYTES))) {
      var loaded = Checkpoints.loadCheckpointMetadata(input, Load.class.getClassLoader(), args[0]);
      for (var operator : loaded.getOperatorStates()) {
        System.out.println(operator.getOperatorID() + " " + operator.getStateSize());
      }
    }
  }
}
