"""A namespace's warning events and its containers' exits, as records beside the logs of the pods concerned."""

import threading
from datetime import UTC, datetime, timedelta

from logscope.api import Fetch, Sink
from logscope_remote.kubernetes.api import Object
from logscope_remote.kubernetes.pods import Container, containers_of, workload_of
from logscope_remote.records import exit_record, record

_END_OF_SECOND = timedelta(microseconds=999_999)  # these times are cut to the second, and must follow the last words
_SAYS_NOTHING = ("Error", "Completed")  # reasons that only repeat the exit code
_CANNOT_START = (
    *("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"),
    *("CreateContainerConfigError", "CreateContainerError", "RunContainerError"),
)
_TIME_TO_ADD_A_NODE = timedelta(minutes=5)  # until then, a pod that fits nowhere may only be waiting for the autoscaler
_MAX_TOLD = 200_000  # far more than a cluster keeps, as it forgets an event after an hour
_MESSAGE_CHARACTERS = 2000


class Events:
    """Each workload has one source for these. What was told once is not told again."""

    def __init__(self, fetch: Fetch, prefix: str) -> None:
        self._fetch, self._prefix = fetch, prefix
        self._sinks: dict[str, Sink] = {}
        self._told: dict[tuple[object, ...], None] = {}
        self._waiting: list[tuple[datetime, str, bytes]] = []
        self._lock = threading.Lock()

    def add_state(self, pod: Object) -> None:
        """Its containers' exits, and whatever has ended the pod or keeps it from starting."""
        metadata, workload, status = pod["metadata"], workload_of(pod), pod.get("status", {})
        key, conditions = (metadata.get("uid"), metadata["name"]), status.get("conditions") or []
        for container in containers_of(pod):
            self._add_exits(pod, container)
            if container.waits_for in _CANNOT_START:
                self._add_obstacle(pod, container.waits_for, container.state["waiting"].get("message", ""))
        for each in conditions:
            if each.get("reason") == "Unschedulable" and datetime.now(UTC) - _created(pod) > _TIME_TO_ADD_A_NODE:
                self._add_obstacle(pod, each["reason"], each.get("message", ""))
        if status.get("phase") == "Failed" and status.get("reason"):  # such as Evicted
            changes = filter(None, (each.get("lastTransitionTime") for each in conditions))
            time = max(map(_moment, changes), default=_created(pod))
            line = record(time, "error", f"{status['reason']}: {status.get('message', '')}", pod=metadata["name"])
            self._add(key, time, workload, line)

    def _add_exits(self, pod: Object, container: Container) -> None:
        name, workload, is_loop = pod["metadata"]["name"], workload_of(pod), container.waits_for == "CrashLoopBackOff"
        for ending, restarts in container.exits:
            code, reason = ending.get("exitCode", 0), ending.get("reason", "")
            reason = "" if reason in _SAYS_NOTHING else reason
            # A job's success is no news, and an unknown status only follows from an eviction or a lost node.
            if (code or reason or is_loop) and reason != "ContainerStatusUnknown":
                stamp = ending.get("finishedAt") or ending.get("startedAt")
                time, detail = _moment(stamp) if stamp else _created(pod), ending.get("message", "")
                fields = {"pod": name, "container": container.name, "detail": detail[:_MESSAGE_CHARACTERS]}
                line = exit_record(time, workload, code, reason, restarts, is_loop, **fields)
                run = pod["metadata"].get("uid"), name, container.name, ending.get("containerID", restarts)
                self._add(run, time, workload, line)

    def _add_obstacle(self, pod: Object, reason: str, message: str) -> None:
        """It is dated by when it was seen, as it is a state that holds now."""
        now, name, workload = datetime.now(UTC), pod["metadata"]["name"], workload_of(pod)
        line = record(now, "error", f"{workload} cannot be started ({reason}): {message}".rstrip(": "), pod=name)
        self._add((pod["metadata"].get("uid"), name, reason), now, workload, line)

    def add_warning(self, event: Object, workload: str) -> None:
        """An event that recurs is one object with a count, and becomes a record each time that it is seen to grow."""
        series, about, metadata = event.get("series") or {}, event["involvedObject"], event["metadata"]
        stamps = (series.get("lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime"))
        time = _moment(next(filter(None, stamps), None) or metadata["creationTimestamp"])
        count, message = series.get("count") or event.get("count") or 1, event.get("message", "").strip()
        subject = {about.get("kind", "object").lower(): about.get("name")}
        recurring = {"count": count, "first_seen": event.get("firstTimestamp")} if count > 1 else {}
        line = record(time, "warning", f"{event.get('reason', 'Warning')}: {message}", **(subject | recurring))
        self._add((metadata.get("uid"), metadata["name"], count), time, workload, line)

    def flush(self) -> None:
        with self._lock:
            waiting, self._waiting = sorted(self._waiting), []
            for _, workload, line in waiting:
                if workload not in self._sinks:
                    self._sinks[workload] = self._fetch.source(f"{self._prefix}{workload}/events", service=workload)
                self._sinks[workload].write(line)

    def _add(self, key: tuple[object, ...], time: datetime, workload: str, line: bytes) -> None:
        with self._lock:
            if key not in self._told and time >= (self._fetch.since or time):
                self._told[key] = None
                self._waiting.append((time, workload, line))
            if len(self._told) > _MAX_TOLD:
                del self._told[next(iter(self._told))]


def _moment(stamp: str) -> datetime:
    time = datetime.fromisoformat(stamp)
    return time if time.microsecond else time + _END_OF_SECOND


def _created(pod: Object) -> datetime:
    stamp = pod["metadata"].get("creationTimestamp")
    return _moment(stamp) if stamp else datetime.now(UTC)
