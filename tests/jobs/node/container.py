"""One run of a container: a process with mounts and process ids of its own, in its pod's network."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .api import Object
from .layout import NODE_NAME, Layout
from .network import API_SERVICE, GATEWAY, Sandbox
from .registry import ImageLaunch
from .volumes import Volume

# All else is the machine's own file system. /tmp comes last, since it may hide the sources of the others.
_PRIVATE_FOLDERS = ("opt", "mnt", "tmp")


@dataclass(frozen=True)
class Launch:
    """All that it takes to start a pod's container."""

    layout: Layout
    pod: Object
    sandbox: Sandbox
    image: Path
    volumes: dict[str, Volume]

    @property
    def _container(self) -> Object:
        return dict(self.pod["spec"]["containers"][0])

    def environment(self) -> dict[str, str]:
        metadata = self.pod["metadata"]
        fields = {
            "metadata.name": metadata["name"],
            "metadata.namespace": metadata["namespace"],
            "spec.nodeName": NODE_NAME,
            "status.hostIP": GATEWAY,
            "status.podIP": self.sandbox.ip,
        }
        variables = {
            "FLINK_HOME": "/opt/flink",
            "HOME": "/tmp",
            "HOSTNAME": metadata["name"],
            "JAVA_HOME": "/opt/flink/java",
            "KUBECONFIG": "/opt/credentials/kubeconfig",
            "KUBERNETES_AUTH_TRYSERVICEACCOUNT": "false",
            "KUBERNETES_SERVICE_HOST": API_SERVICE[0],
            "KUBERNETES_SERVICE_PORT": str(API_SERVICE[1]),
            "LANG": "C.UTF-8",
            "PATH": "/opt/flink/java/bin:/opt/flink/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        }
        for entry in self._container.get("env", []):
            source = entry.get("valueFrom")
            variables[entry["name"]] = fields[source["fieldRef"]["fieldPath"]] if source else entry.get("value", "")
        return variables

    def script(self, root: Path) -> str:
        """Assembles the private folders under `root`, moves them into place, and runs the command."""
        variables = self.environment()

        def expand(text: str) -> str:
            return re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), text)

        mounts = {
            "/opt/flink": Volume(self.image, read_only=True),
            "/opt/flink/log": Volume(root / "log"),
            "/opt/credentials": Volume(self.layout.credentials, read_only=True),
        }
        for mount in self._container.get("volumeMounts", []):
            volume = self.volumes[mount["name"]]
            folder = volume.folder / expand(mount.get("subPathExpr", ""))
            mounts[mount["mountPath"]] = Volume(folder, volume.read_only or mount.get("readOnly", False))

        steps = [["mkdir", "-p", *(f"{root}/{name}" for name in _PRIVATE_FOLDERS)]]
        for path, volume in mounts.items():
            if Path(path).parts[1] not in _PRIVATE_FOLDERS:
                raise ValueError(f"cannot mount {path}: it is in none of {_PRIVATE_FOLDERS}")
            steps.append(["mkdir", "-p", str(volume.folder), f"{root}{path}"])
            steps.append(
                ["mount", "-o", "bind,ro" if volume.read_only else "bind", str(volume.folder), f"{root}{path}"]
            )
        steps += [["mount", "--bind", str(file), f"/etc/{file.name}"] for file in self.layout.etc.iterdir()]
        steps += [["mount", "--rbind", f"{root}/{name}", f"/{name}"] for name in _PRIVATE_FOLDERS]

        # The entry point of Flink's image only edits settings that are read-only here, and then runs its arguments.
        words = [*self._container.get("command", []), *self._container.get("args", [])]
        steps += [["cd", "/opt/flink"], ["exec", *(expand(word) for word in words if word != "/docker-entrypoint.sh")]]
        return " && ".join(map(shlex.join, steps))


class Container:
    def __init__(self, launch: Launch | ImageLaunch, root: Path, log: Path) -> None:
        self._root = root
        isolate = ("unshare", "--mount", "--pid", "--mount-proc", "--kill-child")
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*launch.sandbox.enter, *isolate, "bash", "-c", launch.script(root)],
                env=launch.environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self, grace_seconds: float) -> None:
        _signal(self._children(), signal.SIGTERM)
        try:
            self._process.wait(grace_seconds)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        # A child that has changed its user no longer dies with unshare.
        children = self._children()
        self._process.kill()
        _signal(children, signal.SIGKILL)

    def wait(self) -> int:
        """The exit code, as a container runtime gives it."""
        code = self._process.wait()
        shutil.rmtree(self._root, ignore_errors=True)
        return 128 - code if code < 0 else code

    def _children(self) -> list[int]:
        """unshare passes no signal on, so its child must get it directly."""
        pid = self._process.pid
        try:
            return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        except (FileNotFoundError, ProcessLookupError):
            return []


def _signal(processes: list[int], number: signal.Signals) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)
