"""The pod network: a bridge, and a network namespace on it for each pod."""

import itertools
import subprocess
from ipaddress import IPv4Network

POD_RANGE = IPv4Network("10.244.0.0/16")
GATEWAY = str(POD_RANGE[1])
# The range that control-plane.sh gives the API server, whose certificate covers the first address.
SERVICE_RANGE = IPv4Network("10.0.0.0/16")
API_SERVICE = (str(SERVICE_RANGE[1]), 443)

_BRIDGE = "pods"
_pod_numbers = itertools.count(2)


def _configure(*commands: str, inside: tuple[str, ...] = ()) -> None:
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def create_bridge() -> None:
    _configure(
        # With no address of its own, a bridge borrows a pod's, and changes it as pods come and go.
        f"link add {_BRIDGE} address 02:42:0a:f4:00:01 up type bridge",
        f"address add {GATEWAY}/{POD_RANGE.prefixlen} dev {_BRIDGE}",
        f"route add local {SERVICE_RANGE} dev lo",
    )


class Sandbox:
    """A pod's address and host name, which outlast the restarts of its container."""

    def __init__(self, hostname: str) -> None:
        number = next(_pod_numbers)
        self.ip = str(POD_RANGE[number])
        script = 'hostname "$0" && echo named && exec sleep infinity'
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", script, hostname[:63]], stdout=subprocess.PIPE
        )
        if self._holder.stdout is None or not self._holder.stdout.readline():
            raise OSError(f"cannot make the namespaces of {hostname}")
        self.enter = ("nsenter", f"--target={self._holder.pid}", "--net", "--uts")
        _configure(f"link add pod{number} master {_BRIDGE} up type veth peer name eth0 netns {self._holder.pid}")
        _configure(
            "link set lo up",
            "link set eth0 up",
            f"address add {self.ip}/{POD_RANGE.prefixlen} dev eth0",
            f"route add {SERVICE_RANGE} via {GATEWAY}",
            inside=self.enter,
        )

    def close(self) -> None:
        self._holder.kill()
        self._holder.communicate()
