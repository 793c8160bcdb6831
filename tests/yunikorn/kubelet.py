"""Stands in for a kubelet. It runs the scheduler's pod as a process, and only calls every other pod running."""

import argparse
import json
import socket
import subprocess
import threading
import time
from pathlib import Path

from node.api import Api, Mirror, Object, timestamp

REST_PORT = 9080
BACK_OFF_SECONDS = 3


class Scheduler:
    """The process of one pod, which is started again when it exits."""

    def __init__(self, arguments: argparse.Namespace, uid: str) -> None:
        self.uid = uid
        self.restarts = 0
        self._arguments = arguments
        self._exited: float | None = None
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        environment = {"NAMESPACE": "yunikorn", "KUBECONFIG": str(self._arguments.kubeconfig)}
        with (self._arguments.state / "scheduler.log").open("ab") as log:
            process = subprocess.Popen([self._arguments.scheduler], env=environment, stdout=log, stderr=log)
        (self._arguments.state / "scheduler.pid").write_text(str(process.pid))
        self._is_ready = False
        return process

    def state(self) -> tuple[bool, Object]:
        """Whether it is ready, and its container's state."""
        if self._process.poll() is None:
            with socket.socket() as probe:
                self._is_ready = self._is_ready or probe.connect_ex((self._arguments.address, REST_PORT)) == 0
            return self._is_ready, {"running": {}}
        self._exited = self._exited or time.monotonic()
        if time.monotonic() - self._exited > BACK_OFF_SECONDS:
            self._exited, self._process = None, self._start()
            self.restarts += 1
        return False, {"waiting": {"reason": "CrashLoopBackOff"}}

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


class Kubelet:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._api = Api(json.loads(arguments.kubeconfig.read_text()))
        self._scheduler: Scheduler | None = None
        self._reported: dict[str, object] = {}

    def run(self) -> None:
        room = {"cpu": "32", "memory": "64Gi", "pods": "110"}
        status = {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self._api.write("POST", "/api/v1/nodes", {"metadata": {"name": "node"}, "status": status})
        self._api.write("PATCH", "/api/v1/nodes/node", {"spec": {"taints": None}})
        changed = threading.Event()
        pods = Mirror(self._api, "/api/v1/pods", changed.set)
        while True:
            changed.wait(0.25)
            changed.clear()
            bound = {uid: pod for uid, pod in pods.by_uid.items() if pod["spec"].get("nodeName")}
            staying = {uid for uid, pod in bound.items() if "deletionTimestamp" not in pod["metadata"]}
            if self._scheduler and self._scheduler.uid not in staying:
                self._scheduler.stop()
                self._scheduler = None
            for uid, pod in bound.items():
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
                if uid not in staying:
                    self._api.write("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
                elif pod["status"]["phase"] != "Failed":
                    self._report(path, uid, pod)

    def _report(self, path: str, uid: str, pod: Object) -> None:
        container = pod["spec"]["containers"][0]
        state: Object = {"running": {}}
        is_ready, restarts = True, 0
        if container["name"] == "yunikorn-scheduler-k8s":
            self._scheduler = self._scheduler or Scheduler(self._arguments, uid)
            (is_ready, state), restarts = self._scheduler.state(), self._scheduler.restarts
        if self._reported.get(uid) == (is_ready, state, restarts):
            return
        self._reported[uid] = (is_ready, state, restarts)
        named = {"name": container["name"], "image": container["image"]}
        status = {
            "phase": "Running",
            "podIP": self._arguments.address,
            "conditions": [{"type": "Ready", "status": str(is_ready), "lastTransitionTime": timestamp()}],
            "containerStatuses": [named | {"ready": is_ready, "restartCount": restarts, "state": state}],
        }
        self._api.write("PATCH", f"{path}/status", {"status": status})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kubeconfig", type=Path, required=True, help="flattened, in JSON, with a token")
    parser.add_argument("--scheduler", type=Path, required=True, help="the scheduler's program")
    parser.add_argument("--address", required=True, help="a local address that is not loopback")
    parser.add_argument("--state", type=Path, required=True, help="a folder for the scheduler's log and process id")
    Kubelet(parser.parse_args()).run()


if __name__ == "__main__":
    main()
