package metadata;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.CheckpointRetentionPolicy;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;

/** Writes a large checkpoint's {@code _metadata} with Flink's own serializer. */
public final class Write {
  private static final int OPERATORS = 10;
  private static final int SUBTASKS = 100;

  /** Just under the size from which Flink by default gives state a file of its own. */
  private static final byte[] INLINE_STATE = new byte[20_000];

  private Write() {}

  /**
   * Takes the folder and the number of RocksDB files. They are inline, unless a third argument
   * names their directory. Then each has one byte, and its name is printed.
   */
  public static void main(String[] args) throws IOException {
    int filesPerSubtask = Integer.parseInt(args[1]) / OPERATORS / SUBTASKS;
    Supplier<StreamStateHandle> files = args.length > 2 ? () -> fileIn(args[2]) : Write::inline;
    var operators = new ArrayList<OperatorState>();
    while (operators.size() < OPERATORS) {
      var operator = new OperatorState(new OperatorID(), SUBTASKS, SUBTASKS);
      for (int index = 0; index < SUBTASKS; index++) {
        operator.putState(index, subtask(index, filesPerSubtask, files));
      }
      operators.add(operator);
    }
    var kind = CheckpointProperties.forCheckpoint(CheckpointRetentionPolicy.RETAIN_ON_CANCELLATION);
    var file = Files.createDirectories(Paths.get(args[0])).resolve("_metadata");
    try (var output = new BufferedOutputStream(Files.newOutputStream(file))) {
      var metadata = new CheckpointMetadata(1, operators, List.of(), kind);
      Checkpoints.storeCheckpointMetadata(metadata, output);
    }
  }

  private static OperatorSubtaskState subtask(
      int index, int fileCount, Supplier<StreamStateHandle> files) {
    var shared = new ArrayList<HandleAndLocalPath>();
    while (shared.size() < fileCount) {
      shared.add(HandleAndLocalPath.of(files.get(), "%06d.sst".formatted(shared.size())));
    }
    var header = new ByteStreamStateHandle(UUID.randomUUID().toString(), new byte[100]);
    var state =
        new IncrementalRemoteKeyedStateHandle(
            UUID.randomUUID(), KeyGroupRange.of(index, index), 1, shared, List.of(), header);
    return OperatorSubtaskState.builder().setManagedKeyedState(state).build();
  }

  private static StreamStateHandle inline() {
    return new ByteStreamStateHandle(UUID.randomUUID().toString(), INLINE_STATE);
  }

  private static StreamStateHandle fileIn(String directory) {
    var name = UUID.randomUUID().toString();
    System.out.println(name);
    return new FileStateHandle(new Path(directory, name), 1);
  }
}
