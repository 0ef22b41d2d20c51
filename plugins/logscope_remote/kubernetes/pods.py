"""What a pod's description says of its workload and its containers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from logscope_remote.kubernetes.api import NAME, Object

_SCHEDULED_RUN = re.compile(r"-\d{8,}$")  # a CronJob names each Job for its minute


@dataclass(frozen=True)
class Container:
    name: str
    restarts: int
    state: Object
    last_state: Object

    @property
    def is_running(self) -> bool:
        return "running" in self.state

    @property
    def has_previous(self) -> bool:
        return "terminated" in self.last_state

    @property
    def is_waiting(self) -> bool:
        return not self.is_running and "terminated" not in self.state

    @property
    def waits_for(self) -> str:
        return str(self.state.get("waiting", {}).get("reason", ""))

    @property
    def has_run(self) -> bool:
        return self.has_previous or not self.is_waiting

    @property
    def exits(self) -> list[tuple[Object, int]]:
        """Each with the number of restarts before it. A restart is counted once it has happened."""
        states = ((self.last_state, self.restarts - (not self.is_waiting)), (self.state, self.restarts))
        return [(state["terminated"], restarts) for state, restarts in states if "terminated" in state]


def containers_of(pod: Object) -> Iterator[Container]:
    described = pod.get("status", {})
    if described.get("phase") == "Running" and not described.get("containerStatuses"):  # some virtual nodes give none
        yield from (Container(name, 0, {"running": {}}, {}) for name in names_in(pod) if NAME.fullmatch(name))
    for kind in ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"):
        for status in described.get(kind) or []:
            if NAME.fullmatch(status["name"]):
                states = (status.get("state") or {}, status.get("lastState") or {})
                yield Container(status["name"], status.get("restartCount", 0), *states)


def names_in(pod: Object) -> list[str]:
    kinds = ("initContainers", "containers", "ephemeralContainers")
    return [container["name"] for kind in kinds for container in pod.get("spec", {}).get(kind) or []]


def workload_of(pod: Object) -> str:
    """The Deployment, StatefulSet, DaemonSet or CronJob that made it, or else the pod itself."""
    metadata = pod["metadata"]
    owner = next(iter(metadata.get("ownerReferences") or []), metadata)
    name: str = owner["name"]
    match owner.get("kind"):
        case "ReplicaSet":
            hashes = [value for key, value in (metadata.get("labels") or {}).items() if key.endswith("template-hash")]
            return name.removesuffix(f"-{hashes[0]}") if hashes else re.sub(r"-[b-df-hj-np-tv-z0-9]{8,10}$", "", name)
        case "Job":
            return _SCHEDULED_RUN.sub("", name)
        case "Node":
            return str(metadata["name"].removesuffix(f"-{name}"))
    return name
