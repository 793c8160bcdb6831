package probe;

import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;

/** A savepoint or checkpoint, as the image's own Flink loads it. */
final class RestorePoint {
  /** The clients of object stores go on trying for many minutes. */
  private static final Duration FIRST_ANSWER = Duration.ofSeconds(60);

  final List<OperatorState> operators;
  private final Path metadata;

  private RestorePoint(Path metadata, Collection<OperatorState> operators) {
    this.metadata = metadata;
    this.operators = List.copyOf(operators);
  }

  static RestorePoint load(String folder) throws Stop, IOException {
    Path metadata = new Path(folder, "_metadata");
    FileStatus status = find(metadata, Reason.NO_RESTORE_POINT);
    StoreStream stream = StoreStream.open(new FileStateHandle(metadata, status.getLen()));
    try (stream) {
      ClassLoader flink = Checkpoints.class.getClassLoader();
      CheckpointMetadata loaded =
          Checkpoints.loadCheckpointMetadata(new DataInputStream(stream), flink, folder);
      return new RestorePoint(metadata, loaded.getOperatorStates());
    } catch (IOException | RuntimeException e) {
      stream.requireNoFailure();
      // Flink looks the folder up again while it reads.
      find(metadata, Reason.POINT_REPLACED);
      boolean isNewer = e.toString().contains("Unrecognized checkpoint version");
      throw new Stop(isNewer ? Reason.NEWER_FORMAT : Reason.POINT_DAMAGED, e);
    }
  }

  /** A job that runs deletes its old checkpoints. What was read of such a one proves nothing. */
  void requireStillThere() throws Stop {
    find(metadata, Reason.POINT_REPLACED);
  }

  private static FileStatus find(Path file, Reason ifAbsent) throws Stop {
    try {
      return Deadline.within(FIRST_ANSWER, () -> file.getFileSystem().getFileStatus(file));
    } catch (FileNotFoundException e) {
      throw new Stop(ifAbsent, "");
    } catch (Exception e) {
      throw new Stop(Reason.STORE_UNREACHABLE, e);
    }
  }
}
