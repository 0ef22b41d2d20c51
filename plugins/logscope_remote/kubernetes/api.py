"""Reads one namespace through the user's kubectl, which alone sees the credentials.

One `kubectl proxy` carries every request. A `kubectl logs` for each container would cost a process, a login and a
connection apiece. The proxy listens on a socket in a private folder, and refuses all but reading this namespace's
pods, logs and events.
"""

import http.client
import json
import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from logscope.api import Fetch, LogscopeError, Program, ProgramFailed
from logscope_remote.lines import each_line

Object = dict[str, Any]

NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
"""Of a namespace, pod or container. Such a name is safe in a path."""
_ALL_BUT_GET = "^(?:[^G]|G[^E]|GE[^T]|GET.)"
_KLOG = re.compile(r"[IWE]\d{4} ")
_SILENCE_SECONDS = 60  # longer than an API server waits for a node
_WATCH_SECONDS = 300
_PAGE_ITEMS = 500
_BLOCK_BYTES = 1 << 18
_ERROR_CHARACTERS = 400


class ApiError(LogscopeError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(" ".join(message.split())[:_ERROR_CHARACTERS].rstrip("."))
        self.status = status


class Api:
    def __init__(self, fetch: Fetch, context: str, namespace: str) -> None:
        """With no namespace, it reads the context's own."""
        if sys.platform == "win32":
            raise LogscopeError("it needs Unix sockets. Use WSL, or pipe `kubectl logs` in")
        self._fetch, self._kubectl = fetch, ["kubectl", *[f"--context={context}"] * bool(context)]
        own_namespace, self._server = self._settings()
        self.namespace = namespace or own_namespace or "default"
        if not NAME.fullmatch(self.namespace):
            raise LogscopeError(f"{self.namespace!r} cannot name a namespace")
        self._root = f"/api/v1/namespaces/{self.namespace}"
        self._socket = os.path.join(fetch.folder(), "api")
        self._proxy: Program | None = None
        self._starting = threading.Lock()

    def listed(self, kind: str, **query: str) -> tuple[list[Object], str]:
        """The objects, and the version from which to watch them."""
        items, more = list[Object](), ""
        while True:
            with self.get(kind, **query, limit=str(_PAGE_ITEMS), **{"continue": more}) as blocks:
                page = _parsed(b"".join(blocks))
            items += page.get("items") or []
            if not (more := page.get("metadata", {}).get("continue", "")):
                return items, page.get("metadata", {}).get("resourceVersion", "")

    def watched(self, kind: str, version: str, **query: str) -> Iterator[tuple[Object, bool]]:
        """Each object as it changes, and whether it was deleted. After some minutes, they must be listed again."""
        with self.get(kind, **query, watch="true", resourceVersion=version, timeoutSeconds=str(_WATCH_SECONDS)) as got:
            for change in map(_parsed, each_line(got)):
                if change.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    return
                yield change["object"], change["type"] == "DELETED"

    @contextmanager
    def get(self, path: str, **query: str) -> Iterator[Iterator[bytes]]:
        """The reply's bytes. The block is entered once the server has begun to answer."""
        self._start_proxy()
        given = {name: value for name, value in query.items() if value}
        silence = None if "follow" in given else _SILENCE_SECONDS + _WATCH_SECONDS * ("watch" in given)
        with closing(http.client.HTTPConnection("localhost")) as connection:
            with self._explained():
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(silence)
                connection.sock.connect(self._socket)
                connection.request("GET", f"{self._root}/{path}?{urlencode(given)}")
                reply = connection.getresponse()
                if reply.status != http.client.OK:
                    raise self._refusal(reply)
            with reply:
                yield self._blocks(reply)

    def _blocks(self, reply: http.client.HTTPResponse) -> Iterator[bytes]:
        with self._explained():
            while block := reply.read1(_BLOCK_BYTES):
                yield block
            if reply.length:
                raise http.client.IncompleteRead(b"")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            self._fetch.pause(0)
            is_late = isinstance(error, TimeoutError)
            raise ApiError("the cluster did not answer in time" if is_late else "the connection broke") from error

    def _refusal(self, reply: http.client.HTTPResponse) -> ApiError:
        if reply.status == http.client.UNAUTHORIZED:
            return ApiError("the cluster refused kubectl's credentials. Log in again", reply.status)
        text = reply.read(_BLOCK_BYTES).decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            return ApiError(json.loads(text)["message"], reply.status)
        if "getting credentials" in text and self._proxy:  # a login plugin says why on kubectl's stderr
            said = [line for line in self._proxy.errors.splitlines() if line.strip() and not _KLOG.match(line)]
            text = f"kubectl could not log in: {said[-1]}" if said else text
        return ApiError(text or f"the cluster answered {reply.status} {reply.reason}", reply.status)

    def _settings(self) -> tuple[str, str]:
        """The context's namespace and server. Inside a pod there is no context."""
        view = ["config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace} {..cluster.server}"]
        try:
            namespace, _, server = self._fetch.output([*self._kubectl, *view]).decode().partition(" ")
        except ProgramFailed as error:
            if len(self._kubectl) == 1 and "KUBERNETES_SERVICE_HOST" in os.environ:
                return "", ""
            if "current-context must exist" in error.errors:
                raise LogscopeError("kubectl has no current context. Name one with ?context=NAME") from error
            raise LogscopeError(f"kubectl said: {str(error).removeprefix('error: ')}") from error
        return namespace, server

    def _start_proxy(self) -> None:
        with self._starting:
            if self._proxy and self._proxy.is_running:
                return
            if self._proxy:
                self._proxy.end()
            with suppress(FileNotFoundError):
                os.unlink(self._socket)
            proxy = [
                *("proxy", f"--unix-socket={self._socket}", f"--reject-methods={_ALL_BUT_GET}"),
                f"--accept-paths=^{self._root.replace('.', '[.]')}/(?:events|pods|pods/[^/]+/log)$",
                "--reject-paths=^$",  # the default refuses any pod whose name begins with `exec` or `attach`
                *["--append-server-path"] * bool(urlsplit(self._server).path.strip("/")),
            ]
            self._proxy = self._fetch.start([*self._kubectl, *proxy])
            try:
                next(self._proxy.blocks(), None)  # it says so once it is listening
            except ProgramFailed as error:
                raise ApiError(f"kubectl said: {str(error).removeprefix('error: ')}") from error


def _parsed(text: bytes) -> Object:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise ApiError("the server's answer is not that of a cluster") from error
