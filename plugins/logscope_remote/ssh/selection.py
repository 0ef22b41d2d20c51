"""Which of a server's files a URL's path names."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from logscope.api import LogscopeError, is_clutter, is_generation_of
from logscope_remote.ssh.shell import RemoteFile, Shell

_ANY_DEPTH = 64


class Selection:
    """A file, a folder, or a pattern. Patterns are matched here, so that the server's shell never expands one."""

    def __init__(self, path: str) -> None:
        if re.search(r"[\n\0]", path):
            raise LogscopeError("its path holds a line break or a NUL")
        path = re.sub("/+", "/", path)
        self.path = f".{path[2:]}" if path.startswith("/~/") else path
        self._is_pattern = "*" in self.path
        top = self.path[: self.path.rindex("/", 0, self.path.index("*")) + 1] if self._is_pattern else self.path
        self._top, self._parts = top, self.path[len(top) :].rstrip("/").split("/")
        self.is_one_file = False

    def listed(self, shell: Shell, *, with_rotated: bool) -> tuple[list[RemoteFile], list[str]]:
        """The files that are named, and what could not be listed. Those beside them may be rotated generations."""
        errors: list[str] = []
        if self._is_pattern:
            files = list(self._near_matches(shell, self._top, self._parts, errors))
            errors = [error for error in errors if not is_missing(error)]
        else:
            files = shell.files(self.path, _ANY_DEPTH, errors)
            self.is_one_file |= any(file.path == self.path for file in files)
            if self.is_one_file and with_rotated:
                files = shell.files(self._folder, 1, []) or files  # the folder may be closed to listing
        shown = (file for file in files if self._is_shown(file.path) and (with_rotated or self.names(file.path)))
        # A link such as current.log is the same file as its target.
        by_naming = sorted(shown, key=lambda file: (self.names(file.path), file.path))
        return list({(file.device, file.inode or file.path): file for file in by_naming}.values()), errors

    def names(self, path: str) -> bool:
        if self._is_pattern:
            return _matches(self._parts, path.removeprefix(self._top).split("/"))
        return path == self.path or not self.is_one_file

    def name_of(self, path: str) -> str:
        return path.removeprefix(self._folder)

    def child_that_holds(self, path: str) -> str:
        """What the pattern matched, or what lies right in the folder, at or above this path."""
        parts = self.name_of(path).split("/")
        return self._folder + "/".join(parts if "**" in self._parts else parts[: len(self._parts)])

    @property
    def _folder(self) -> str:
        return posixpath.join(posixpath.dirname(self.path) if self.is_one_file else self._top, "")

    def _is_shown(self, path: str) -> bool:
        name = self.name_of(path)
        return path == self.path or not (is_clutter(name) or ".." in name.split("/"))

    def _near_matches(self, shell: Shell, folder: str, parts: list[str], errors: list[str]) -> Iterator[RemoteFile]:
        """Looks only into folders that the pattern leads to."""
        if not parts or parts[0] == "**":
            yield from shell.files(folder, _ANY_DEPTH, errors)
            return
        if len(parts) == 1:
            yield from shell.files(folder, 1, errors)
        for inner in shell.folders(folder):
            if fnmatchcase(posixpath.basename(inner), parts[0]) and self._is_shown(inner):
                yield from self._near_matches(shell, f"{inner}/", parts[1:], errors)


def is_missing(error: str) -> bool:
    return "no such file" in error.lower()


def is_rotated_from(path: str, current: str) -> bool:
    return path != current and is_generation_of(posixpath.basename(path), posixpath.basename(current))


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Whether it matches the path or a folder above it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(pattern[1:], parts) or _matches(pattern, parts[1:])
    return fnmatchcase(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])
