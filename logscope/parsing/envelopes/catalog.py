"""The envelopes, in the order that they are tried."""

from logscope.parsing.base.levels import LEVEL_WORDS
from logscope.parsing.base.regex import keep_groups
from logscope.parsing.envelopes import line_starts as starts
from logscope.parsing.envelopes.carriers import JsonCarrier, MessageField
from logscope.parsing.envelopes.envelope import Envelope
from logscope.parsing.envelopes.prefixes import Prefix

_END = "(?: |$)"
_RFC_3339 = r"\d+-\d+-\d+T[0-9:.]+(?:Z|[+-]\d+:\d+)"
_ISO = r"\d+-\d+-\d+T[0-9:.,]+(?:Z|[+-][0-9:]+)?"
_BSD = r"[A-Z][a-z][a-z] +\d+ (?:\d{4} )?\d+:\d+:[0-9.]+"
_PRIORITY = r"(?P<level><\d+>)"
_PID = r"\[(?P<pid>\d+)\]"
_DAEMONS = "kernel|systemd|sudo|su|sshd|rsyslogd|CRON|cron|dhclient|dockerd"
_SERVICE = r"[a-z][\w.-]*"
_DNS_NAME = "[a-z0-9][a-z0-9.-]*"
_HOST = r"[a-zA-Z0-9][\w.-]*[a-z0-9]"
_SURE_HOST = r"(?:localhost|[a-z]+[0-9.-][\w.-]*)"  # no word of a sentence
# Kubernetes ends a pod's name with a number, or with random letters among which there is no vowel.
_GENERATED = "[b-df-hj-np-tv-z0-9]"
_DEPLOYED_POD = rf"{_DNS_NAME}-(?:{_GENERATED}{{6,10}}|[0-9a-f]{{8,10}})-[a-z0-9]{{5}}"
_POD = rf"(?:{_DEPLOYED_POD}|{_DNS_NAME}-(?:\d+|{_GENERATED}{{5}}))"
_POD_AND_CONTAINER = (
    rf"(?P<origin>(?:(?P<namespace>{_DNS_NAME}) )??(?P<pod>{_POD}) (?P<container>[a-z][a-z0-9-]*)){_END}"
)
_LEVEL_KEYS = ("level", "severity", "log_level", "loglevel")
_LABEL = r'(?:(?:detected_)?level="(?P<level>\w+)"|\w+="(?:[^"\\]|\\.)*")'
_UPTIME = r"\[ *\d+\.\d+\]"
_SHORT_ISO = r"\d+-\d+-\d+T[0-9:.]+[+-][0-9:]+"
# journalctl's short-iso, short-full, short-monotonic and short-unix
_JOURNAL_TIME = (
    rf"(?:[A-Z][a-z][a-z] )?(?P<time>{_SHORT_ISO}|\d+-\d+-\d+ \d+:\d+:\d+ (?:[A-Z]{{3,5}}|[+-]\d+)|{_UPTIME}|\d+\.\d+)"
)
_JOURNAL_START = rf"{keep_groups(_JOURNAL_TIME)} "
_LEVEL = "(?:info|warn|warning|error|debug|trace)"
_STREAM_KEY = '"(?:stream|source)": ?"std(?:out|err)"'
_LINE = f"(?:{starts.STAMPED}|{starts.OBJECT}|{starts.LOGFMT})"


def _syslog(regex: str, unless: str = "") -> Prefix:
    return Prefix(regex, unless=unless, spills=True, octal_escapes=True)


RUNTIME_STAMP = Prefix(
    rf"(?P<time>{_RFC_3339}){_END}",
    certain=rf"{_RFC_3339} (?:{starts.STAMPED})",
    likely=rf"{_RFC_3339} (?:$|{_LINE}|{starts.LOGGER}|{starts.FRAME}|\{{$)",
    spills=True,
    repeats_in_long_lines=True,
)
"""`kubectl logs --timestamps` and `docker logs --timestamps`."""

