"""How common runtimes, servers and supervisors report a start, an exit or a failed call. Patterns read lower case."""

import re
from dataclasses import dataclass
from enum import Enum, IntFlag
from functools import lru_cache
from typing import NamedTuple

from logscope.analysis.diagnosis.names import bare_name
from logscope.analysis.ranking.changes import CHANGE_PATTERNS
from logscope.lazy_regex import lazy_regex


class Says(IntFlag):
    """What a template may say. Where that depends on a value, the record's own text decides."""

    START = 1
    READY = 2
    STOP = 4
    FATAL = 8
    EXIT = 16
    """A supervisor tells of another process."""
    FAILED_CALL = 32
    ADDRESS = 64
    SERVER = 128
    """It shows what kind of server wrote it."""
    COMPLAINT = 256
    """Its words tell of a failure, whatever its level."""
    CHANGE = 512
    """A deploy, a rollback or a reload."""
    LOST_MEMBER = 1024
    """A cluster has lost one of its machines."""
    DONE = 2048


class CallFailure(Enum):
    """Each value completes "calls to it ..."."""

    CREDENTIAL = "are not let in"
    UNKNOWN_HOST = "find no such host"
    UNREACHABLE = "cannot reach it"
    BAD_REPLY = "get errors from it"
    TIMEOUT = "time out"


_TELLING_REPLY = lazy_regex(
    r"certificate (?:has |is )?expired|certificate verify failed|cert_has_expired|\bx509:"
    r"|too many (?:connections|clients)|read-only (?:transaction|option|replica)|read only replica|\bmisconf\b"
    r"|when used memory|errors\.diskfull|not (?:the )?(?:primary|leader)|no leader"
)
_CALL_FAILURES = {
    CallFailure.CREDENTIAL: r"access denied for|authentication failed|auth failed|\bnoauth\b|\bwrongpass\b"
    r"|access.refused|login was refused|authorization violation|authentication error",
    CallFailure.UNKNOWN_HOST: r"no such host|\benotfound|eai_again|unknownhost|name or service not known"
    r"|name resolution"
    r"|could not (?:be )?resolve|could not translate host|host not found|failed to resolve",
    CallFailure.UNREACHABLE: r"connection refused|econnrefused|econnreset|unreachable|no route to host|\bis down\b"
    r"|no (?:\w+ )?(?:servers?|instances?|endpoints?|upstreams?|hosts?|nodes?) available|no (?:live|healthy) upstream"
    r"|(?:can ?not|can.?t|could ?n.t|n.t able to|not able to|unable to|failed to) (?:re)?(?:connect|reach|establish)"
    r"|connection (?:\w+ )?(?:reset|closed|lost|error|failure|failed|terminated)|closed (?:the )?connection"
    r"|link failure|gone away|lost connection|socket hang up|code = unavailable|connect(?:ion)?(?:error|exception)"
    r"|error connecting|not connected|failed to make (?:a )?connection|forcibly closed|retrying (?:to )?connect",
    CallFailure.BAD_REPLY: _TELLING_REPLY.pattern
    + r"|bad gateway|service unavailable|(?:5\d\d|<n>) (?:internal )?server error|server(?:error|exception)"
    r"|(?:returned|responded|answered|status code) (?:with )?(?:5\d\d|<n>)",
    CallFailure.TIMEOUT: r"timed out|\btime-?out(?:error|exception| exceeded| of | while|$)|i/o timeout|etimedout"
    r"|deadline ?exceeded|(?:read|connect|connection|request|gateway) ?time-?out(?:[^=:\w]|$)",
}
_PROGRAM = r"(?:server|service|daemon|application|app|system|process|worker|engine|proxy)"
_NOT_STARTED = r"cannot be started \("
_MEMBER = r"(?:node|executor|member|host)"
PATTERNS = {
    Says.START: rf"\b(?:re)?start(?:ing|ed)\b(?: [^b]|[^ ]| b[^y]).{{0,60}}\b(?:version|pid|v<n>|using java)\b"
    rf"|\b(?:re)?start(?:ing|ed) (?:version|pid|v<n>)|\b{_PROGRAM} (?:is )?starting"
    rf"|^\W*(?:starting|booting|launching) (?:up\b|\S+ ?(?:v?<n>|\W*$)|.{{0,30}}{_PROGRAM}\b)|\bis starting\b"
    r"|\bstarting\W*$",
    Says.READY: r"\blisten(?:ing|s)?:? (?:on|at)\b|\bready (?:to (?:accept|serve|handle)|for connections)|\bis ready\b"
    r"|\b(?:serving|running|started|server) (?:\w+ )?(?:on|at) (?:port|https?:|<url>|<ip>|:<n>|tcp)|\bready\W*$"
    rf"|\bstarted \S+ in <|\b{_PROGRAM} (?:has )?started\b|startup complete|waiting for connections"
    r"|start worker process|^started @<",
    Says.STOP: rf"shutting down|shut ?down complete|\b{_PROGRAM} (?:is |has )?(?:stopped|shut down)|\bbye bye\b"
    r"|(?:warm|graceful|fast|normal) shutdown|\b(?:received|caught|got|handling) (?:signal:? )?(?:sig)?term"
    r"|\bexiting\b|initiating shutdown|version \S+ terminating",
    Says.FATAL: r"fail(?:ed|ure) to (?:start|boot)\W*(?:$|[.:⇒]|app|server)|(?:run|start-?up|boot) failed"
    r"|(?:address|port \S+) (?:is |was )?already in use|eaddrinuse|^panic: |^fatal error: |exception in thread .main"
    r"|segmentation fault|core dumped|aborting\W*$|(?:can ?not|could not|unable to) start (?:the )?(?:app|server)",
    Says.EXIT: r"\bexited\b|oom.?kill|killed process|g(?:ave|iving) up: |back-off restarting|\bstopped: "
    rf"|^\S+ {_NOT_STARTED}",
    Says.FAILED_CALL: "|".join(_CALL_FAILURES.values()),
    Says.COMPLAINT: r"\b(?:fail(?:ed|ure)|denied|refused|cannot|can't|could ?n.?t|unable to|lost|killed|abort(?:ed|ing)"
    r"|crash|corrupt|still waiting|too many|no space|out of memory|no such file|exceeded|slow query|segfault|panic)",
    Says.CHANGE: "|".join(pattern for kind, pattern in CHANGE_PATTERNS.items() if kind != "start").lower(),
    Says.LOST_MEMBER: rf"\b(?:lost|unusable)\W{{1,2}}{_MEMBER}(?:[ .,]|$)|\bnode(?:notready|-left|down)\b"
    rf"|\b{_MEMBER} (?:\S+ )?(?:is |was |has been )?(?:now |marked as )?(?:lost|dead)\b",
    Says.DONE: r"\b(?:task|job|step|batch|shard)\b.* (?:done|finished|completed|succeeded)\W*$",
    Says.ADDRESS: r"\bport\b|addr|endpoint|upstream|connect(?:ing|ed) to",
}

