"""Turns paths into members: the hosts or runs to compare."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from logscope.errors import LogscopeError
from logscope.sources.base.names import is_clutter, is_url, scheme_of, short_names, without_secrets
from logscope.sources.fetching.fetch import Connector, Declined
from logscope.sources.fetching.fetches import member_urls
from logscope.sources.reading.line_source import failure_notice
from logscope.sources.remote import has_wildcards, remote_children

FEWEST_MEMBERS = 3


@dataclass(frozen=True)
class Member:
    """One host or run. Its path is absolute or a URL, so that it means the same to a worker."""

    name: str
    path: str


def located(path: str) -> str:
    return path if is_url(path) else os.path.abspath(path)


def members_of(paths: Sequence[str], connectors: Mapping[str, Connector] | None = None) -> list[Member]:
    """One member for each path. A lone folder, or a URL with wildcards, stands for what is in it."""
    if "-" in paths:
        raise LogscopeError("A fleet cannot be read from standard input. Name a file or folder for each host or run.")
    given = {located(each) for path in paths for each in _expanded(path, connectors or {}, alone=len(paths) == 1)}
    # A link such as `latest` is not a separate member. Links are sorted first, so that their targets replace them.
    links_first = sorted(given, key=lambda path: (not os.path.islink(path), path))
    found = sorted(
        {path.rstrip("/") if is_url(path) else os.path.realpath(path): path for path in links_first}.values()
    )
    require_enough(len(found))
    return [Member(name, path) for name, path in zip(short_names(found), found, strict=True)]


def require_enough(count: int) -> None:
    if count < FEWEST_MEMBERS:
        raise LogscopeError(
            f"A fleet needs at least {FEWEST_MEMBERS} readable files or folders, and there are {count}. "
            "To compare two logs, use `logscope diff`."
        )


def _expanded(path: str, connectors: Mapping[str, Connector], *, alone: bool) -> list[str]:
    try:
        if connector := connectors.get(scheme_of(path)):
            with suppress(Declined):
                return member_urls(path, connector) if alone or "*" in path or "," in path else [path]
        if is_url(path):
            return remote_children(path) if alone or has_wildcards(path) else [path]
        if alone and not os.path.isfile(path):
            return [os.path.join(path, name) for name in os.listdir(path) if not is_clutter(name)]
    except (LogscopeError, OSError) as error:
        raise LogscopeError(failure_notice(without_secrets(path), error).text) from error
    return [path]
