"""Services: a hosts file in place of DNS, and relays in place of kube-proxy."""

from collections.abc import Collection, Iterator
from pathlib import Path

from .api import Object
from .relay import Address, Relay


class Services:
    def __init__(self, hosts_file: Path) -> None:
        self._hosts_file = hosts_file
        self._relays: dict[Address, Relay] = {}
        hosts_file.touch()

    def update(self, services: Collection[Object], slices: Collection[Object], pod_ips: dict[str, str]) -> None:
        hosts = ["127.0.0.1 localhost", *(f"{ip} {name}" for ip, name in pod_ips.items())]
        routes: dict[Address, Address] = {}
        for service in services:
            name = "{name}.{namespace}".format_map(service["metadata"])
            cluster_ip = service["spec"]["clusterIP"]
            endpoints = list(_ready_endpoints(service, slices))
            if cluster_ip == "None":
                addresses = [ip for ip, _ in endpoints]
            else:
                addresses = [cluster_ip]
                for ip, ports in endpoints:
                    routes |= {
                        (cluster_ip, p["port"]): (ip, ports[p.get("name", "")]) for p in service["spec"]["ports"]
                    }
            hosts += [f"{address} {name} {name}.svc {name}.svc.cluster.local" for address in addresses]
        self._write_hosts(hosts)
        self._route(routes)

    def _write_hosts(self, lines: list[str]) -> None:
        # Containers have this very file mounted and may read it now, so it is neither replaced nor shortened.
        with self._hosts_file.open("r+") as file:
            file.write("\n".join([*lines, ""]).ljust(self._hosts_file.stat().st_size, "\n"))

    def _route(self, routes: dict[Address, Address]) -> None:
        for address in self._relays.keys() - routes.keys():
            self._relays.pop(address).close()
        for address, backend in routes.items():
            if address in self._relays:
                self._relays[address].backend = backend
            else:
                self._relays[address] = Relay(address, backend)


def _ready_endpoints(service: Object, slices: Collection[Object]) -> Iterator[tuple[str, dict[str, int]]]:
    """Each ready address of the Service, with its ports by name."""
    for piece in slices:
        if any(owner["uid"] == service["metadata"]["uid"] for owner in piece["metadata"].get("ownerReferences", [])):
            ports = {port.get("name", ""): port["port"] for port in piece.get("ports") or []}
            for endpoint in piece.get("endpoints") or []:
                if endpoint["conditions"].get("ready"):
                    yield endpoint["addresses"][0], ports
