"""The life of one pod, from its binding to its deletion. Only its first container runs."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .api import Api, Object
from .container import Container, Launch
from .layout import Layout
from .network import Sandbox
from .probe import startup_failure
from .registry import ImageLaunch, account_volume, is_in_registry, pull
from .status import Ending, Events, Phase, Reason, Status, Waiting
from .volumes import MountError, Volume, prepare_volumes

# Each new value of this annotation kills the container as the kernel would at its memory limit.
OUT_OF_MEMORY = "example.com/out-of-memory"
# The kubelet's own back-off, in seconds.
_FIRST_DELAY, _LONGEST_DELAY, _FORGIVEN_AFTER = 10, 300, 600


class Pod:
    def __init__(self, api: Api, layout: Layout, pod: Object, on_address: Callable[[], None]) -> None:
        self._api = api
        self._layout = layout
        self._pod = pod
        self._on_address = on_address
        self.namespace: str = pod["metadata"]["namespace"]
        self.name: str = pod["metadata"]["name"]
        self.container: Object = pod["spec"]["containers"][0]
        self._path = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self._folder = layout.pod(self.namespace, self.name)
        self._events = Events(api, pod)
        self.status = Status(api, pod, self._path)
        self._deleted = threading.Event()
        self._out_of_memory = threading.Event()
        self._grace_seconds = 0
        self.update(pod)
        threading.Thread(target=self._live, daemon=True).start()

    def update(self, pod: Object | None) -> None:
        """Takes the pod as the API server has it now."""
        if pod is None or "deletionTimestamp" in pod["metadata"]:
            self._grace_seconds = pod["metadata"]["deletionGracePeriodSeconds"] if pod else 0
            self._deleted.set()
        elif _kill_request(pod) != _kill_request(self._pod):
            self._out_of_memory.set()
        self._pod = pod or self._pod

    def log(self, run: int) -> Path:
        return self._folder / f"{self._pod['metadata']['uid'][:8]}-{run}.log"

    def _live(self) -> None:
        try:
            self._run()
        except Exception:
            logging.exception("cannot run %s", self._path)
        self._deleted.wait()
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self._pod["metadata"]["uid"]}}
        self._api.write("DELETE", self._path, options)

    def _run(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self.status.waiting(Waiting.CREATING)
        volumes = self._await_volumes()
        if volumes is None:
            return
        with closing(Sandbox(self.name)) as sandbox:
            self.status.ip = sandbox.ip
            self._on_address()
            if is_in_registry(self.container["image"]):
                self._keep_running(self._prepare_real_image(sandbox, volumes))
            elif image := self._layout.image(self.container["image"]):
                self._keep_running(Launch(self._layout, self._pod, sandbox, image, volumes))
            else:
                self._fail_to_pull()

    def _prepare_real_image(self, sandbox: Sandbox, volumes: dict[str, Volume]) -> ImageLaunch:
        folder = self._folder / self._pod["metadata"]["uid"]
        folder.mkdir()
        image = pull(self.container["image"], folder / "image")
        account = account_volume(self._api, self._layout, self._pod, folder / "account")
        return ImageLaunch(self._layout, self._pod, sandbox, image, volumes, account)

    def _await_volumes(self) -> dict[str, Volume] | None:
        while not self._deleted.is_set():
            try:
                return prepare_volumes(self._api, self._layout, self._pod)
            except MountError as error:
                self._events.record(Reason.FAILED_MOUNT, str(error))
                self._deleted.wait(1)
        return None

    def _fail_to_pull(self) -> None:
        image = self.container["image"]
        error = f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": {image}: not found'
        self._events.record(Reason.FAILED, f'Failed to pull image "{image}": {error}')
        self.status.waiting(Waiting.PULL_FAILED, error)
        while not self._deleted.wait(_FIRST_DELAY):
            self._events.record(Reason.FAILED, f"Error: {Waiting.PULL_BACK_OFF}")
            self.status.waiting(Waiting.PULL_BACK_OFF, f'Back-off pulling image "{image}"')

    def _keep_running(self, launch: Launch | ImageLaunch) -> None:
        delay = 0
        while True:
            began = time.monotonic()
            ending, exit_code = self._run_once(launch)
            if self._deleted.is_set() or not self._restarts_after(ending):
                self.status.ended(Phase.FAILED if exit_code else Phase.SUCCEEDED, ending, exit_code)
                return
            self.status.ended(Phase.RUNNING, ending, exit_code)
            if time.monotonic() - began > _FORGIVEN_AFTER:
                delay = 0
            if delay:
                self._report_back_off(delay)
            if self._deleted.wait(max(delay, 1)):
                return
            delay = min(max(2 * delay, _FIRST_DELAY), _LONGEST_DELAY)
            self.status.restarts += 1

    def _restarts_after(self, ending: Ending) -> bool:
        policy = self._pod["spec"]["restartPolicy"]
        return bool(policy == "Always" or (policy == "OnFailure" and ending is not Ending.COMPLETED))

    def _report_back_off(self, delay: int) -> None:
        container, pod = self.container["name"], f"{self.name}_{self.namespace}({self._pod['metadata']['uid']})"
        self._events.record(Reason.BACK_OFF, f"Back-off restarting failed container {container} in pod {pod}")
        message = f"back-off {delay}s restarting failed container={container} pod={pod}"
        self.status.waiting(Waiting.CRASH_BACK_OFF, message)

    def _run_once(self, launch: Launch | ImageLaunch) -> tuple[Ending, int]:
        log = self.log(self.status.restarts)
        process = Container(launch, log.with_suffix(".root"), log)
        self.status.started()
        self._events.record(Reason.STARTED, f"Started container {self.container['name']}")
        ready = False
        while process.is_running():
            if self._deleted.wait(1):
                self._events.record(Reason.KILLING, f"Stopping container {self.container['name']}")
                process.stop(self._grace_seconds)
                break
            if self._out_of_memory.is_set():
                self._out_of_memory.clear()
                process.kill()
                return Ending.OUT_OF_MEMORY, process.wait()
            ready = ready or self._probe(launch.sandbox.ip)
        exit_code = process.wait()
        return Ending.ERROR if exit_code else Ending.COMPLETED, exit_code

    def _probe(self, ip: str) -> bool:
        if failure := startup_failure(self.container, ip):
            self._events.record(Reason.UNHEALTHY, f"Startup probe failed: {failure}")
            return False
        self.status.ready()
        return True


def _kill_request(pod: Object) -> object:
    return pod["metadata"].get("annotations", {}).get(OUT_OF_MEMORY)
