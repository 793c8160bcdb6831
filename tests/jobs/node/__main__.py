"""Registers the node, then keeps its pods and Services in step with the API server."""

import argparse
import copy
import json
import logging
import threading
from pathlib import Path

from .api import Api, Mirror, Object
from .layout import NODE_NAME, Layout
from .logs import serve_logs
from .network import API_SERVICE, create_bridge
from .pod import Pod
from .relay import Relay
from .services import Services


class Node:
    def __init__(self, api: Api, layout: Layout) -> None:
        self._api = api
        self._layout = layout
        self._pods: dict[str, Pod] = {}
        self._changed = threading.Event()

    def find_pod(self, namespace: str, name: str) -> Pod | None:
        return next((pod for pod in self._pods.values() if (pod.namespace, pod.name) == (namespace, name)), None)

    def register(self, log_port: int) -> None:
        capacity = {"cpu": "32", "memory": "64Gi", "pods": "110"}
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "allocatable": capacity,
            "capacity": capacity,
            "conditions": [{"type": "Ready", "status": "True"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": log_port}},
        }
        self._api.write("POST", "/api/v1/nodes", {"metadata": {"name": NODE_NAME}, "status": status})
        # A new node is tainted as not ready, and the controller that would lift that does not run.
        self._api.write("PATCH", f"/api/v1/nodes/{NODE_NAME}", {"spec": {"taints": None}})

    def run(self) -> None:
        routing = Services(self._layout.etc / "hosts")
        pods = Mirror(self._api, "/api/v1/pods", self._changed.set)
        services = Mirror(self._api, "/api/v1/services", self._changed.set)
        slices = Mirror(self._api, "/apis/discovery.k8s.io/v1/endpointslices", self._changed.set)
        while self._changed.wait():
            self._changed.clear()
            self._update_pods({uid: pod for uid, pod in pods.by_uid.items() if pod["spec"].get("nodeName")})
            pod_ips = {pod.status.ip: pod.name for pod in self._pods.values() if pod.status.ip}
            routing.update(services.by_uid.values(), slices.by_uid.values(), pod_ips)

    def _update_pods(self, bound: dict[str, Object]) -> None:
        for uid, pod in self._pods.items():
            pod.update(bound.get(uid))
        self._pods = {
            uid: self._pods.get(uid) or Pod(self._api, self._layout, pod, self._changed.set)
            for uid, pod in bound.items()
        }


def write_container_files(layout: Layout, kubeconfig: Object) -> None:
    layout.etc.mkdir(parents=True)
    (layout.etc / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    in_cluster = copy.deepcopy(kubeconfig)
    in_cluster["clusters"][0]["cluster"]["server"] = "https://{}:{}".format(*API_SERVICE)
    layout.credentials.mkdir()
    (layout.credentials / "kubeconfig").write_text(json.dumps(in_cluster))


def main() -> None:
    parser = argparse.ArgumentParser(prog="node", description=__doc__)
    parser.add_argument("--kubeconfig", type=Path, required=True, help="flattened, in JSON, with a token")
    parser.add_argument("--certificates", type=Path, required=True, help="the API server's, to serve logs with")
    parser.add_argument("--images", type=Path, required=True, help="holds a folder for each image, its /opt/flink")
    parser.add_argument("--state", type=Path, required=True, help="a new folder for logs and volumes")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    kubeconfig = json.loads(arguments.kubeconfig.read_text())
    api, layout = Api(kubeconfig), Layout(arguments.state, arguments.images)
    write_container_files(layout, kubeconfig)
    create_bridge()
    Relay(API_SERVICE, api.address)
    node = Node(api, layout)
    node.register(serve_logs(arguments.certificates, node.find_pod))
    node.run()


if __name__ == "__main__":
    main()
