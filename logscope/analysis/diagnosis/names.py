"""The bare name of the service behind a file, a pod, a unit or a host."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from logscope.store.log import Log

# Kubernetes draws its suffixes from consonants and digits, so that they spell no word.
_POD_SUFFIX = re.compile(r"(?:-[bcdfghj-np-tv-z0-9]{4,10})?-(?!https)(?=\d*[a-z])[bcdfghj-np-tv-xz2-9]{5}$")
_KUBELET_FILE = re.compile(r"(?P<pod>[^_]+)_[^_]+_.+-[0-9a-f]{64}")
_KUBELET_FOLDER = re.compile(r"[^_]+_(?P<pod>[^_]+)_[0-9a-f-]{32,36}")
_CHANNEL = re.compile(r"[-_](?:access|errors?|err|out|stdout|stderr|slow)(?:[-_]\d+|---supervisor.*|_log)?$")
_NO_NAME = re.compile(r"(?:access|errors?|err|out|stdout|stderr|current|output|slow)(?:_log)?|\d+|logs?")
_SIDECAR = re.compile(r"[./_](?:istio-(?:proxy|init)|linkerd-(?:proxy|init)|envoy|sidecar)\b")
_PREVIOUS = re.compile(r"[.-]previous\b")
_REPLICA = re.compile(r"[-_]?\d+$")
IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|\[?[0-9a-f]*:[0-9a-f:]*\]?")


@dataclass(frozen=True)
class Writer:
    """One process's log."""

    service: str
    is_sidecar: bool = False
    is_previous: bool = False
    """It is from the container that ran before the present one."""


def writer_in(log: Log, stream: str) -> Writer:
    writer, stated = writer_of(stream), log.stated_services.get(stream)
    if not stated:
        return writer
    return replace(writer, service=stated.lower(), is_sidecar=bool(_SIDECAR.search(stream, stream.rfind("/"))))


def writer_of(stream: str) -> Writer:
    """`logs/cart-6d5f-k2x4q.previous.log` and `cart/error.log` are both written by `cart`."""
    path = stream.lower().replace("\\", "/")
    *folders, file = path.split("/")
    name = file.partition(".")[0] or file
    in_pod = next(filter(None, map(_KUBELET_FOLDER.fullmatch, folders)), None) or _KUBELET_FILE.fullmatch(name)
    if in_pod:
        name = in_pod["pod"]
    elif folders[-2:-1] == ["pod"]:  # kubectl's prefix, pod/NAME/CONTAINER
        name = folders[-1]
    elif _NO_NAME.fullmatch(name):
        name = next((each for each in reversed(folders) if each.strip(".") and not _NO_NAME.fullmatch(each)), "log")
    is_sidecar = any(match.start() >= path.find(name) for match in _SIDECAR.finditer(path))
    return Writer(bare_name(_CHANNEL.sub("", name) or name), is_sidecar, bool(_PREVIOUS.search(file)))


@lru_cache(maxsize=1 << 12)
def bare_name(name: str) -> str:
    """Without its port, domain, extension or pod suffix. An IP address stays whole."""
    name = re.sub(r"^([^:]+):\d+$", r"\1", name.lower().strip("/"))
    return name if IP_ADDRESS.fullmatch(name) else _POD_SUFFIX.sub("", name.partition(".")[0]) or name


def without_replica(name: str) -> str:
    """`web` for `web-2`."""
    return name if IP_ADDRESS.fullmatch(name) else _REPLICA.sub("", name) or name
