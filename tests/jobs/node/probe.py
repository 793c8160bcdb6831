"""The startup probe, by which the operator learns that a JobManager serves."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from .api import Object


def startup_failure(container: Object, ip: str) -> str | None:
    """Why the probe fails, in the kubelet's words."""
    request = container.get("startupProbe", {}).get("httpGet")
    if request is None:
        return None
    named_ports = {port.get("name"): port["containerPort"] for port in container.get("ports", [])}
    port = named_ports.get(request["port"], request["port"])
    attempt = f'Get "http://{ip}:{port}{request["path"]}"'
    try:
        with closing(HTTPConnection(ip, port, timeout=2)) as connection:
            connection.request("GET", request["path"])
            status = connection.getresponse().status
    except TimeoutError:
        return f"{attempt}: context deadline exceeded (Client.Timeout exceeded while awaiting headers)"
    except (HTTPException, OSError):
        return f"{attempt}: dial tcp {ip}:{port}: connect: connection refused"
    return None if status < HTTPStatus.BAD_REQUEST else f"HTTP probe failed with statuscode: {status}"