_NAME = r"[a-z][\w.-]*"
_IP = r"\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f:]+\]"
_NO_HOST = r"(?:an?|the|for|of|to|is|failed|failure|error|address|host(?:name)?|name|server|service)(?:[ :,]|$)"
_FAILURE_PATTERNS = {failure: lazy_regex(pattern) for failure, pattern in _CALL_FAILURES.items()}
_ANY_FAILURE = lazy_regex(PATTERNS[Says.FAILED_CALL])
_ADDRESSES = [
    lazy_regex(pattern)
    for pattern in (
        rf"lookup (?P<host>{_NAME})(?P<port>)(?: on |:)",  # Go
        rf"(?:enotfound|eai_again|unknownhostexception:|resolve(?: host:?)?|host name|in upstream"
        rf"|available for(?: service:?)?) \W{{0,2}}(?!{_NO_HOST})(?P<host>{_NAME})(?P<port>)",
        rf"(?:host=|server at |server on |connect to )\W{{0,2}}(?P<host>{_IP}|{_NAME})\W*(?:\([^)]*\)\W*)?"
        r"port\W(?P<port>\d+)",
        rf"\b(?:server [\w.-]+/|backend \W?)(?P<host>{_NAME})(?P<port>)\W? (?:is down|has no server)",
        rf"://(?:[^/@\s]*@)?(?P<host>{_IP}|{_NAME})(?::(?P<port>\d+))?",
        rf"(?<![\w./@-])(?P<host>{_IP}|{_NAME})(?:/[\d.]*)?:(?P<port>\d{{2,5}})(?![\w-]|[.:]\d)",
        rf"\(\W(?P<host>{_IP}|{_NAME})\W, (?P<port>\d+)\)",
    )
]
# The caller's own end, the visitor, the name server, a page of advice, and a place in the source code.
_NOT_THE_CALLEE = lazy_regex(
    r"\b(?:client|remote\w*|peer|from|referr?er|host(?=: \"))\W{1,5}[\w.:/\[\]-]*[\d/][\w.:/\[\]-]*"
    r"|(?<![\d.:])[\d.:]+->|(?<![\d.])[\d.]+:53\b|\bhost: \"[^\"]*\""
    r"|\b(?:see|visit|refer to|information(?: at)?|(?:details|error) at):? (?:also )?https?://\S+"
    r"|(?<![\w/.-])[\w/.-]+\.(?:go|java|py|js|rb|rs|cc?|cpp|h|cs|php|ts|kt|scala|erl):\d+"
    r"|(?<![\w.])[\w.]+:[\w<>]+:\d+ - "
)
# The server comes after the status, the referrer and the user agent.
_PROXIED = lazy_regex(
    r'http/[\d.]+\\?" (?P<status>50[24]) \S+ (?:\\?"[^"]*" ){2}'
    rf".*?(?<![\w.-])(?P<host>{_IP}|{_NAME}):(?P<port>\d{{2,5}})\b"
)
_CLIENT_LEFT = lazy_regex(
    r"\bclient (?:\S+ )?(?:prematurely )?(?:closed|disconnected|aborted|timed out)"
    r"|\b(?:from|to) client\b.{0,120}(?:closed|reset by peer)"
)
_LISTENING = lazy_regex(
    rf"(?:(?P<host>{_IP})\W{{0,3}}(?:port )?|:|\bports?(?:\(s\))?\W{{1,3}}|\bon )(?P<port>\d{{2,5}})\b(?![.:]\d)"
)
_NAMED_ADDRESS = lazy_regex(r"(?<![\w.-])(?P<host>[a-z][a-z0-9-]{2,})(?:\.[a-z][\w.-]*)?:(?P<port>\d{2,5})(?![\w:.])")
_EXITS = [
    lazy_regex(pattern)
    for pattern in (
        rf"\b(?:exited|stopped|g(?:ave|iving) up): (?P<name>{_NAME})(?P<how>.*)",  # supervisord
        rf"(?P<name>{_NAME})(?:@\S*)?\.service: (?P<how>main process exited.*|.*oom.?kill.*)",  # systemd
        rf"(?P<how>killed) process \d+ \((?P<name>{_NAME})\)",  # Linux
        rf"\bapp \[(?P<name>{_NAME}):\d+\] (?P<how>exited.*)",  # PM2
        rf"^(?P<name>{_NAME}) (?P<how>exited with code.*)",  # Compose, foreman
        r"(?P<how>back-off) restarting failed container\W\S+ (?:in pod |pod=)(?P<name>[a-z][a-z0-9.-]*)",  # kubelet
        rf"(?P<how>back-off) restarting failed container\W(?P<name>{_NAME})",
        rf"^(?P<name>{_NAME}) (?P<how>{_NOT_STARTED})",  # a pod's state
    )
]
_CLEAN_EXIT = lazy_regex(
    r"(?:status|code)\W{1,2}(?:0|130|143)\b(?!.*sig(?:kill|segv|abrt))|\b(?:sig)?(?:term|int|quit)\b|; expected"
)
_KILLED = lazy_regex(r"kill|(?:status|code)\W{1,2}137\b")
_RESTARTS = lazy_regex(r" after (\d{1,9}) restarts?\b")

