"""Each format as a regex, the most particular first. Classes are spelled in ASCII, which compiles far faster."""

_WORD = "[^ ]+"
_NUMBER = "[0-9]+"
_QUOTED = r'(?:[^"\\]|\\.)*'
_ISO = "[0-9]+-[0-9]+-[0-9]+T[0-9:.,]+(?:Z|[+-][0-9:]+)?"
_BSD = "[A-Z][a-z][a-z] +[0-9]+ (?:[0-9]{4} )?[0-9]+:[0-9]+:[0-9.]+"
_MESSAGE = "(?P<message>.*)"
_SYSLOG_HEAD = rf"(?:<{_NUMBER}>)?(?:{_BSD}|{_ISO}) {_WORD} [^ ]+\[{_NUMBER}\]: "
_HAPROXY = (
    rf"(?P<client>{_WORD}):(?P<port>{_NUMBER}) \[(?P<time>[0-9]+/[A-Za-z]+/[^\]]+)\] "
    rf"(?P<message>(?P<frontend>{_WORD}) (?P<backend>[^ /]+)/(?P<server>{_WORD}) (?:-?{_NUMBER}/)+"
    rf"\+?(?P<response_time_ms>{_NUMBER}) (?:(?P<status>-?{_NUMBER}) )?\+?(?P<bytes>{_NUMBER}) "
    rf"(?:{_WORD} {_WORD} )?"
    rf'(?P<termination>[A-Za-z-]{{2,4}})) [0-9/+]+ [0-9/]+(?:[^"]*"(?P<method>[A-Z]+) (?P<path>[^ "]+))?'
)
_SLOW_QUERY = (
    r"# User@Host: (?P<user>[^ \[]*)[^#]*#.*? Query_time: (?P<query_time>[0-9.]+) +Lock_time: (?P<lock_time>[0-9.]+)"
    rf" +Rows_sent: (?P<rows_sent>{_NUMBER}) +Rows_examined: (?P<rows_examined>{_NUMBER}).*? SET [^ ]*timestamp="
)
POSTGRESQL_TIME = "(?P<time>[0-9]+-[0-9]+-[0-9]+ [0-9:.]+ (?:[A-Z]+|[+-][0-9]+))"
_POSTGRESQL_LEVEL = (
    "(?P<level>LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG[0-9]?|DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION)"
)
_RAILS_TAGS = r"(?:\[[^\]]*\] )*"

