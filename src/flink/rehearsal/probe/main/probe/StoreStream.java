package probe;

import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.runtime.state.StreamStateHandle;

/** Remembers a failure of the store, so that it is not taken for state that cannot be decoded. */
final class StoreStream extends FilterInputStream {
  private Exception failure;

  private StoreStream(InputStream stream) {
    super(new BufferedInputStream(stream));
  }

  static StoreStream open(StreamStateHandle handle) throws Stop {
    try {
      return new StoreStream(handle.openInputStream());
    } catch (IOException | RuntimeException e) {
      throw new Stop(Reason.STORE_UNREACHABLE, e);
    }
  }

  void requireNoFailure() throws Stop {
    if (failure != null) {
      throw new Stop(Reason.STORE_UNREACHABLE, failure);
    }
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    try {
      return super.read(buffer, offset, length);
    } catch (IOException | RuntimeException e) {
      failure = e;
      throw e;
    }
  }
}
