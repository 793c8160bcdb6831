"""The kubelet's endpoint behind `kubectl logs`."""

import ssl
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from .pod import Pod
from .status import Waiting


def serve_logs(certificates: Path, find_pod: Callable[[str, str], Pod | None]) -> int:
    """Starts the server on loopback, and gives its port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            status, body = HTTPStatus.NOT_FOUND, b"not found"
            match url.path.split("/"):
                case ["", "containerLogs", namespace, name, _] if pod := find_pod(namespace, name):
                    status, body = _read_log(pod, dict(parse_qsl(url.query)))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificates / "apiserver.crt", certificates / "apiserver.key")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def _read_log(pod: Pod, query: dict[str, str]) -> tuple[HTTPStatus, bytes]:
    previous = query.get("previous") == "true"
    # During a back-off, the run that just ended is both the current and the previous one.
    runs_back = int(previous and pod.status.waiting_for is not Waiting.CRASH_BACK_OFF)
    log = pod.log(pod.status.restarts - runs_back)
    if not log.exists():
        subject = f'container "{pod.container["name"]}" in pod "{pod.name}"'
        if previous:
            return HTTPStatus.BAD_REQUEST, f"previous terminated {subject} not found".encode()
        return HTTPStatus.BAD_REQUEST, f"{subject} is waiting to start: {pod.status.waiting_for}".encode()
    lines = log.read_bytes().splitlines(keepends=True)
    skipped = max(len(lines) - int(query.get("tailLines", len(lines))), 0)
    text = b"".join(lines[skipped:])
    return HTTPStatus.OK, text[: int(query.get("limitBytes", len(text)))]
