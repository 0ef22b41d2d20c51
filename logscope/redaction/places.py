"""Finds secrets by their fixed place in a call, a protocol's command or a cloud service's answer."""

from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.values import QUOTE, Span, is_placeholder, looks_generated, read_value

HINT = (
    r"pdo|mysql|getconnection|credential|auth|login|_bind|password|secret|token|securestring|keyname|arykey"
    r"|setuser|:5432:|chpasswd"
)

_ARGUMENT = rf"{QUOTE}[^\"'\n]{{0,200}}?{QUOTE}, ?"
_PAIR = rf"{QUOTE}\w{{1,20}}{QUOTE}: ?{_ARGUMENT}"
# Each ends where the secret begins.
_LEADS = (
    # Calls that take a password by position, as a trace prints them.
    r"(?:PDO(?:->|::)__construct|new PDO|mysqli?_connect|mysqli->__construct|getConnection)"
    rf"\({_ARGUMENT * 2}(?={QUOTE})",
    r"(?:NetworkCredential|(?:Password|AWS)Credentials|Credentials\.(?:basic|create)|PasswordAuthentication|DigestAuth"
    rf"|\.login|simple_bind(?:_s)?|ldap_bind)\((?:(?:Object\(|Resource )[^,]{{1,40}}, )?{_ARGUMENT}(?={QUOTE})",
    rf"(?:Redis->auth|password_(?:verify|hash))\((?={QUOTE})",
    # AWS's parameter store, and Azure's lists of keys.
    rf"SecureString{QUOTE},\s{{0,40}}{QUOTE}Value{QUOTE}: ?",
    rf"keyName{QUOTE}: ?{_ARGUMENT}(?:{_PAIR}){{0,2}}{QUOTE}value{QUOTE}: ?",
    rf"(?:[Pp]rimary|[Ss]econdary)Key{QUOTE}?: ?(?={QUOTE}?[\w+/-]{{40}})",
    rf"\"AUTH\\*\" {QUOTE}[\w-]{{1,64}}{QUOTE} (?={QUOTE})|\bACL SETUSER(?: [^\s>]{{1,80}}){{1,8}} >",  # Redis
    r"\*2\r?\n\$4\r?\nAUTH\r?\n\$\d{1,4}\r?\n",
    r"(?i:password|secret|token)\.{4,80}+",  # a table of settings with dot leaders
    r"::set-output name=[\w-]{0,40}(?i:password|secret|token)::",
    r":5432:[\w*-]{1,64}:[\w*-]{1,64}:",  # .pgpass
    r"login attempt \[[^\s/]{1,64}/",
    r"(?:--password-stdin|chpasswd)[^\n<|]{0,200}<<< ?",
)
_LEAD = lazy_regex("|".join(_LEADS))
_AUTH_COMMAND = lazy_regex(r"\b(?:AUTH|[Aa]\d{1,6} LOGIN) [\w@.-]{1,64}+ (\S{8,}+)")  # Redis, SMTP and IMAP
_LONGEST = 4000


def find(text: str) -> Iterator[Span]:
    place = 0
    while lead := _LEAD.search(text, place):
        value = read_value(text, lead.end(), lead.end() + _LONGEST)
        place = value.end
        if not is_placeholder(text[value.start : value.stop]):
            yield value.span
    yield from (found.span(1) for found in _AUTH_COMMAND.finditer(text) if looks_generated(found[1]))
