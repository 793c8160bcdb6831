"""The API server, as far as a node needs it."""

import base64
import json
import logging
import ssl
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

Object = dict[str, Any]


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class ApiError(Exception):
    """The server refused a request."""


class Api:
    def __init__(self, kubeconfig: Object) -> None:
        cluster = kubeconfig["clusters"][0]["cluster"]
        host, port = urlsplit(cluster["server"]).netloc.split(":")
        self.address: tuple[str, int] = (host, int(port))
        self._tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._token = kubeconfig["users"][0]["user"]["token"]

    def open(self, method: str, path: str, body: Object | None = None) -> HTTPResponse:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/strategic-merge-patch+json" if method == "PATCH" else "application/json",
            "User-Agent": "kubelet",
        }
        connection = HTTPSConnection(*self.address, context=self._tls)
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection.getresponse()

    def get(self, path: str) -> Object | None:
        with self.open("GET", path) as response:
            answer: Object = json.load(response)
        if response.status == HTTPStatus.NOT_FOUND:
            return None
        if response.status != HTTPStatus.OK:
            raise ApiError(f"GET {path}: {answer['message']}")
        return answer

    def write(self, method: str, path: str, body: Object) -> None:
        """A refusal is only logged, since a pod or its namespace can be deleted at any moment."""
        with self.open(method, path, body) as response:
            answer = json.load(response)
        if response.status >= HTTPStatus.BAD_REQUEST:
            logging.warning("%s %s: %s", method, path, answer["message"])


class Mirror:
    """A current copy of one collection."""

    def __init__(self, api: Api, path: str, on_change: Callable[[], None]) -> None:
        self._api = api
        self._path = path
        self._on_change = on_change
        # Replaced whole at each change, so that other threads need no lock to read it.
        self.by_uid: dict[str, Object] = {}
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            try:
                self._list_and_watch()
            except (ApiError, HTTPException, OSError) as error:
                logging.warning("watching %s: %s", self._path, error)
                time.sleep(1)

    def _list_and_watch(self) -> None:
        listing = self._api.get(self._path)
        if listing is None:
            raise ApiError("there is no such collection")
        self._publish({item["metadata"]["uid"]: item for item in listing["items"]})
        version = listing["metadata"]["resourceVersion"]
        with self._api.open("GET", f"{self._path}?watch=true&resourceVersion={version}") as stream:
            for change in map(json.loads, stream):
                if change.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    return
                uid = change["object"]["metadata"]["uid"]
                objects = self.by_uid | {uid: change["object"]}
                if change["type"] == "DELETED":
                    del objects[uid]
                self._publish(objects)

    def _publish(self, objects: dict[str, Object]) -> None:
        self.by_uid = objects
        self._on_change()
