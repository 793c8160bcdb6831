"""Real images, which crane pulls from a registry on loopback. Their containers see only the image and the volumes."""

import base64
import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .api import Api, Object
from .layout import Layout
from .network import API_SERVICE, Sandbox
from .volumes import Volume

_ACCOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"


def is_in_registry(reference: str) -> bool:
    return reference.startswith("127.0.0.1:")


@dataclass(frozen=True)
class Image:
    root: Path
    config: Object


def pull(reference: str, folder: Path) -> Image:
    folder.mkdir()
    archive = folder.with_suffix(".tar")
    subprocess.run(["crane", "export", reference, archive], check=True)
    subprocess.run(["tar", "--extract", "--file", archive, "--directory", folder], check=True)
    archive.unlink()
    return Image(folder, json.loads(subprocess.check_output(["crane", "config", reference]))["config"])


def account_volume(api: Api, layout: Layout, pod: Object, folder: Path) -> Volume:
    """The credentials of the pod's own service account."""
    namespace = pod["metadata"]["namespace"]
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{pod['spec']['serviceAccountName']}/token"
    with api.open("POST", path, {"spec": {}}) as response:
        token = json.load(response)["status"]["token"]
    cluster = json.loads((layout.credentials / "kubeconfig").read_text())["clusters"][0]["cluster"]
    folder.mkdir()
    (folder / "token").write_text(token)
    (folder / "namespace").write_text(namespace)
    (folder / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
    return Volume(folder, read_only=True)


@dataclass(frozen=True)
class ImageLaunch:
    """All that it takes to start a container of a real image."""

    layout: Layout
    pod: Object
    sandbox: Sandbox
    image: Image
    volumes: dict[str, Volume]
    account: Volume

    @property
    def _container(self) -> Object:
        return dict(self.pod["spec"]["containers"][0])

    def environment(self) -> dict[str, str]:
        variables = {
            "KUBERNETES_SERVICE_HOST": API_SERVICE[0],
            "KUBERNETES_SERVICE_PORT": str(API_SERVICE[1]),
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        }
        return variables | {entry["name"]: entry["value"] for entry in self._container.get("env", [])}

    def script(self, root: Path) -> str:
        """Mounts the image and the volumes at `root`, and runs the command there as the pod's user."""
        security = self.pod["spec"].get("securityContext", {}) | self._container.get("securityContext", {})
        mounts = {mount["mountPath"]: self.volumes[mount["name"]] for mount in self._container.get("volumeMounts", [])}
        mounts[_ACCOUNT_PATH] = self.account

        steps = [["mkdir", "-p", str(root)], ["mount", "--bind", str(self.image.root), str(root)]]
        steps += [["mkdir", "-p", f"{root}{path}"] for path in ("/etc", "/proc", *mounts)]
        steps.append(["mount", "-t", "proc", "proc", f"{root}/proc"])
        for file in self.layout.etc.iterdir():
            target = f"{root}/etc/{file.name}"
            steps += [["touch", target], ["mount", "-o", "bind,ro", str(file), target]]
        for path, volume in mounts.items():
            options = "bind,ro" if volume.read_only else "bind"
            steps.append(["mount", "-o", options, str(volume.folder), f"{root}{path}"])
        if security.get("readOnlyRootFilesystem"):
            steps.append(["mount", "-o", "remount,bind,ro", str(root)])

        image_user, _, image_group = self.image.config.get("User", "0").partition(":")
        user = security.get("runAsUser", image_user)
        group = security.get("runAsGroup", image_group or 0)
        command = self._container.get("command") or self.image.config["Entrypoint"]
        enter = ["unshare", f"--root={root}", f"--setuid={user}", f"--setgid={group}"]
        steps.append(["exec", *enter, *command, *self._container.get("args", [])])
        return " && ".join(map(shlex.join, steps))