_OWN_POOL = lazy_regex(
    r"queuepool|connection ?pool(?!\()|from (?:the )?pool|pool.?timeout|not available, request timed"
)


class Server(NamedTuple):
    port: int
    named: str
    """How it is named in its clients' errors."""
    writes: str
    """What only its own log says."""


SERVERS = {
    "postgres": Server(
        5432,
        r"postgres|psycopg|\bpg(?:x|conn|::|-pool)|\bpq:|npgsql|asyncpg",
        r"^(?:checkpoint starting|database system )",
    ),
    "mysql": Server(3306, r"mysql|mariadb", r"\binnodb: |aborted connection \S+ to db"),
    "redis": Server(
        6379,
        r"redis|jedis|lettuce|valkey|when used memory|read only replica",
        r"\b(?:redis version|background saving|db saved on disk)",
    ),
    "mongo": Server(27017, r"mongo", r"wiredtiger"),
    "rabbitmq": Server(5672, r"rabbit|amqp|\bpika\b", r"(?:accepting|closing) amqp connection"),
    "kafka": Server(9092, r"kafka", r"\[(?:kafkaserver|groupcoordinator) "),
    "zookeeper": Server(2181, r"zookeeper|kazoo", r"^(?:expiring session|snapshotting)"),
    "etcd": Server(2379, r"etcd", r"^(?:raft\.node|starting etcd)"),
    "nats": Server(4222, r"\bnats\b", r"starting nats-server"),
    "cassandra": Server(9042, r"cassandra", r"starting listening for cql clients"),
    "clickhouse": Server(8123, r"clickhouse", r"starting clickhouse"),
    "mosquitto": Server(1883, r"mosquitto|mqtt|\bpaho\b", r"^mosquitto version"),
    "beanstalkd": Server(11300, r"beanstalk|greenstalk|pheanstalk", r"^beanstalkd: "),
    "memcached": Server(11211, r"memcache", r"^slab class"),
    "elasticsearch": Server(9200, r"elasticsearch|opensearch", r"^cluster health status changed"),
}
PATTERNS[Says.SERVER] = "|".join(server.writes for server in SERVERS.values())


