"""A namespace's warning events and its containers' exits, as records beside the logs of the pods concerned."""

import threading
from datetime import datetime, timedelta

from logscope.api import Fetch, Sink
from logscope_remote.kubernetes.api import Object
from logscope_remote.kubernetes.pods import containers_of, workload_of
from logscope_remote.records import exit_record, record

_END_OF_SECOND = timedelta(microseconds=999_999)  # these times are cut to the second, and must follow the last words
_SAYS_NOTHING = ("Error", "Completed")  # reasons that only repeat the exit code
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

    def add_exits(self, pod: Object) -> None:
        metadata, workload, status = pod["metadata"], workload_of(pod), pod.get("status", {})
        for container in containers_of(pod):
            for ending, restarts in container.exits:
                time = _moment(ending.get("finishedAt") or ending.get("startedAt") or metadata["creationTimestamp"])
                code, reason = ending.get("exitCode", 0), ending.get("reason", "")
                if code or reason not in _SAYS_NOTHING:  # an init container's or a job's success is no news
                    line = exit_record(
                        time,
                        workload,
                        code,
                        "" if reason in _SAYS_NOTHING else reason,
                        restarts,
                        pod=metadata["name"],
                        container=container.name,
                        detail=ending.get("message", "")[:_MESSAGE_CHARACTERS],
                    )
                    run = metadata.get("uid"), metadata["name"], container.name, ending.get("containerID", restarts)
                    self._add(run, time, workload, line)
        if status.get("phase") == "Failed" and status.get("reason"):  # such as Evicted
            changes = [each.get("lastTransitionTime") for each in status.get("conditions") or []]
            time = _moment(max(filter(None, changes), default=metadata["creationTimestamp"]))
            line = record(time, "error", f"{status['reason']}: {status.get('message', '')}", pod=metadata["name"])
            self._add((metadata.get("uid"), metadata["name"]), time, workload, line)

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
            if key not in self._told:
                self._told[key] = None
                self._waiting.append((time, workload, line))
            if len(self._told) > _MAX_TOLD:
                del self._told[next(iter(self._told))]


def _moment(stamp: str) -> datetime:
    time = datetime.fromisoformat(stamp)
    return time if time.microsecond else time + _END_OF_SECOND
