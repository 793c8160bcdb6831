"""What a kubelet reports of a pod: its status and its Events."""

import time
from collections import Counter
from enum import StrEnum

from .api import Api, Object, timestamp
from .layout import NODE_NAME
from .network import GATEWAY


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


class Waiting(StrEnum):
    CREATING = "ContainerCreating"
    PULL_FAILED = "ErrImagePull"
    PULL_BACK_OFF = "ImagePullBackOff"
    CRASH_BACK_OFF = "CrashLoopBackOff"


class Ending(StrEnum):
    COMPLETED = "Completed"
    ERROR = "Error"
    OUT_OF_MEMORY = "OOMKilled"


class Reason(StrEnum):
    STARTED = "Started"
    KILLING = "Killing"
    BACK_OFF = "BackOff"
    FAILED = "Failed"
    FAILED_MOUNT = "FailedMount"
    UNHEALTHY = "Unhealthy"


class Events:
    def __init__(self, api: Api, pod: Object) -> None:
        self._api = api
        self._pod = pod
        self._names: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def record(self, reason: Reason, message: str) -> None:
        metadata = self._pod["metadata"]
        events = f"/api/v1/namespaces/{metadata['namespace']}/events"
        self._counts[message] += 1
        latest = {"count": self._counts[message], "lastTimestamp": timestamp()}
        if message in self._names:
            self._api.write("PATCH", f"{events}/{self._names[message]}", latest)
            return
        self._names[message] = f"{metadata['name']}.{time.time_ns():x}"
        subject = {"apiVersion": "v1", "kind": "Pod"} | {key: metadata[key] for key in ("name", "namespace", "uid")}
        if reason is not Reason.FAILED_MOUNT:
            subject["fieldPath"] = f"spec.containers{{{self._pod['spec']['containers'][0]['name']}}}"
        event = {
            "metadata": {"name": self._names[message]},
            "involvedObject": subject,
            "type": "Normal" if reason in (Reason.STARTED, Reason.KILLING) else "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "kubelet", "host": NODE_NAME},
            "firstTimestamp": latest["lastTimestamp"],
        }
        self._api.write("POST", events, event | latest)


class Status:
    def __init__(self, api: Api, pod: Object, path: str) -> None:
        self._api = api
        self._pod = pod
        self._path = path
        self._accepted_at = self._readiness_changed_at = timestamp()
        self._ready = False
        self._state: Object = {}
        self._last_state: Object = {}
        self._started_at = ""
        self.ip: str | None = None
        self.restarts = 0
        self.waiting_for: Waiting | None = None

    def waiting(self, reason: Waiting, message: str | None = None) -> None:
        self._remember_ending()
        phase = Phase.RUNNING if reason is Waiting.CRASH_BACK_OFF else Phase.PENDING
        self._report(phase, {"waiting": {"reason": reason, "message": message}})

    def started(self) -> None:
        self._remember_ending()
        self._started_at = timestamp()
        self._report(Phase.RUNNING, {"running": {"startedAt": self._started_at}})

    def ready(self) -> None:
        self._report(Phase.RUNNING, self._state, ready=True)

    def ended(self, phase: Phase, ending: Ending, exit_code: int) -> None:
        details = {
            "containerID": f"process://{self._pod['metadata']['uid']}-{self.restarts}",
            "exitCode": exit_code,
            "reason": ending,
            "startedAt": self._started_at,
            "finishedAt": timestamp(),
        }
        self._report(phase, {"terminated": details})

    def _remember_ending(self) -> None:
        if "terminated" in self._state:
            self._last_state = self._state

    def _report(self, phase: Phase, state: Object, *, ready: bool = False) -> None:
        if ready != self._ready:
            self._readiness_changed_at = timestamp()
        self._ready, self._state = ready, state
        self.waiting_for = state.get("waiting", {}).get("reason")
        container = self._pod["spec"]["containers"][0]
        readiness = {
            "status": str(ready),
            "lastTransitionTime": self._readiness_changed_at,
            "reason": None if ready else "ContainersNotReady",
            "message": None if ready else f"containers with unready status: [{container['name']}]",
        }
        container_status = {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": ready,
            "started": ready,
            "restartCount": self.restarts,
            "state": state,
            "lastState": self._last_state,
        }
        status = {
            "phase": phase,
            "startTime": self._accepted_at,
            "hostIP": GATEWAY,
            "podIP": self.ip,
            "conditions": [
                {"type": "Initialized", "status": "True", "lastTransitionTime": self._accepted_at},
                {"type": "Ready"} | readiness,
                {"type": "ContainersReady"} | readiness,
            ],
            "containerStatuses": [container_status],
        }
        self._api.write(
            "PATCH", f"{self._path}/status", {"metadata": {"uid": self._pod["metadata"]["uid"]}, "status": status}
        )
