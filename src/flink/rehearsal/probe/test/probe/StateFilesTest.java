package probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.KeyGroupRangeOffsets;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateFilesTest {
  @TempDir File folder;

  private StateFiles check(StreamStateHandle... files) {
    OperatorState operator = new OperatorState(new OperatorID(), files.length, 128);
    for (int index = 0; index < files.length; index++) {
      var keyed = new KeyGroupsStateHandle(new KeyGroupRangeOffsets(index, index), files[index]);
      operator.putState(index, OperatorSubtaskState.builder().setManagedKeyedState(keyed).build());
    }
    return StateFiles.check(List.of(operator));
  }

  private FileStateHandle handle(String name, long length) {
    return new FileStateHandle(Path.fromLocalFile(new File(folder, name)), length);
  }

  @Test
  void fileThatIsGoneOrShortIsMissing() throws IOException {
    Files.writeString(new File(folder, "whole").toPath(), "1234");
    Files.writeString(new File(folder, "short").toPath(), "12");
    StateFiles files =
        check(
            handle("whole", 4),
            handle("short", 4),
            handle("elsewhere/gone", 4),
            new ByteStreamStateHandle("inline", new byte[4]));
    assertEquals(3, files.count);
    assertEquals(2, files.missingCount);
    assertTrue(files.missing.get(0).endsWith("/short"));
    assertNull(files.notChecked);
  }

  @Test
  void storeThatCannotBeAskedProvesNothing() {
    StateFiles files = check(new FileStateHandle(new Path("nowhere://bucket/file"), 4));
    assertEquals(0, files.missingCount);
    assertNotNull(files.notChecked);
  }
}