# `name | ` may be a table's first cell, unless the name has a replica's number.
_COMPOSE = Prefix(
    rf"(?P<origin>(?P<container>{_SERVICE})) +\|{_END}",
    certain=rf"{_SERVICE}[_-]\d+ +\|",
    likely=rf"{_SERVICE} +\|",
    unless=rf"{_LEVEL} +\|",
    yields_to_formats=False,
)
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?"
# foreman, honcho and goreman
_PROCFILE = Prefix(
    rf"(?P<time>{_CLOCK}) +(?P<origin>(?P<program>{_SERVICE})) +\|{_END}",
    certain=rf"{_CLOCK} +(?:[a-z][\w-]*\.\d+|system) +\|",
    likely=rf"{_CLOCK} +{_SERVICE} +\|",
    unless=rf"{_CLOCK} +{_LEVEL} +\|",
    yields_to_formats=False,
)
# Jenkins' timestamper stamps every line, in forms that programs use too. A pipeline's has the date.
_JENKINS_START = r"(?:\S+ +)?(?:Started by |Running as |Branch (?:indexing|event)|Push event to |\[Pipeline\] )"
_JENKINS_PIPELINE = Prefix(
    rf"\[(?P<time>{_RFC_3339})\]{_END}",
    certain=rf"\S+ (?:{starts.FRAME}|\t| {{4}}|\[Pipeline\] |[\w.$]+(?:Error|Exception)(?:: |$))",
    spills=True,
)
_JENKINS_CLOCK = Prefix(rf"\[?(?P<time>{_CLOCK})\]?(?:  | |$)", certain=r"\S+ +\[Pipeline\] ", spills=True)
_STERN = Prefix(
    _POD_AND_CONTAINER,
    certain=rf"{keep_groups(_POD_AND_CONTAINER)}(?:{starts.OBJECT})|(?:\S+ )?{_DEPLOYED_POD} \S+ {_LINE}",
    likely=rf"{keep_groups(_POD_AND_CONTAINER)}{_LINE}|(?:\S+ )?{_DEPLOYED_POD} ",
)
# Without a pid, `connection failed: ...` and dmesg's `e1000 eth0: ...` look like a host and a program.
_JOURNAL_WITHOUT_PID = Prefix(
    rf"{_JOURNAL_TIME} (?P<writer>(?P<host>{_HOST}) (?P<program>[\w(][^ \[:]*)):{_END}",
    certain=rf"{_JOURNAL_START}\S+ (?:(?:{_DAEMONS}):|\S+ (?:{starts.FRAME}))",
    likely=rf"{_JOURNAL_START}\S+ \S+ (?:{_LINE}|{starts.LOGGER})|(?:{_SHORT_ISO}|\w+ \S+ \S+ \S+) {_SURE_HOST} \S+:",
    unless=rf"\S+\.\d{{9}}|[0-9-]+ |{_JOURNAL_START}(?:\S+ )?(?i:{'|'.join(LEVEL_WORDS)}|fail\w*|exception|panic)[ :]",
    spills=True,
    octal_escapes=True,
)
MESSAGE_FIELD = MessageField()