@dataclass(frozen=True)
class Address:
    host: str
    """A bare name or an IP address. Empty if only the port is known."""
    port: int | None


@dataclass(frozen=True)
class FailedCall:
    failure: CallFailure
    addresses: tuple[Address, ...]
    server: str | None
    """The kind of server whose client library it mentions."""
    text: str

    @property
    def is_bare_status(self) -> bool:
        """The callee answered with an HTTP 5xx, which does not say why."""
        return self.failure is CallFailure.BAD_REPLY and not _TELLING_REPLY.search(self.text)


@dataclass(frozen=True)
class Exit:
    service: str
    is_clean: bool
    was_killed: bool = False
    """From outside, so that its last line need have nothing to do with it."""
    is_reminder: bool = False
    """It says only that a start is being put off, after deaths that may have been told already."""
    restarts: int = 0
    """Before this exit."""


def failed_call(text: str, trace: str = "") -> FailedCall | None:
    """`trace` is searched only for a client library."""
    failure = next((each for each, pattern in _FAILURE_PATTERNS.items() if pattern.search(text)), None)
    if failure is None or _CLIENT_LEFT.search(text) or (failure is CallFailure.TIMEOUT and _OWN_POOL.search(text)):
        return None
    text = _NOT_THE_CALLEE.sub(" ", text)
    matches = [match for pattern in _ADDRESSES for match in pattern.finditer(text)]
    # Beside a host and its port, a link without one leads to a library's advice.
    found = map(_address, sorted(matches, key=lambda match: match[0].startswith("://") and not match["port"]))
    return FailedCall(failure, tuple(dict.fromkeys(found)), server_kind(text) or server_kind(trace), text)


def failed_proxying(text: str) -> FailedCall | None:
    """A proxy's access line that names the server which it could not reach, or waited for in vain."""
    if not (match := _PROXIED.search(text)):
        return None
    return FailedCall(
        CallFailure.TIMEOUT if match["status"] == "504" else CallFailure.UNREACHABLE, (_address(match),), None, ""
    )


def operation(template: str) -> str:
    """What the caller was doing: the words before those of the failure."""
    return _ANY_FAILURE.split(template.lower(), maxsplit=1)[0]


@lru_cache(maxsize=256)  # the end of a trace repeats
def server_kind(text: str) -> str | None:
    return next((kind for kind, server in SERVERS.items() if re.search(server.named, text)), None)


def server_that_writes(template: str) -> str | None:
    return next((kind for kind, server in SERVERS.items() if re.search(server.writes, template.lower())), None)


def listening_addresses(message: str) -> list[Address]:
    return [_address(match) for match in _LISTENING.finditer(message)]


def named_addresses(message: str) -> list[Address]:
    """Each `name:port`, as a service lists them among its settings."""
    return [_address(match) for match in _NAMED_ADDRESS.finditer(_NOT_THE_CALLEE.sub(" ", message))]


def exit_of(text: str) -> Exit | None:
    match = next(filter(None, (pattern.search(text) for pattern in _EXITS)), None)
    if match is None:
        return None
    how, restarts = match["how"], _RESTARTS.search(text)
    return Exit(
        bare_name(match["name"]),
        is_clean=not restarts and (match[0].startswith("stopped") or bool(_CLEAN_EXIT.search(how))),
        was_killed=bool(_KILLED.search(how)),
        is_reminder=how.startswith(("back-off", "cannot")),
        restarts=int(restarts[1]) if restarts else 0,
    )


def _address(match: re.Match[str]) -> Address:
    return Address(bare_name(match["host"] or ""), int(match["port"]) if match["port"] else None)
