"""Finds credentials within URLs and connection strings."""

from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.values import Span, is_placeholder, looks_generated

HINT = (
    r"@|%40|hook|/bot[0-9]|infura|alchemy|hc-ping|[?&;](?:key|code|ticket|session|sid|appid)="
    r"|reset|tokens?/|keys?/|/magic|/(?:verify|confirm)[-_]?email"
)

# People do not escape passwords, so one may hold `/`, `#`, a quotation mark or `@` itself. The last `@` ends it.
_PASSWORD = r"""(?:(?!://|["'],)\S){1,256}"""
_URL = lazy_regex(rf"""://(?P<user>[^\s/:"'\[]{{0,256}}+):(?P<password>{_PASSWORD})@(?=[\w\[/%<$])""")
_PORT_AND_PATH = lazy_regex(r"""\d{1,5}(?:[/?#"',;)]|$)""")
_USER_ONLY = lazy_regex(r"://([\w.~%+=-]{16,256}+)(?::|:x-oauth-basic)?@")
_WITHOUT_SCHEME = lazy_regex(r"""(?<![^\s"'=(\[,])[\w.-]{1,64}+:(?![/\\]|oracle:)(?=\S{1,256}?@)""")
_GO_DSN = lazy_regex(rf"({_PASSWORD})@(?:(?:tcp[46]?|unix|cloudsql)?\(|/\w)")
_AT_HOST = lazy_regex(rf"({_PASSWORD})@(?!sha\d)[A-Za-z\d][\w.-]{{0,200}}+(?::\d|/\w|(?<=[a-z]{{2}})(?![\w:]))")
_ORACLE = lazy_regex(rf"jdbc:oracle:\w{{1,8}}:\w{{1,64}}/({_PASSWORD})@")
_WEBHOOK = lazy_regex(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/(?:v\d{1,2}/)?webhooks/"
    r"|\.office(?:365)?\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/catch/|api\.telegram\.org/(?:file/)?bot"
    r"|\.infura\.io/v3/|\.alchemy\.com/v2/|hc-ping\.com/|/hooks/(?=[a-z0-9]{26}\b))([\w/@:-]++)"
)
# Outside a URL, these names are too common to indicate a secret.
_QUERY = lazy_regex(r"[?&;](?:key|code|ticket|session|sid|appid)=([\w.~%+/=-]{12,}+)")
_NAMED_SEGMENT = lazy_regex(
    r"(?i)/(?:reset[-_]?password|password[-_/]?resets?|reset/[\w-]{2,48}+(?=/[a-z0-9]{1,13}-)"  # the last is Django's
    r"|magic[-_]?link|(?:verify|confirm)[-_]?email|(?:(?:access|api|auth|refresh|reset)[-_]?)?tokens?"
    r"|(?:access|api)[-_]?keys?)/([\w.~-]{12,}+)"
)
_EASY_CONNECT = lazy_regex(r"""(?<![^\s"'=])\w{1,64}+/([^\s/]{1,256}?)@//\w""")  # Oracle's user/password@//host


def find(text: str) -> Iterator[Span]:
    if "@" in text:
        yield from _before_hosts(text)
    yield from (found.span(1) for found in _WEBHOOK.finditer(text))
    for pattern in (_QUERY, _NAMED_SEGMENT):
        yield from (found.span(1) for found in pattern.finditer(text) if looks_generated(found[1]))


def _before_hosts(text: str) -> Iterator[Span]:
    for url in _URL.finditer(text):
        is_web = text.endswith(("http", "https", "ws", "wss"), 0, url.start())
        has_port = _PORT_AND_PATH.match(url["password"]) and not url["password"].isdigit()
        if not is_placeholder(url["password"]) and not (has_port and (is_web or "." in url["user"])):
            yield url.span("password")
    yield from (url.span(1) for url in _USER_ONLY.finditer(text) if looks_generated(url[1]))
    yield from (found.span(1) for pattern in (_ORACLE, _EASY_CONNECT) for found in pattern.finditer(text))
    for user in _WITHOUT_SCHEME.finditer(text):
        if dsn := _GO_DSN.match(text, user.end()):
            yield dsn.span(1)
            continue
        found = _AT_HOST.match(text, user.end())
        if found and looks_generated(found[1]) and "," not in found[1] and user[0] != "mailto:":
            yield found.span(1)
