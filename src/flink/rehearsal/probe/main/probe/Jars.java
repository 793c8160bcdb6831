package probe;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.Path;

/** Gets a job's jars into the pod, as Flink or the operator would. */
final class Jars {
  private static final int TIMEOUT_MILLIS = 60_000;
  private static final List<String> HEADER_OPTIONS =
      List.of("user.artifacts.http-headers", "kubernetes.operator.user.artifacts.http.header");

  private Jars() {}

  static File fetch(String address, Configuration settings) throws Stop {
    URI uri = URI.create(address);
    String scheme = Objects.requireNonNullElse(uri.getScheme(), "local");
    if (scheme.equals("local")) {
      return new File(uri.getPath());
    }
    try (InputStream source = scheme.startsWith("http") ? download(uri, settings) : read(uri)) {
      var copy = Files.createTempDirectory("release").resolve("job.jar");
      Files.copy(source, copy);
      return copy.toFile();
    } catch (IOException | RuntimeException e) {
      throw new Stop(Reason.JAR_NOT_FETCHED, e);
    }
  }

  private static InputStream read(URI uri) throws IOException {
    Path path = new Path(uri);
    return path.getFileSystem().open(path);
  }

  private static InputStream download(URI uri, Configuration settings) throws IOException {
    URLConnection connection = uri.toURL().openConnection();
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    for (String option : HEADER_OPTIONS) {
      Map<String, String> headers =
          settings.get(ConfigOptions.key(option).mapType().defaultValue(Map.of()));
      headers.forEach(connection::setRequestProperty);
    }
    return connection.getInputStream();
  }
}
