"""Python's tracebacks, with chained exceptions and exception groups. A carrier may have removed the indentation."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from logscope.lazy_regex import lazy_regex
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.frames import Frame, Owner

_FRAME = lazy_regex(r'^( *)File "([^"\n]+)", line (\d+)(?:, in (.+))?', re.M)
_START = lazy_regex(r"Traceback \(most recent call last\):$|^ *\+-\+-+ 1 -+$", re.M)
_CAUSED_THE_NEXT = lazy_regex(r"^ *(?:During handling of the above exception|The above exception was the direct)", re.M)
_RAISED = lazy_regex(r"^( *)([A-Za-z_][\w.<>]*)(?::(?: (.*))?)?$", re.M)
_NAMED_FIRST = lazy_regex(r"((?:\w+\.)*[A-Z]\w*): (.*)")
_CLASS_NAME = lazy_regex(r"(?:.*\.)?_*[A-Z]\w*|.*\.\w*(?:error|timeout)")
_GROUP_MARGIN = lazy_regex(r"^ +\|(?: |$)", re.M)
_SECOND_OF_GROUP = lazy_regex(r"^ *\+-+ 2 -+$", re.M)
_PACKAGE = lazy_regex(r"[/\\](?:site|dist)-packages[/\\]([^/\\.]+)")
_RUNTIME = lazy_regex(r"[/\\]lib(?:64)?[/\\](?:python|pypy)[\d.]+[/\\]|\\Lib\\|^<(?!stdin)|/bin/[^/.]+$")
# These call the application, so they are outermost in its tracebacks.
_FRAMEWORKS = lazy_regex(
    r"aiohttp|anyio|asgiref|celery|click|decorator|django|eventlet|fastapi|flask\w*|futurist|gevent|grpc|gunicorn"
    r"|oslo_\w+|osprofiler|paste|pecan|pluggy|_pytest|rest_framework|retrying|routes|sentry_sdk|six|starlette|taskflow"
    r"|tenacity|tornado|twisted|typer|uvicorn|webob|werkzeug|wrapt"
)


def read(text: str) -> Chain | None:
    if 'File "' not in text and not _START.search(text):
        return None
    if "Exception Group Traceback" in text:  # a group's first member stands for its cause
        text = _GROUP_MARGIN.sub("", _SECOND_OF_GROUP.split(text, maxsplit=1)[0])
    starts = [0, *(found.end() for found in _START.finditer(text)), len(text)]
    sections: list[tuple[Thrown, list[re.Match[str]]]] = []
    place = 0
    for start, stop in pairwise(starts):
        frames = list(_FRAME.finditer(text, start, stop))
        is_cause = _CAUSED_THE_NEXT.search(text, start, stop)
        if (frames or start or is_cause) and (thrown := _raised(text, frames, start, stop)):
            sections.insert(place, (thrown, frames))
            # Otherwise the next traceback is inside this one: a group's member, or a remote error in its message.
            place += not is_cause
    if not sections and (named := _NAMED_FIRST.match(text)):  # as AWS Lambda writes it
        sections = [(Thrown(named[1], named[2]), list(_FRAME.finditer(text)))]
    frames = [frame for _, frames in reversed(sections) for frame in reversed(frames)]
    return chain_of([thrown for thrown, _ in sections], owned([(each[4] or "", each[2], each[3]) for each in frames]))


def _raised(text: str, frames: Sequence[re.Match[str]], start: int, stop: int) -> Thrown | None:
    """The first line after the last frame that is not that frame's source code."""
    indent = len(frames[-1][1]) if frames else 0
    for line in _RAISED.finditer(text, frames[-1].end() if frames else start, stop):
        if len(line[1]) < indent or (not indent and _CLASS_NAME.fullmatch(line[2])):
            return Thrown(line[2], line[3], line.start())
    return None


def owned(frames: Sequence[tuple[str, str, str]]) -> Iterator[Frame]:
    """For each frame's function, file and line, innermost first."""
    files = [file for _, file, _ in frames]
    packages = [found[1] if (found := _PACKAGE.search(file)) else None for file in files]
    is_own = [not package and not _RUNTIME.search(file) for file, package in zip(files, packages, strict=True)]
    # An application that is installed lies among its dependencies. It is the outermost one that is no framework.
    called = (package for package in reversed(packages) if package and not _FRAMEWORKS.fullmatch(package))
    installed = None if any(is_own) else next(called, None)
    for (function, file, line), package, own in zip(frames, packages, is_own, strict=True):
        other = Owner.DEPENDENCY if package else Owner.RUNTIME
        owner = Owner.APPLICATION if own or (package and package == installed) else other
        yield Frame(function, f"{file}:{line}", owner)
