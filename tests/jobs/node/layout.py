"""Where the node keeps things."""

from dataclasses import dataclass
from pathlib import Path

NODE_NAME = "node-1"


@dataclass(frozen=True)
class Layout:
    state: Path
    images: Path

    @property
    def etc(self) -> Path:
        """Files that replace their namesakes in each container's /etc."""
        return self.state / "etc"

    @property
    def credentials(self) -> Path:
        return self.state / "credentials"

    def pod(self, namespace: str, name: str) -> Path:
        return self.state / "pods" / namespace / name

    def host_path(self, path: str) -> Path:
        """A hostPath volume never leaves the node's folder."""
        return self.state / "host" / path.lstrip("/")

    def image(self, reference: str) -> Path | None:
        """Any tag of a repository is its one folder, except that the tag `missing` is never found."""
        repository, _, tag = reference.rpartition(":")
        folder = self.images / repository.rpartition("/")[2]
        return folder if repository and tag != "missing" and folder.is_dir() else None
