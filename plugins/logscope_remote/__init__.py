"""Opens a cluster, a container host, a journal or a server by name, through the user's own tools."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api import Connector, Fetch

LOGSCOPE_API = 1


@dataclass
class _Lazy:
    """Imports its module only when a URL has its scheme."""

    scheme: str
    module: str

    def read(self, fetch: "Fetch") -> None:
        import_module(f"logscope_remote.{self.module}").read(fetch)

    def members(self, fetch: "Fetch") -> list[str]:
        return list(import_module(f"logscope_remote.{self.module}").members(fetch))


@hookimpl
def logscope_sources() -> "list[Connector]":
    return [
        _Lazy("k8s", "kubernetes.namespace"),
        _Lazy("docker", "docker"),
        _Lazy("podman", "docker"),
        _Lazy("journal", "journal"),
        _Lazy("ssh", "ssh.hosts"),
    ]
