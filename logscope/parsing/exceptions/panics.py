"""The panics of Go and Rust, their errors that come with a stack, and the fatal errors of Node's engine."""

import re
from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.frames import Frame, Owner

_GO_FRAME = lazy_regex(
    r"^(?:created by )?(\S+?)(?:\([^()\n]*\))?(?: in goroutine \d+)?\n[ \t]*(\S+\.(?:go|s):\d+)", re.M
)
_GIN_FRAME = lazy_regex(r"^(\S+\.(?:go|s):\d+) \(0x\w+\)\n[ \t]*([^:\n]*): .*", re.M)
_GO_PANIC = lazy_regex(r"\b(panic|fatal error)(?: serving \S+| recovered)?:[ \n](?:(runtime error): )?(.*)")
_GO_ERROR = lazy_regex(r"([\w.*]+): (.*)")
_GO_RECOVERED = lazy_regex(r" \[recovered(?:, repanicked)?\]$")
_GOROUTINE = lazy_regex(r"^goroutine \d+ ", re.M)
_GO_RUNTIME = lazy_regex(r"/(?:go|golang|libexec)[\w.-]*/src/[^./]+/|^(?:runtime|internal|net|reflect|sync|testing)/")
_GO_DEPENDENCY = lazy_regex(r"@v\d|/vendor/")

# Since 1.73 the message is on the line below. Before, it was quoted in front of the place.
_RUST_PANIC = lazy_regex(r"thread '.*' (?:\(\d+\) )?panicked at (?:'(.*)', (\S+:\d+):\d+|(\S+:\d+):\d+:\n(.*))")
_RUST_FRAME = lazy_regex(r"^ *\d+: +(?:0x\w+ - )?(.+?)(?:::h[0-9a-f]{16})?\n +at (\S+?:\d+)(?::\d+)?$", re.M)
_RUST_CAUSES = lazy_regex(r"\bError: (.*)\n+Caused by:((?:\n +.+)+)", re.I)  # as anyhow and Cargo print them
_RUST_CAUSE = lazy_regex(r"\n +(?:\d+: )?(.+)")

_V8_FATAL = lazy_regex(r"^(FATAL ERROR): (.*)", re.M)


def read_v8(text: str) -> Chain | None:
    found = _V8_FATAL.search(text) if "<--- JS stacktrace --->" in text else None
    return chain_of([Thrown(found[1], found[2], found.start())], ()) if found else None


def read_go(text: str) -> Chain | None:
    if ".go:" in text and (first := _GIN_FRAME.search(text)):
        return _read_gin(text, first.start())
    has_frames = ".go:" in text and _GO_FRAME.search(text)
    if not has_frames and not text.startswith(("panic: ", "fatal error: ")):
        return None
    top = has_frames.start() if has_frames else len(text)
    links = [
        Thrown(found[2] or found[1], _GO_RECOVERED.sub("", found[3]), found.start(3))
        for found in _GO_PANIC.finditer(text, 0, top)
    ]
    if not links and (error := _GO_ERROR.match(text, 0, top)):
        links = [Thrown(error[1], error[2])]
    # After a fatal error, the runtime's own stack comes before that of the goroutine that it was serving.
    if "\nruntime stack:\n" in text and (served := _GOROUTINE.search(text, top)):
        top = served.end()
    next_goroutine = _GOROUTINE.search(text, top)
    frames = list(_go_frames(text, top, next_goroutine.start() if next_goroutine else len(text)))
    # The frames above the first panic are those of the code that recovered it.
    first_panic = max((row for row, frame in enumerate(frames) if frame.function == "panic"), default=0)
    return chain_of(links[::-1], frames[first_panic:])


def _read_gin(text: str, top: int) -> Chain | None:
    """Gin's recovery prints the request, then the panic's value, then each place above its function."""
    start = text.rfind("\n", 0, max(top - 1, 0)) + 1
    _, by_runtime, message = text[start:top].rpartition("runtime error: ")
    frames = (_go_frame(found[2], found[1]) for found in _GIN_FRAME.finditer(text, top))
    return chain_of([Thrown("runtime error" if by_runtime else "panic", message, start)], frames)


def _go_frames(text: str, start: int, stop: int) -> Iterator[Frame]:
    return (_go_frame(*found.groups()) for found in _GO_FRAME.finditer(text, start, stop))


def _go_frame(function: str, place: str) -> Frame:
    if _GO_RUNTIME.search(place) and not function.startswith("main."):
        return Frame(function, place, Owner.RUNTIME)
    return Frame(function, place, Owner.DEPENDENCY if _GO_DEPENDENCY.search(place) else Owner.APPLICATION)


def read_rust(text: str) -> Chain | None:
    if "panicked at " in text and (panic := _RUST_PANIC.search(text)):
        message, place = (1, 2) if panic[2] else (4, 3)
        frames = [*_rust_frames(text), _rust_frame("", panic[place])]
        return chain_of([Thrown("panic", panic[message], panic.start(message))], frames)
    if "\nCaused by:\n" in text and (error := _RUST_CAUSES.search(text)):
        causes = _RUST_CAUSE.finditer(text, *error.span(2))
        links = [Thrown("Error", error[1]), *(Thrown("Error", cause[1], cause.start(1)) for cause in causes)]
        return chain_of(links, _rust_frames(text))
    return None


def _rust_frames(text: str) -> Iterator[Frame]:
    return (_rust_frame(*found.groups()) for found in _RUST_FRAME.finditer(text))


def _rust_frame(function: str, place: str) -> Frame:
    if place.startswith(("/rustc/", "library/")) or "/rustlib/" in place:
        return Frame(function, place, Owner.RUNTIME)
    is_dependency = "/registry/src/" in place or "/git/checkouts/" in place
    return Frame(function, place, Owner.DEPENDENCY if is_dependency else Owner.APPLICATION)
