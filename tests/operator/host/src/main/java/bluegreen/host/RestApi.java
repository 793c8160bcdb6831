package bluegreen.host;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.Optional;
import java.util.regex.Pattern;

/** The part of a JobManager's REST API that the plugin reads, served at its pod's address. */
final class RestApi {
  static final int PORT = 8081;
  private static final Pattern OF_A_JOB = Pattern.compile("/jobs/(\\p{XDigit}{32})/(.+)");

  private final Collection<Job> jobs;
  private final HttpServer server;

  /** The collection is a live view of the JobManager's jobs. */
  RestApi(String address, Collection<Job> jobs) {
    this.jobs = jobs;
    try {
      server = HttpServer.create(new InetSocketAddress(address, PORT), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/", this::handle);
    server.start();
  }

  void stop() {
    server.stop(0);
  }

  private void handle(HttpExchange request) throws IOException {
    var path = request.getRequestURI().getPath();
    var found = answer(path).filter(it -> request.getRequestMethod().equals("GET"));
    var error = JsonNodeFactory.instance.objectNode();
    error.putArray("errors").add("Not found: " + path);
    var body = found.orElse(error).toString().getBytes(StandardCharsets.UTF_8);
    var code = found.isPresent() ? HttpURLConnection.HTTP_OK : HttpURLConnection.HTTP_NOT_FOUND;
    try (request) {
      request.getResponseHeaders().set("Content-Type", "application/json; charset=UTF-8");
      request.sendResponseHeaders(code, body.length);
      request.getResponseBody().write(body);
    }
  }

  private Optional<ObjectNode> answer(String path) {
    if (path.equals("/jobs/overview")) {
      var overview = JsonNodeFactory.instance.objectNode();
      overview.putArray("jobs").addAll(jobs.stream().map(Job::overview).toList());
      return Optional.of(overview);
    }
    var parts = OF_A_JOB.matcher(path);
    if (!parts.matches()) {
      return Optional.empty();
    }
    var job = jobs.stream().filter(it -> it.id.toHexString().equals(parts.group(1))).findAny();
    return switch (parts.group(2)) {
      case "checkpoints" -> job.flatMap(Job::checkpointStatistics);
      case "checkpoints/config" -> job.flatMap(Job::checkpointConfig);
      case "exceptions" -> job.map(Job::exceptionHistory);
      default -> Optional.empty();
    };
  }
}
