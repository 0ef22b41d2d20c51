"""The traces of Java, .NET and Node, whose frames all begin with `at`."""

import re
from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.frames import Frame, Owner

_FRAME = lazy_regex(r"^[ \t]*at (\S.*(?:\)|:\d+|:line \d+).*)", re.M)
_MARKED_TYPE = r"[\w.$+`]*(?:Exception|Error|Throwable)(?:[$+`]\w+)*"
_ANY_TYPE = r"[A-Za-z_][\w.$+`]*"
_MESSAGE = r"(?: \((?:0x\w+|\d+)\)| \[\w+\])?(?:: ?(.*)|$)"  # after .NET's or Node's error code
_MARKED_LINE = lazy_regex(rf"^[ \t]*(?:Uncaught )?({_MARKED_TYPE}|(?:[a-z_]\w*\.)+[A-Z][\w$]*){_MESSAGE}", re.M)
_MARKED_IN_LINE = lazy_regex(rf"(?<![\w.$+`])({_MARKED_TYPE}){_MESSAGE}", re.M)
_ANY_LINE = lazy_regex(rf"^[ \t]*({_ANY_TYPE}){_MESSAGE}", re.M)
_LINK = lazy_regex(
    rf"\n([ \t]*)([Cc]aused by|\[cause\]|Suppressed|Wrapped by|nested exception is):\s*({_ANY_TYPE}){_MESSAGE}", re.M
)
_INNER = lazy_regex(rf"---> ({_ANY_TYPE})(?: \(\w+\))?(?:: ((?:(?! ---> ).)*))?")

_JAVA = lazy_regex(r"(?:\S*/)?([^\s(/]+)\((\w+\.\w+(?::\d+)?|Native Method|Unknown Source|<generated>)\)(.*)")
_DOTNET = lazy_regex(r"([^\s(]+)\(.*?\)(?:\+\S+)?(?: in (.+):line (\d+))?")
_NODE = lazy_regex(r"(?:async )?(?:(.+?) \()?(?:file://)?([^()]+?)(?:(:\d+):\d+)?\)?(?: \{|,)?$")
_RUNTIME = lazy_regex(
    r"(?:java|javax|jdk|sun|com\.sun|kotlin|scala|groovy|clojure|System|Interop)\.|.*\$Proxy\d|.*\$\$\w+CGLIB"
)
_LIBRARIES = lazy_regex(
    r"(?:jakarta|kotlinx|akka|reactor|rx|feign|okhttp3?|okio|retrofit2|redis\.clients|oracle|ch\.qos|junit|android|androidx"
    r"|org\.(?:apache|springframework|hibernate|eclipse|jboss|glassfish|postgresql|mariadb|h2|sqlite|slf4j|aspectj|junit"
    r"|mockito|gradle|codehaus|mortbay|xnio|jooq|mybatis|flywaydb|quartz|redisson|elasticsearch|bson|yaml|json)"
    r"|com\.(?:google|fasterxml|mysql|zaxxer|mongodb|rabbitmq|netflix|alibaba|amazonaws|azure|microsoft|squareup)"
    r"|io\.(?:netty|grpc|undertow|vertx|quarkus|micronaut|micrometer|lettuce|reactivex|opentelemetry|jsonwebtoken)"
    r"|software\.amazon|net\.bytebuddy"
    r"|Microsoft|Newtonsoft|Npgsql|MySql|MySqlConnector|MongoDB|StackExchange|Grpc|Google|Amazon|Azure|Polly|Dapper"
    r"|Serilog|MediatR|AutoMapper|Castle|RabbitMQ|Xunit|NUnit)\."
)
_NODE_RUNTIME = lazy_regex(r"node:|internal/|\w+\.js$")  # older versions name their own modules without a folder


def read(text: str) -> Chain | None:
    """Also reads an exception that was printed below a header without its frames."""
    first_frame = _FRAME.search(text)
    links = list(_LINK.finditer(text))
    top = min(first_frame.start() if first_frame else len(text), links[0].start() if links else len(text))
    if not (outermost := _outermost(text, top, has_frames=bool(first_frame))):
        return _without_outermost(text, links)
    if inner := [Thrown(found[1], found[2], found.start()) for found in _INNER.finditer(text, outermost.offset, top)]:
        # .NET names the whole chain first, and then gives the frames from the root outwards.
        outermost = outermost._replace(message=(outermost.message or "").partition(" ---> ")[0])
        return chain_of([outermost, *inner], _frames(text, top, len(text)))
    return _chain(text, [(outermost, top, links[0].start() if links else len(text))], links)


def _without_outermost(text: str, links: list[re.Match[str]]) -> Chain | None:
    return _chain(text, [], links) if links and _MARKED_LINE.match(links[0][3]) else None


def _outermost(text: str, stop: int, *, has_frames: bool) -> Thrown | None:
    """A logger's own message may quote the exception, so one below the first line is preferred."""
    below = text.find("\n") + 1 or len(text)
    found = _MARKED_LINE.match(text, 0, stop) or _MARKED_LINE.search(text, below, stop)
    if not found and has_frames:
        last_line = text.rfind("\n", 0, max(stop - 1, 0)) + 1
        found = _MARKED_IN_LINE.search(text, 0, stop) or _ANY_LINE.match(text, last_line, stop)
    return Thrown(found[1], found[2], found.start(1)) if found else None


def _chain(text: str, sections: list[tuple[Thrown, int, int]], links: list[re.Match[str]]) -> Chain | None:
    """Adds the causes to `sections`, each an exception with the span of its frames."""
    suppressed_indent = None
    for link, stop in zip(links, [*(link.start() for link in links[1:]), len(text)], strict=False):
        section = Thrown(link[3], link[4], link.start(3)), link.end(), stop
        if link[2] == "Suppressed":
            suppressed_indent = suppressed_indent or len(link[1])
        elif link[2] == "Wrapped by":  # Logback can print the root first
            sections.insert(0, section)
        elif not suppressed_indent or len(link[1]) < suppressed_indent:
            sections.append(section)
    frames = (frame for _, start, stop in reversed(sections) for frame in _frames(text, start, stop))
    return chain_of([thrown for thrown, _, _ in sections], frames)


def _frames(text: str, start: int, stop: int) -> Iterator[Frame]:
    for line in _FRAME.finditer(text, start, stop):
        if java := _JAVA.match(line[1]):
            # Logback names each frame's jar. Spring Boot nests the dependencies' jars in the application's.
            yield Frame(java[1], java[2], Owner.DEPENDENCY if ".jar!/" in java[3] else owner_of(java[1]))
        elif dotnet := _DOTNET.match(line[1]):
            yield Frame(dotnet[1], f"{dotnet[2]}:{dotnet[3]}" if dotnet[2] else "", owner_of(dotnet[1]))
        elif node := _NODE.match(line[1]):
            owner = Owner.DEPENDENCY if "node_modules" in node[2] else Owner.APPLICATION
            is_runtime = not node[3] or _NODE_RUNTIME.match(node[2])
            yield Frame(node[1] or "", node[2] + (node[3] or ""), Owner.RUNTIME if is_runtime else owner)


def owner_of(function: str) -> Owner:
    if _RUNTIME.match(function):
        return Owner.RUNTIME
    return Owner.DEPENDENCY if _LIBRARIES.match(function) else Owner.APPLICATION
