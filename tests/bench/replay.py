"""Stands for API servers that are far away and have processors of their own: replay.py PORT SERVER CA TOKEN SECONDS.

It asks the real server each request once. Later it gives the same answer, after that time and SECONDS more.
"""

import http.client
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PORT, SERVER, CA, TOKEN, DISTANCE = sys.argv[1:]


class Answer(NamedTuple):
    status: int
    encoding: str
    body: bytes
    seconds: float


answers: dict[str, Answer] = {}


def ask(path: str) -> Answer:
    connection = http.client.HTTPSConnection(SERVER, context=ssl.create_default_context(cafile=CA))
    started = time.monotonic()
    connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}", "Accept-Encoding": "gzip"})
    response = connection.getresponse()
    encoding = response.getheader("Content-Encoding", "identity")
    return Answer(response.status, encoding, response.read(), time.monotonic() - started)


class Replay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path not in answers:
            answers[self.path] = ask(self.path)
        answer = answers[self.path]
        time.sleep(answer.seconds + float(DISTANCE))
        self.send_response(answer.status)
        self.send_header("Content-Encoding", answer.encoding)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(PORT)), Replay).serve_forever()