PATTERNS = {
    "access": (
        rf'^(?:(?P<vhost>[^ ]+:{_NUMBER}) )?(?P<client>[^ \["]+(?:, [^ \["]+)*) {_WORD} (?P<user>[^\["]+) '
        rf'\[(?P<time>[0-9]+/[A-Za-z]+/[^\]]+)\] (?P<message>"(?:(?P<method>[A-Z]+) (?P<path>[^"]+?)'
        rf'(?: +(?P<protocol>HTTP/[0-9.]+))?|{_QUOTED})" (?P<status>{_NUMBER})) (?P<bytes>{_NUMBER}|-)'
    ),
    "haproxy": f"^{_HAPROXY}",
    "haproxy-syslog": f"^{_SYSLOG_HEAD}{_HAPROXY}",  # read whole, since HAProxy's stamp says more than syslog's
    "nginx-error": (
        rf"^(?P<time>[0-9]+/[0-9]+/[0-9]+ [0-9:]+) \[(?P<level>[a-z]+)\] (?P<pid>{_NUMBER})#{_NUMBER}: "
        rf"(?:\*(?P<connection>{_NUMBER}) )?(?P<message>.*?)(?:, client: (?P<client>[^,]*), server: (?P<server>[^,]*)"
        r'(?:, request: "(?P<request>[^"]*)")?(?:, upstream: "(?P<upstream>[^"]*)")?.*)?$'
    ),
    "apache-error": (
        r"^\[(?P<time>[A-Z][a-z][a-z] [A-Z][a-z][a-z] [^\]]+)\] "
        r"\[(?:(?P<module>[a-z_0-9]*):)?(?P<level>[a-z]+[0-9]?)\] "
        rf"(?:\[pid (?P<pid>{_NUMBER})[^\]]*\] )?(?:\[client (?P<client>[^\]]+)\] )?{_MESSAGE}"
    ),
    "postgresql": (
        rf"^(?:< ?)?{POSTGRESQL_TIME}"
        rf"(?:[^\[]*\[(?P<pid>{_NUMBER})(?:-{_NUMBER})?\]:? ?)? ?(?:(?P<user>[^ @]*)@(?P<database>{_WORD}) |.*? )??"
        rf">?{_POSTGRESQL_LEVEL}:  {_MESSAGE}"
    ),
    "mysql-slow": rf"^# Time: (?P<time>{_ISO}) {_SLOW_QUERY}[0-9.]+; {_MESSAGE}",
    "mariadb-slow": rf"^(?:# Time: [^#]*)?{_SLOW_QUERY}(?P<time>[0-9.]+); {_MESSAGE}",
    "mysql-general": (
        rf"^(?:(?P<time>{_ISO}|{_NUMBER} +[0-9:]+)|\t)\t *(?P<thread>{_NUMBER}) "
        r"(?P<message>(?P<command>[A-Z][a-z]+(?: [A-Za-z]+)?)(?:\t.*|$))"
    ),
    "auditd": (
        rf"^(?:node=(?P<host>{_WORD}) )?type=(?P<type>{_WORD}) "
        rf"msg=audit\((?P<time>[^)]+):(?P<serial>{_NUMBER})\) ?: ?{_MESSAGE}"
    ),
    "hana": (
        rf"^\[(?P<thread>{_NUMBER})\]\{{(?P<connection>[0-9-]+)\}}\[[^\]]*\] (?P<time>[0-9-]+ [0-9:.]+) "
        rf"(?P<level>[diwef]) (?P<component>{_WORD}) +(?P<caller>{_WORD}) +: ?{_MESSAGE}"
    ),
    "dotnet": (
        r"^(?:\[?(?P<time>[0-9][0-9TZ:./ +-]*)\]? )?(?P<level>trce|dbug|info|warn|fail|crit): "
        rf"(?P<logger>[^ \[]+)\[(?P<event_id>{_NUMBER})\] +{_MESSAGE}"
    ),
    "redis": (
        rf"^(?:(?P<pid>{_NUMBER}):(?P<role>[MSCX]) |\[{_NUMBER}\] )?"
        rf"(?P<time>[0-9]+ [A-Z][a-z]+ (?:[0-9]{{4}} )?[0-9:.]+) (?P<level>[.*#-]) {_MESSAGE}"
    ),
    "vmware": (
        rf"^(?P<time>{_ISO}) (?P<level>Tr|Db|In|No|Wa|Er|Cr|Al|Em)\({_NUMBER}\)\+? "
        rf"(?P<program>{_WORD}?):? (?:- )?{_MESSAGE}"
    ),
    # A is for audit, and O and R for a program's own output: none of them is a level.
    "websphere": (
        rf"^\[(?P<time>[0-9][0-9/.-]+,? [0-9:]+ [A-Z]+)\] (?P<thread>[0-9a-f]{{8}}) (?P<component>{_WORD}) +"
        rf"(?:(?P<level>[FEWID])|[ACORZ0-9<>]) +{_MESSAGE}"
    ),
    # Rails in development stamps only a request's first line. The others would hide in it if they were not declared.
    "rails-request": (
        rf'^{_RAILS_TAGS}(?P<message>Started (?P<method>[A-Z]+) "(?P<path>[^"]*)"(?: [^ ]+)*? for (?P<client>{_WORD}))'
        " at (?P<time>[0-9]+-[0-9]+-[0-9]+ [0-9:]+ [^ ]+)$"
    ),
    "rails-response": (
        rf"^{_RAILS_TAGS}(?P<message>Completed (?P<status>{_NUMBER}) [A-Za-z' -]*in (?P<duration>[0-9.]+ms).*)"
    ),
    "rails-exception": r"^(?P<message>Acti(?:on|ve)[A-Za-z]+::[A-Za-z:]+?(?P<level>Error)? \(.*\):)$",
    "glog": (
        rf"^(?P<level>[IWEF])(?P<time>[0-9]+ [0-9]+:[0-9:.]+) +(?P<thread>{_NUMBER}) (?P<caller>[^ \]]+)\] ?{_MESSAGE}"
    ),
}
MARKERS = {
    "access": '] "',
    "nginx-error": "#",
    "apache-error": "] [",
    "postgresql": ":  ",
    "mysql-slow": "# User@Host: ",
    "mariadb-slow": "# User@Host: ",
    "mysql-general": "\t",
    "auditd": "msg=audit(",
    "hana": "}[",
    "vmware": ")",
    "websphere": "] ",
    "rails-exception": "):",
    "rails-request": "Started ",
    "rails-response": "Completed ",
}
TAILS = {
    "access": (
        rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})")?(?: "[^"]*")*'
        rf'(?:(?: {_NUMBER} (?:"[^"]*"|-) (?:"[^"]*"|-))?'  # Traefik's count of requests, its router and its server
        r" (?:rt=|request_time=)?(?P<response_time>[0-9]+(?:\.[0-9]+)?(?:ms|us|s)?)(?: |$))?"
    ),
}
