package probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.changelog.ChangelogStateBackendHandle;
import org.apache.flink.runtime.state.changelog.ChangelogStateHandleStreamImpl;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;

/** Whether every file that a restore reads is there. It lists each folder once. */
final class StateFiles {
  private static final int MAX_NAMED = 20;

  public int count;
  public int missingCount;

  /** The first few of those that are gone or too short. */
  public final List<String> missing = new ArrayList<>();

  /** Why some were not looked for, or null. */
  public String notChecked;

  /** The least length of each file, by its folder and name. */
  private final Map<Path, Map<String, Long>> needed = new LinkedHashMap<>();

  static StateFiles check(List<OperatorState> operators) {
    StateFiles files = new StateFiles();
    for (OperatorState operator : operators) {
      for (OperatorSubtaskState subtask : operator.getStates()) {
        files.addAll(subtask.getManagedKeyedState());
        files.addAll(subtask.getRawKeyedState());
        files.addAll(subtask.getManagedOperatorState());
        files.addAll(subtask.getRawOperatorState());
        files.addAll(subtask.getInputChannelState());
        files.addAll(subtask.getResultSubpartitionState());
      }
    }
    files.needed.forEach(files::compareWithListing);
    return files;
  }

  private void addAll(Collection<?> handles) {
    handles.forEach(this::add);
  }

  private void add(Object handle) {
    if (handle instanceof KeyGroupsStateHandle) {
      add(((KeyGroupsStateHandle) handle).getDelegateStateHandle());
    } else if (handle instanceof OperatorStateHandle) {
      add(((OperatorStateHandle) handle).getDelegateStateHandle());
    } else if (handle instanceof IncrementalRemoteKeyedStateHandle) {
      var incremental = (IncrementalRemoteKeyedStateHandle) handle;
      add(incremental.getMetaDataStateHandle());
      incremental.getSharedState().forEach(file -> add(file.getHandle()));
      incremental.getPrivateState().forEach(file -> add(file.getHandle()));
    } else if (handle instanceof ChangelogStateBackendHandle) {
      addAll(((ChangelogStateBackendHandle) handle).getMaterializedStateHandles());
      addAll(((ChangelogStateBackendHandle) handle).getNonMaterializedStateHandles());
    } else if (handle instanceof ChangelogStateHandleStreamImpl) {
      ((ChangelogStateHandleStreamImpl) handle).getHandlesAndOffsets().forEach(it -> add(it.f0));
    } else if (handle instanceof FileStateHandle) {
      FileStateHandle file = (FileStateHandle) handle;
      need(file.getFilePath(), file.getStateSize());
    } else if (!(handle instanceof ByteStreamStateHandle)) {
      addByName(handle);
    }
  }

  /** These classes are not in every version of Flink, so the code must not name them. */
  private void addByName(Object handle) {
    String type = handle.getClass().getSimpleName();
    if (type.equals("SegmentFileStateHandle")) {
      long start = (Long) Fields.get(handle, "startPos");
      need((Path) Fields.get(handle, "filePath"), start + ((StateObject) handle).getStateSize());
    } else if (type.matches("(Merged)?(InputChannel|ResultSubpartition)StateHandle")) {
      add(Fields.get(handle, "delegate"));
    } else if (!type.equals("EmptySegmentFileStateHandle")) {
      notChecked = "the probe does not know " + type;
    }
  }

  private void need(Path file, long length) {
    Map<String, Long> inFolder = needed.computeIfAbsent(file.getParent(), key -> new TreeMap<>());
    inFolder.merge(file.getName(), length, Math::max);
  }

  private void compareWithListing(Path folder, Map<String, Long> files) {
    count += files.size();
    Map<String, Long> lengths;
    try {
      lengths = list(folder);
    } catch (IOException | RuntimeException e) {
      notChecked = Errors.describe(e);
      return;
    }
    for (Map.Entry<String, Long> file : files.entrySet()) {
      if (lengths.getOrDefault(file.getKey(), -1L) >= file.getValue()) {
        continue;
      }
      missingCount++;
      if (missing.size() < MAX_NAMED) {
        missing.add(new Path(folder, file.getKey()).toString());
      }
    }
  }

  private static Map<String, Long> list(Path folder) throws IOException {
    FileSystem store = folder.getFileSystem();
    Map<String, Long> lengths = new HashMap<>();
    if (!store.exists(folder)) {
      return lengths;
    }
    FileStatus[] entries = store.listStatus(folder);
    if (entries == null) {
      throw new IOException(folder + " cannot be listed");
    }
    for (FileStatus entry : entries) {
      lengths.put(entry.getPath().getName(), entry.getLen());
    }
    return lengths;
  }
}
