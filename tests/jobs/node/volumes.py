"""A pod's volumes, as folders."""

import base64
from dataclasses import dataclass
from pathlib import Path

from .api import Api, Object
from .layout import Layout


class MountError(Exception):
    """A volume's source is not there, in the kubelet's words."""


@dataclass(frozen=True)
class Volume:
    folder: Path
    read_only: bool = False


def prepare_volumes(api: Api, layout: Layout, pod: Object) -> dict[str, Volume]:
    namespace = pod["metadata"]["namespace"]
    volumes = {}
    for spec in pod["spec"].get("volumes", []):
        name = spec["name"]
        folder = layout.pod(namespace, pod["metadata"]["name"]) / "volumes" / name
        if "hostPath" in spec:
            folder = layout.host_path(spec["hostPath"]["path"])
        folder.mkdir(parents=True, exist_ok=True)
        if "emptyDir" in spec:
            folder.chmod(0o777)
        try:
            files = _projected_files(api, namespace, spec)
        except MountError as error:
            raise MountError(f'MountVolume.SetUp failed for volume "{name}" : {error}') from error
        for path, content in (files or {}).items():
            (folder / path).write_bytes(content)
        volumes[name] = Volume(folder, read_only=files is not None)
    return volumes


def _projected_files(api: Api, namespace: str, spec: Object) -> dict[str, bytes] | None:
    if source := spec.get("configMap"):
        config_map = _get(api, namespace, "configmap", source["name"])
        data = {key: text.encode() for key, text in config_map.get("data", {}).items()}
        data |= _decoded(config_map.get("binaryData", {}))
    elif source := spec.get("secret"):
        data = _decoded(_get(api, namespace, "secret", source["secretName"]).get("data", {}))
    else:
        return None
    try:
        return {item["path"]: data[item["key"]] for item in source.get("items", [])} or data
    except KeyError as error:
        raise MountError(f"configmap references non-existent config key: {error.args[0]}") from error


def _decoded(data: dict[str, str]) -> dict[str, bytes]:
    return {key: base64.b64decode(text) for key, text in data.items()}


def _get(api: Api, namespace: str, kind: str, name: str) -> Object:
    found = api.get(f"/api/v1/namespaces/{namespace}/{kind}s/{name}")
    if found is None:
        raise MountError(f'{kind} "{name}" not found')
    return found
