"""What sources are called, which are rotated siblings, and the order in which they are read."""

import os
import re
from collections import Counter
from collections.abc import Sequence

COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zstd?)$", re.IGNORECASE)
_DATE = r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_.T]?\d+)*"
# app.log.2, app.log-20250304, app.log.old, and before the extension app-2025-03-04.log, app.2.log
ROTATED = re.compile(
    rf"(?:[-_.](?P<date>{_DATE})(?P<dated_extension>\.[a-z]+)?"
    r"|(?<!\d)\.(?P<number>\d{1,4})(?P<extension>\.log)?|\.(?:old|prev))$",
    re.IGNORECASE,
)
SERIAL = re.compile(r"(?:[-_.T]\d+)+")
URL = re.compile(r"[a-z][a-z0-9+-]+(?:::[a-z0-9+]+)*://", re.IGNORECASE)


def is_url(path: str) -> bool:
    return URL.match(path) is not None


def scheme_of(path: str) -> str:
    """`s3` for `s3://logs`. Empty if the path is no URL."""
    return path.partition("://")[0].lower() if is_url(path) else ""


def is_pipe(path: str) -> bool:
    """Standard input, a FIFO or a device."""
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def printable(name: str) -> str:
    """A name that is safe to print, whatever bytes a file system or archive allowed in it."""
    return name if name.isprintable() else "".join(each if each.isprintable() else "\ufffd" for each in name)


def is_clutter(name: str) -> bool:
    """Hidden files and folders, and what macOS adds to archives."""
    return any(part == "__MACOSX" or (part.startswith(".") and part not in (".", "..")) for part in name.split("/"))


def stream_of(name: str) -> str:
    name = COMPRESSED.sub("", name)
    match = ROTATED.search(name)
    if not match or name[: match.start()][-1:] in ("", "/"):
        return name
    return name[: match.start()] + (match["dated_extension"] or match["extension"] or "")


def is_generation_of(name: str, current: str) -> bool:
    """Whether a file's name is one that rotation gives to the file `current`."""
    plain = COMPRESSED.sub("", name).removesuffix(".zip")
    stem, extension = os.path.splitext(current)
    if stream_of(plain) == stream_of(current) or (plain.startswith(current) and SERIAL.fullmatch(plain, len(current))):
        return True
    # web-1.log may be another log than web.log, so a number before the extension counts only on a packed file.
    numbered = plain.startswith(stem) and SERIAL.fullmatch(plain.removesuffix(extension), len(stem))
    return plain != name and bool(numbered)


def reading_order(name: str) -> tuple[object, ...]:
    """A sort key: streams by name, with 2 before 10, and the oldest of each stream first."""
    match = ROTATED.search(COMPRESSED.sub("", name))
    if not match:
        age: tuple[object, ...] = (2, not COMPRESSED.search(name))
    elif match["date"]:
        age = (0, _natural(match["date"]))
    else:
        age = (1, -int(match["number"] or 0))
    return _natural(stream_of(name)), age, name


def _natural(text: str) -> list[object]:
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


def short_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many folders before it as tell it apart from the others."""
    parts = [
        (without_secrets(path).rstrip("/").split("/") if is_url(path) else os.path.abspath(path).split(os.sep))
        for path in paths
    ]
    names = [""] * len(paths)
    for depth in range(1, max(map(len, parts), default=0) + 1):
        # Rotated siblings in one folder must be named alike, and those in different folders apart.
        folders = {(stream_of("/".join(each[-depth:])), tuple(each[:-1])) for each in parts}
        claims = Counter(stream for stream, _ in folders)
        for index, each in enumerate(parts):
            name = "/".join(each[-depth:])
            if not names[index] and (claims[stream_of(name)] == 1 or depth >= len(each)):
                names[index] = name
        if all(names):
            break
    return names


def without_secrets(path: str) -> str:
    """A URL without its password or signature. Other paths are as they were."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", path) if is_url(path) else path