ENVELOPES: tuple[Envelope, ...] = (
    # kubectl logs --prefix
    Prefix(rf"\[(?P<origin>pod/(?P<pod>[^\]/ ]+)(?:/(?P<container>[^\] ]+))?)\]{_END}", yields_to_formats=False),
    # CRI, as containerd and CRI-O write it
    Prefix(
        rf"(?P<time>{_RFC_3339}) (?P<stream>stdout|stderr) (?P<part>[FP]){_END}",
        yields_to_formats=False,
        part_marks={"partial": "P"},
    ),
    # GitLab Runner. A section's marker is followed by its title, in a line that is appended to it.
    Prefix(
        rf"(?P<time>{_RFC_3339}) (?P<stream>[0-9a-f][0-9a-f][OE])(?P<part>[ +]|$)(?:section_(?:start|end):\d+:\S*$)?",
        part_marks={"appended": "+"},
    ),
    # heroku logs
    Prefix(rf"(?P<time>{_RFC_3339}) (?P<writer>(?P<program>app|heroku)\[(?P<dyno>[a-z][^\] ]*)\]):{_END}", spills=True),
    # cf logs
    Prefix(rf" *(?P<time>{_ISO}) \[(?P<writer>(?P<program>[A-Z]{{3,}}(?:/[\w.-]+)+))\] (?P<stream>OUT|ERR){_END}"),
    # aws logs tail, for the streams of Lambda and ECS, whose names end in an id
    Prefix(rf"(?P<time>{_RFC_3339}) (?P<writer>(?P<log_stream>\S+/\S*[/\]][0-9a-f]{{32}})){_END}", spills=True),
    # docker service logs
    Prefix(
        rf"(?:(?P<time>{_RFC_3339}) )?(?P<origin>(?P<container>[\w-]+\.[a-z0-9]+))\.[a-z0-9]+@(?P<host>\S+) +\|{_END}",
        yields_to_formats=False,
    ),
    # pm2 logs
    Prefix(rf"(?P<origin>\d+\|(?P<program>{_SERVICE})) +\|{_END}", unless=rf"\d+\|{_LEVEL} ", yields_to_formats=False),
    # Fluentd's file output
    Prefix(rf"(?P<time>{_RFC_3339})\t(?P<writer>(?P<tag>[a-z]\w*\.[\w.-]+))\t", certain=r'\S+\t\S+\t\{"'),
    # Loki's logcli, which pads the labels with spaces
    Prefix(
        rf"(?P<time>{_RFC_3339}) (?P<writer>\{{(?P<pairs>(?:{_LABEL}(?:, )?)*)\}})(?: +|$)",
        spills=True,
    ),
    # RFC 5424, which over TCP comes after its length
    _syslog(
        rf"(?:\d+ )?{_PRIORITY}\d+ (?:(?P<time>{_ISO})|-) (?P<writer>(?P<host>\S+) (?P<program>\S+) (?P<pid>\S+)) "
        r'(?P<message_id>\S+) (?:-|(?P<pairs>(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+)) ?'
    ),
    # RFC 3164, and journalctl's default
    _syslog(
        rf"{_PRIORITY}?(?P<time>{_BSD}) (?P<writer>(?P<host>[A-Z]*[^ :\[A-Z][^ :\[]*) +"
        rf"(?P<program>[^ \[:]+(?: [A-Z][A-Za-z]*)*)(?:{_PID})?)(?: \([^)]*\))?: ?"
    ),
    # After an ISO stamp, `connection failed: ...` looks the same, so there must be a pid, a known daemon or a priority.
    *(
        _syslog(rf"{priority}(?P<time>{_ISO}) (?P<writer>(?P<host>{_HOST}) {program}): ?")
        for priority, program in (
            (f"{_PRIORITY}?", rf"(?P<program>[^ \[:]+){_PID}"),
            ("", f"(?P<program>{_DAEMONS})"),
            (_PRIORITY, r"(?P<program>[^ \[:]+)"),
        )
    ),
    # journalctl's short-full, short-monotonic and short-unix. Without a weekday, the zone is likelier to be a level.
    _syslog(
        rf"{_JOURNAL_TIME} (?P<writer>(?P<host>{_DNS_NAME}) (?P<program>[^ \[:]+){_PID}): ?",
        unless=rf"\d+-|[\[\]0-9. ]+{_LEVEL} ",
    ),
    _JOURNAL_WITHOUT_PID,
    # Docker's json-file driver
    JsonCarrier(
        r'^\{"log": ?".*"stream": ?"std(?:out|err)"(?:, ?"attrs": ?\{[^{}]*\})?, ?"time": ?"[^"]*"\}$',
        text=("log",),
        time=("time",),
        writer=("attrs",),  # the container's labels
        stream="stream",
        ends_lines=True,
        hidden=("log", "time"),
    ),
    # journalctl -o json. Its export and verbose forms are turned into this.
    JsonCarrier(
        r'^\{.*"__REALTIME_TIMESTAMP" ?:',
        text=("MESSAGE",),
        time=("__REALTIME_TIMESTAMP",),
        level=("PRIORITY",),
        writer=("_HOSTNAME", "_SYSTEMD_UNIT", "SYSLOG_IDENTIFIER", "_PID", "CONTAINER_NAME"),
        stream="PRIORITY",
        stated_if=r'"_TRANSPORT" ?: ?"kernel"|"CODE_FILE" ?:',
        partial_key="CONTAINER_PARTIAL_MESSAGE",
        lists_bytes=True,
        aliases={
            "host": ("_HOSTNAME",),
            "unit": ("_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT"),
            "program": ("SYSLOG_IDENTIFIER", "_COMM"),
            "pid": ("_PID", "SYSLOG_PID"),
            "container": ("CONTAINER_NAME",),
        },
    ),
    # stern -o json
    JsonCarrier(
        r'^\{"message": ?".*"podName": ?"[^"]*", ?"containerName"',
        text=("message",),
        time=(),
        origin=("podName", "containerName"),
        aliases={"pod": ("podName",), "container": ("containerName",)},
    ),
    # Fluentd and Fluent Bit
    JsonCarrier(
        rf'^\{{.*(?:"log": ?".*{_STREAM_KEY}|{_STREAM_KEY}.*"log": ?")',
        text=("log",),
        time=("time", "@timestamp", "timestamp", "date"),
        level=_LEVEL_KEYS,
        writer=("container_name", "kubernetes.pod_name", "kubernetes.container_name"),
        stream="stream",
        aliases={"pod": ("kubernetes.pod_name",), "container": ("kubernetes.container_name", "container_name")},
    ),
    # Google Cloud Logging, which takes a structured entry's severity from the program
    JsonCarrier(
        r'^\{.*"(?:textPayload|jsonPayload)" ?:',
        text=("textPayload", "jsonPayload"),
        time=("timestamp", "receiveTimestamp"),
        level=("severity",),
        writer=("resource.labels.pod_name", "resource.labels.container_name", "resource.labels.revision_name"),
        stream="logName",
        stated_if='"jsonPayload" ?:',
        unless='"httpRequest" ?:',
        aliases={"pod": ("resource.labels.pod_name",), "container": ("resource.labels.container_name",)},
    ),
    # CloudWatch Logs
    JsonCarrier(
        r'^\{.*"(?:logStreamName|ingestionTime|@logStream|@ptr)" ?:',
        text=("message", "@message"),
        time=("timestamp", "@timestamp"),
        level=_LEVEL_KEYS,
        writer=("logStreamName", "@logStream"),
    ),
    # Splunk
    JsonCarrier(r'^\{.*"_raw" ?:', text=("_raw",), time=("_time",), level=_LEVEL_KEYS, writer=("host", "source")),
    MESSAGE_FIELD,
    _COMPOSE,
    _PROCFILE,
    _JENKINS_PIPELINE,
    _JENKINS_CLOCK,
    RUNTIME_STAMP,
    _STERN,
)

SHOWN_BY_FIRST_LINE: dict[Envelope, str] = {
    MESSAGE_FIELD: "(?!)",  # no line announces it
    _COMPOSE: "Attaching to ",
    _PROCFILE: "(?!)",
    _JENKINS_PIPELINE: _JENKINS_START,
    _JENKINS_CLOCK: _JENKINS_START,
    _JOURNAL_WITHOUT_PID: rf"-- (?:Logs|Journal|Boot) |{_JOURNAL_START}{_HOST} (?:kernel|[^ \[:]+\[\d+\]):",
    _STERN: r"\+ (?:\S+ )?\S+ \u203a ",
}
"""Envelopes that count throughout a source only if its first line is in one, or begins like this."""
