"""Paths that are fsspec URLs, such as s3://bucket/logs/."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from logscope.errors import LogscopeError
from logscope.installation import install_command
from logscope.sources.base.names import is_clutter, reading_order, without_secrets
from logscope.sources.base.source import CHUNK_BYTES

HADOOP_MARKER = "_$folder$"
FOLDER_MARKERS = ("/", HADOOP_MARKER)  # how the empty objects that stand for folders end
URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="
SILENCE_SECONDS = 60  # a download may take any time, as long as the server keeps sending


@dataclass(frozen=True)
class RemoteFile:
    """`name` is the path within the folder or pattern that was asked for, and empty for a file asked for itself."""

    filesystem: Any
    path: str
    name: str

    @property
    def location(self) -> str:
        return str(self.filesystem.unstrip_protocol(self.path))

    @property
    def url(self) -> str:
        return without_secrets(self.location)

    def modified(self) -> float:
        with suppress(Exception):  # many stores keep no such time
            return float(self.filesystem.modified(self.path).timestamp())
        return time.time()

    def blocks(self) -> Iterator[bytes]:
        # With these, fsspec sends a web server one plain GET, and so needs no HEAD, length or ranges from it.
        options = {"block_size": 0, "size": 1} if is_web(self.path) else {}
        with _explained(), self.filesystem.open(self.path, "rb", **options) as file:
            while block := file.read(CHUNK_BYTES):
                yield block


def is_web(url: str) -> bool:
    return url.lower().startswith(("http:", "https:"))


def has_wildcards(url: str) -> bool:
    """In a web address, a `*` after the `?` is part of a query or signature."""
    return "*" in (url.partition("?")[0] if is_web(url) else url)


def remote_files(url: str) -> list[RemoteFile]:
    """The file at a URL, those below it, or those that its wildcards match."""
    with _explained():
        filesystem, path = _locate(url)
        if is_web(url) or ("*" not in path and not url.endswith("/") and _is_file(filesystem, path)):
            return [RemoteFile(filesystem, path, "")]
        if "*" in path:
            folder = path[: path.rfind("/", 0, path.index("*")) + 1]
            tops = _matches(filesystem, path)
        else:
            folder, tops = path.rstrip("/") + "/", [path]
        found = {each: info["size"] for top in tops for each, info in filesystem.find(top, detail=True).items()}
    folders = {each[:end] for each in found for end, character in enumerate(each) if character == "/"}
    markers = {each for each, size in found.items() if each.endswith(FOLDER_MARKERS) or (each in folders and not size)}
    names = {each: each.removeprefix(folder) for each in found.keys() - markers}
    files = [RemoteFile(filesystem, each, name) for each, name in names.items() if not is_clutter(name)]
    if not files:
        raise LogscopeError("no files are there")
    return sorted(files, key=lambda file: reading_order(file.name))


def remote_children(url: str) -> list[str]:
    """URLs of what a folder holds or wildcards match. For a file, its own."""
    with _explained():
        filesystem, path = _locate(url)
        if has_wildcards(url):
            found = _matches(filesystem, path)
        elif not is_web(url) and not url.endswith("/") and _is_file(filesystem, path):
            return [url]
        else:
            found = _inside(path, filesystem.ls(path, detail=False))
        return [filesystem.unstrip_protocol(each) for each in found if not is_clutter(each.rsplit("/", 1)[-1])]


def _is_file(filesystem: Any, path: str) -> bool:
    """Asks about the path itself first, since the right to read a file need not come with the right to list."""
    info = filesystem.info(path)
    if info["type"] == "directory":
        return False
    with suppress(PermissionError):
        return bool(info["size"]) or not filesystem.isdir(path)  # an empty object may mark a folder
    return True


def _matches(filesystem: Any, pattern: str) -> list[str]:
    return _inside(pattern[: pattern.rfind("/", 0, pattern.index("*")) + 1], filesystem.glob(pattern))


def _inside(folder: str, found: Iterable[str]) -> list[str]:
    """Each path once. An object store lists a folder's marker as if the folder lay in itself."""
    return sorted({each.rstrip("/") for each in found if not each.endswith(HADOOP_MARKER)} - {folder.rstrip("/")})


def _locate(url: str) -> tuple[Any, str]:
    try:
        import fsspec

        if is_web(url):
            from aiohttp import ClientTimeout
    except ImportError:
        raise LogscopeError(f"URLs need the cluster extra. Install it with: {install_command('cluster')}") from None
    if is_web(url):
        client = {
            "timeout": ClientTimeout(total=None, sock_connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS),
            "requote_redirect_url": False,
            # What is sent compressed is unpacked like any other input, within the limit on expansion.
            "auto_decompress": False,
            "headers": {"Accept-Encoding": "gzip"},
        }
        # A signature covers the address as it was written, so escapes in it are left alone.
        return fsspec.filesystem("http", encoded=True, client_kwargs=client), quote(url, safe=URL_PUNCTUATION)
    if "::" not in url and (scheme := url.partition(":")[0]) not in fsspec.available_protocols() + list(
        fsspec.registry
    ):
        raise LogscopeError(f"nothing reads {scheme}://. `logscope plugins` lists schemes such as k8s and docker")
    filesystem, path = fsspec.url_to_fs(url)
    filesystem.invalidate_cache()
    return filesystem, path


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except LogscopeError:
        raise
    except TimeoutError as error:
        raise LogscopeError("the server did not answer in time") from error
    except FileNotFoundError as error:
        raise LogscopeError("no such file or folder") from error
    except Exception as error:  # each store's client has its own errors
        if type(error).__name__ == "ClientResponseError":  # aiohttp's, which may not be installed
            raise LogscopeError("the server answered {status} {message}".format_map(vars(error))) from error
        raise LogscopeError(
            re.sub(r"\S+://\S+", lambda url: without_secrets(url[0]), str(error)).rstrip(".") or type(error).__name__
        ) from error
