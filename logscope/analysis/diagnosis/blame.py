"""Resolves each failed call to the service that it points to, even one that left no log."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.diagnosis.lives import Lives
from logscope.analysis.diagnosis.names import IP_ADDRESS, without_replica
from logscope.analysis.diagnosis.phrases import SERVERS, Address, CallFailure, FailedCall, operation
from logscope.analysis.diagnosis.window import Ints, Window
from logscope.parsing.base.levels import Level

_ANY_HOST = {"", "localhost", "127.0.0.1", "0.0.0.0", "[::]", "[::1]"}
_MISSPELT_SIMILARITY = 0.92  # about one letter in a name of a dozen
_SAME_REQUEST_US = 1_000_000  # stamps may be in whole seconds
_LEAST_SHARE_MET = 0.8
_ROLE = re.compile(r"[-_]?(?:service|server|svc)$")
_PLURAL = re.compile(r"(?:ies|y|s)$")
_WORD = re.compile(r"(?<![\w/.-])[a-z][\w-]*")


@dataclass(frozen=True)
class Link:
    """What one error group says of another service."""

    callees: tuple[str, ...]
    """Several if the lines cannot tell which."""
    wrong_address: str | None = None
    """If the caller seems to have the address wrong, what shows that."""


def links_of(groups: Sequence[ErrorGroup], lives: Lives, window: Window) -> list[Link | None]:
    """One entry for each group."""
    directory = _Directory(groups, lives, window.named)
    links = [directory.resolve(group, group.call) if group.call else None for group in groups]
    owners: dict[str, Link] = {}
    for index, (group, link) in enumerate(zip(groups, links, strict=True)):
        is_unplaced = group.call and group.call.is_bare_status and not (link and _is_name(link.callees[0]))
        if (
            is_unplaced
            and not window.is_request[group.rows[0]]
            and (callee := _fails_with(group, groups, links, window))
        ):
            links[index] = Link((callee,))
            owners |= {link.callees[0]: Link((callee,))} if link else {}
    return [owners.get(link.callees[0], link) if link else None for link in links]


def _fails_with(
    caller: ErrorGroup, groups: Sequence[ErrorGroup], links: Sequence[Link | None], window: Window
) -> str | None:
    """The one service that logs an error of its own each time that the caller gets a 5xx."""
    errors: defaultdict[str, list[Ints]] = defaultdict(list)
    for group, link in zip(groups, links, strict=True):
        first = group.rows[0]
        is_bare = group.call.is_bare_status if group.call else window.is_request[first] and not window.has_trace[first]
        if group.level >= Level.ERROR and not (
            is_bare or window.is_refused[first] or (link and caller.service in link.callees)
        ):
            errors[group.service].append(window.time[group.rows])
    times, found = window.time[caller.rows], []
    for service, parts in errors.items():
        own = np.sort(np.concatenate(parts))
        met = np.searchsorted(own, times + _SAME_REQUEST_US, side="right") > np.searchsorted(
            own, times - _SAME_REQUEST_US
        )
        found += [service] * bool(service != caller.service and met.mean() >= _LEAST_SHARE_MET)
    return found[0] if len(found) == 1 else None


class _Directory:
    def __init__(self, groups: Sequence[ErrorGroup], lives: Lives, named: Iterable[Address]) -> None:
        self._kinds = {name: life.server for name, life in lives.of.items() if life.server}
        self._logged = list(lives.of)
        self._ports: dict[str, set[int]] = {name: set() for name in lives.of}
        self._on_ip: defaultdict[str, set[str]] = defaultdict(set)
        self._called_in: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # by caller and operation
        for name, life in lives.of.items():
            for address in life.listens:
                self._ports[name].add(address.port or 0)
                if address.host not in _ANY_HOST:
                    self._on_ip[address.host].add(name)
        for address in named:
            if address.port and _is_name(address.host):
                self._ports.setdefault(address.host, set()).add(address.port)
        for group in groups:
            if group.call and group.call.addresses and _is_name(host := group.call.addresses[0].host):
                self._ports.setdefault(host, set())
                self._called_in[group.service, operation(group.template)].add(host)

    def resolve(self, group: ErrorGroup, call: FailedCall) -> Link | None:
        caller = group.service
        if call.failure is CallFailure.CREDENTIAL:
            return None
        words = set(_WORD.findall(call.text))
        stems = {_PLURAL.sub("", word) for word in words}
        hinted = [name for name in self._ports if name != caller and _PLURAL.sub("", _ROLE.sub("", name)) in stems]
        links = [self._by_address(group, call, address, hinted) for address in call.addresses]
        links = [link for link in links if link and caller not in link.callees]
        known = (link for link in links if link and (link.wrong_address or set(link.callees) & set(self._logged)))
        if link := next(known, None) or next(filter(None, links), None):
            return link
        if callees := [name for name in self._logged if name in words and name != caller]:
            return Link(tuple(callees))
        if call.server and call.server != self._kinds.get(caller):
            return Link(tuple(self._running(call.server)))
        return None

    def _by_address(self, group: ErrorGroup, call: FailedCall, address: Address, hinted: list[str]) -> Link | None:
        host, port, caller = address.host, address.port, group.service
        if _is_name(host):
            if host == caller:
                return None
            if callees := self._named(host):
                return self._checked(callees, port, call)
            close = get_close_matches(host, self._logged, 1, _MISSPELT_SIMILARITY)
            if close and call.failure is CallFailure.UNKNOWN_HOST and _letters(host) != _letters(close[0]):
                return Link((close[0],), f"it calls {host}, but the service is named {close[0]}")
            return Link((host,))
        if on_ip := sorted(self._on_ip.get(host, set()) - {caller}):
            return self._checked([name for name in on_ip if port in self._ports[name]] or on_ip, port, call)
        owners = [name for name, ports in self._ports.items() if port in ports and name != caller]
        same_call = sorted(self._called_in[caller, operation(group.template)] - {caller})
        # Of those that the words suggest, only one whose ports are unknown can stand against the port's owner.
        unplaced = [name for name in (same_call if len(same_call) == 1 else hinted) if not self._ports[name]]
        if callees := [name for name in owners if name in hinted or name in same_call] or unplaced or owners:
            return Link(tuple(callees))
        if port in self._ports[caller]:
            return None
        if kind := call.server or next((kind for kind, server in SERVERS.items() if server.port == port), None):
            return self._checked(self._running(kind), port, call)
        if len(hinted) == 1:
            return self._checked(hinted, port, call)
        return None if host in _ANY_HOST else Link((host,))

    def _named(self, host: str) -> list[str]:
        if host in self._logged:
            return [host]
        return [name for name in self._logged if without_replica(name) == host or without_replica(host) == name]

    def _running(self, kind: str) -> list[str]:
        """The services that are this kind of server, or else its own name."""
        usual = SERVERS[kind].port
        return [name for name in self._logged if self._kinds.get(name) == kind or usual in self._ports[name]] or [kind]

    def _checked(self, callees: list[str], port: int | None, call: FailedCall) -> Link:
        ports = {each for name in callees for each in self._ports.get(name, ())}
        ports |= {SERVERS[self._kinds[name]].port for name in callees if name in self._kinds}
        if port and ports and port not in ports and call.failure is CallFailure.UNREACHABLE:
            nearest = min(ports, key=lambda each: abs(each - port))
            return Link(tuple(callees), f"it calls port {port}, but {callees[0]} has port {nearest}")
        return Link(tuple(callees))


def _is_name(host: str) -> bool:
    return host not in _ANY_HOST and not IP_ADDRESS.fullmatch(host)


def _letters(name: str) -> str:
    """Names that differ only in a digit are siblings, not misspellings."""
    return re.sub(r"\d", "", name)
