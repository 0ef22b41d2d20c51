"""Finds the pods that a URL names, and in a tail keeps up with those that come and go."""

import http.client
import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from logscope.api import Fetch, LogscopeError
from logscope_remote.kubernetes.api import NAME, Api, ApiError, Object
from logscope_remote.kubernetes.container_log import ContainerLog
from logscope_remote.kubernetes.events import Events
from logscope_remote.kubernetes.pods import containers_of, names_in, workload_of
from logscope_remote.retry import Retry

_WARNINGS = {"fieldSelector": "type=Warning"}
_KIND = re.compile(r"(?:^|(?<=,))(?:pods?|po|deploy(?:ments?)?|sts|ds|(?:stateful|daemon)sets?|cj|(?:cron)?jobs?)/")
_RELIST_SECONDS = 1.0  # also how often pods are listed where they may not be watched
_GENERATED_PARTS = re.compile(r"(?:-[b-df-hj-np-tv-z0-9]{5,10}){1,2}$|-\d+$")
_MAX_PODS_REMEMBERED = 50_000  # a pod's events outlive it


def read(fetch: Fetch) -> None:
    _Namespace(fetch).read()


def members(fetch: Fetch) -> list[str]:
    return list(map(fetch.url_of, _Namespace(fetch).pod_targets()))


class _Namespace:
    def __init__(self, fetch: Fetch) -> None:
        options = fetch.options(selector="", context="", container="*")
        namespace, _, names = fetch.target.rstrip("/").partition("/")
        names, _, container = _KIND.sub("", names).partition("/")
        self._names = [name for name in names.split(",") if name]
        self._selection = {"labelSelector": options["selector"]}
        self._container = container.removesuffix(".previous") or options["container"]
        self._fetch, self._api = fetch, Api(fetch, options["context"], namespace)
        place = "".join(f"{part}/" for part in (options["context"], self._api.namespace) if part)
        self._prefix = "" if fetch.is_alone else place
        self._events = Events(fetch, self._prefix)
        self._logs: dict[str, dict[str, ContainerLog]] = {}  # by the pod's uid, then by container
        self._workloads: dict[str, str] = {}  # by the pod's name
        self._has_history, self._is_reachable, self._is_refused = True, True, False

    def read(self) -> None:
        fetch, namespace = self._fetch, self._api.namespace
        pods_version = self._list_pods()
        self._has_history = False
        try:
            events_version = self._list_events()
        except ApiError as error:
            events_version = None
            fetch.notify(f"The events of {namespace} are left out: {error}.")
        self._events.flush()
        if not self._workloads and not fetch.follow:
            verb = "matches" if self._names or self._is_chosen_by_content else "is"
            raise LogscopeError(f"no pod {verb} in the namespace {namespace}")
        if self._workloads and not any(self._logs.values()):
            fetch.notify("No container has started yet.")
        if not fetch.follow:
            return
        if not self._workloads:
            fetch.notify(f"No pod matches in {namespace} yet. Waiting for one.")
        if events_version is not None:
            fetch.task("events", partial(self._watch, "events", events_version, self._list_events, self._take_event))
        self._watch("pods", pods_version, self._list_pods, self._take_pod)

    def pod_targets(self) -> list[str]:
        pods = filter(self._is_wanted, self._api.listed("pods", **self._selection)[0])
        return [f"{self._api.namespace}/{pod['metadata']['name']}" for pod in pods]

    @property
    def _is_chosen_by_content(self) -> bool:
        """Whether a name alone cannot tell if something is wanted."""
        return bool(self._selection["labelSelector"]) or self._container != "*"

    def _watch(self, kind: str, version: str, relist: Callable[[], str], take: Callable[[Object, bool], None]) -> None:
        self._fetch.caught_up()
        retry, is_pods = Retry(self._fetch, f"the namespace {self._api.namespace}"), kind == "pods"
        query = self._selection if is_pods else _WARNINGS
        while True:
            with suppress(ApiError):  # the listing will tell whether anything is wrong
                for changed, is_deleted in self._api.watched(kind, version, **query):
                    take(changed, is_deleted)
                    self._events.flush()
            self._fetch.pause(_RELIST_SECONDS)
            while True:
                try:
                    version = relist()
                    break
                except ApiError as error:
                    self._is_reachable &= not is_pods
                    retry.failed(error, is_told_elsewhere=not is_pods)
            self._is_reachable |= is_pods
            self._events.flush()
            retry.worked()

    def _list_pods(self) -> str:
        pods, version = self._api.listed("pods", **self._selection)
        for uid in self._logs.keys() - set(map(_uid_of, pods)):
            self._forget(uid)
        for pod in pods:
            self._take_pod(pod, False)
        return version

    def _list_events(self) -> str:
        events, version = self._api.listed("events", **_WARNINGS)
        for event in events:
            self._take_event(event, False)
        return version

    def _take_pod(self, pod: Object, is_deleted: bool) -> None:
        if not self._is_wanted(pod):
            return
        name, workload = pod["metadata"]["name"], workload_of(pod)
        self._workloads[name] = workload
        if len(self._workloads) > _MAX_PODS_REMEMBERED:
            del self._workloads[next(iter(self._workloads))]
        self._events.add_state(pod)
        logs = self._logs.setdefault(_uid_of(pod), {})
        for container in containers_of(pod):
            if log := logs.get(container.name):
                log.update(container)
            elif container.has_run and fnmatchcase(container.name, self._container):
                source = f"{self._prefix}{name}/{container.name}"
                log = logs[container.name] = ContainerLog(self._fetch, self._api, name, container, source, workload)
                self._fetch.task(source, partial(self._read_log, log, self._has_history))
        if is_deleted:
            self._forget(_uid_of(pod))

    def _forget(self, uid: str) -> None:
        for log in self._logs.pop(uid).values():
            log.update(None)

    def _read_log(self, log: ContainerLog, has_history: bool) -> None:
        try:
            log.read(has_history=has_history, is_reachable=lambda: self._is_reachable)
        except ApiError as error:
            is_refusal = error.status == http.client.FORBIDDEN  # it is the same for every pod, so it is told once
            was_refused, self._is_refused = self._is_refused, self._is_refused or is_refusal
            if not (is_refusal and was_refused):
                raise

    def _take_event(self, event: Object, is_deleted: bool) -> None:
        name = event["involvedObject"].get("name", "")
        workload = self._workloads.get(name)
        if workload is None:  # it is about a pod that has gone, or about a workload's other objects
            known, bare = set(self._workloads.copy().values()), _GENERATED_PARTS.sub("", name)
            workload = name if name in known else bare
            is_wanted = workload in known if self._is_chosen_by_content else self._is_named(name, workload)
            if not is_wanted:
                return
        if not is_deleted and event.get("type") == "Warning":
            self._events.add_warning(event, workload or "cluster")

    def _is_wanted(self, pod: Object) -> bool:
        name = pod["metadata"]["name"]
        has_container = self._container == "*" or any(fnmatchcase(each, self._container) for each in names_in(pod))
        return bool(NAME.fullmatch(name)) and has_container and self._is_named(name, workload_of(pod))

    def _is_named(self, *names: str) -> bool:
        return not self._names or any(fnmatchcase(name, wanted) for name in names for wanted in self._names)


def _uid_of(pod: Object) -> str:
    return str(pod["metadata"].get("uid") or pod["metadata"]["name"])
