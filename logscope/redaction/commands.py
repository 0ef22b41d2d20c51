"""Finds secrets on command lines and in argument lists, where a short option's meaning depends on the program."""

import re
from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.values import QUOTE, Span, is_placeholder, read_value

_BETWEEN = rf"(?:{QUOTE}, ?[bu]?(?={QUOTE})|{QUOTE} (?={QUOTE})|, |[ \t]{{1,20}}+)"
"""What separates two arguments in a shell, or in a list as Python, JSON, Go or Java prints it."""
_STARTS = r"""(?<![^\s"'\[])"""


def _option(names: str, *, apart: bool = True) -> str:
    """Matches up to the option's value, which may be attached to it."""
    return (
        rf"{_STARTS}(?:{names})(?:{_BETWEEN}(?!-)|=|(?![\s\"',]))"
        if apart
        else rf"{_STARTS}(?:{names})(?!\s|{QUOTE}[,\]])"
    )


# The programs, what comes before the secret, and the character that ends a user's name within it, if there is one.
_PROGRAMS = (
    ("mysql[a-z]{0,8}|mariadb(?:-[a-z]{1,8})?|7z[ar]?|unrar", _option("-p", apart=False), ""),
    ("curl", _option("-[sSkLfvi]{0,5}[uU]|--(?:proxy-)?user(?![a-z-])"), ":"),
    ("curl", rf"{_STARTS}(?:-u|--user){_BETWEEN}(?={QUOTE}?[\w-]{{16,200}}+:(?![^\s\"'\\]))", ""),  # a key as the user
    ("curl", _option("-E|--cert(?![a-z-])"), ":"),
    ("etcdctl", _option("--user(?![a-z-])"), ":"),
    (r"jenkins-cli\.jar", _option("-auth"), ":"),
    ("curl", _option("-b|--cookie(?![a-z-])"), "="),
    ("https?(?= -)|xh", _option("-a|--auth(?![a-z-])"), ":"),
    ("sshpass", rf"\G{_BETWEEN}(?:-v )?-p{_BETWEEN}?", ""),
    ("redis-cli|redis-benchmark|valkey-cli|keydb-cli", _option("-a"), ""),
    (
        "login|mongo(?:sh|dump|restore|export|import|stat)?|cqlsh|rabbitmqadmin|security|beeline|twine"
        "|cypher-shell|couchbase-cli|psexec|useradd|usermod",
        _option("-p(?!ass)"),
        "",
    ),
    ("sqlcmd|bcp|[oi]sql|ipmitool|mosquitto_[ps]ub|zip|unzip|security import", _option("-P"), ""),
    ("ldap(?:search|add|modify|delete|whoami|passwd)", _option("-w"), ""),
    ("smbclient|rpcclient", _option("-U|--user(?![a-z-])"), "%"),
    ("lftp", _option("-u"), ","),
    ("openssl", _option("-k(?![a-z])|-K"), ""),
    ("openssl", rf"{_STARTS}pass(?=:)", ":"),
    ("ssh-keygen", _option("-[NP]"), ""),
    ("snmp(?:walk|get|bulkwalk|set)", _option("-[cAX]"), ""),
    ("codecov", _option("-t"), ""),
    ("xfreerdp", r" /p:", ""),
    ("cargo login|snyk auth", r"\G (?!-)", ""),
    ("poetry config", r"\G (?:pypi-token\.\S{1,80}|http-basic\.\S{1,80} \S{1,200}) ", ""),
    ("composer config", r" (?:github-oauth|gitlab-token|bearer)\.\S{1,80} ", ""),
    ("bundle config", r" \w[\w-]{0,60}\.\S{1,80} (?=[\w.-]{1,80}:[^/])", ":"),
    ("vault kv put|vault kv patch", rf"{_STARTS}(?=\w{{1,64}}=)", "="),
    ("(?i:net user)", r"\G [^\s/]{1,200} (?=[^\s/]{1,200} (?i:/add))", ""),
    ("gem push|gem yank", _option("-k|--key(?![a-z-])"), ""),
    ("nuget", _option("-k"), ""),
    ("sqlplus|expdp|impdp|rman", rf"{_STARTS}(?=\w{{1,64}}/)", "/"),
    (
        "htpasswd",
        r"\G -[A-Za-z]{0,4}(?:nb|bn)[A-Za-z]{0,4} \S{1,200} |\G -[A-Za-z]{0,4}b[A-Za-z]{0,4}(?: \S{1,200}){2} ",
        "",
    ),
    ("rabbitmqctl", r"(?:add_user|change_password) \S{1,200} ", ""),
    ("mysqladmin", r" password ", ""),
    ("vault", r"\G (?:login|operator unseal) (?!-)", ""),
    ("secret set|put-parameter", _option("(?:--value|--body|-b)(?![a-z-])"), ""),  # Azure, GitHub and AWS
    ("mc alias set", r"\G(?: [^\s-]\S{0,200}){3} ", ""),
    ("(?i:convertto-securestring)", r"\G(?i: -asplaintext| -force| -string){0,3} (?!-)", ""),
    ("(?i:signtool)", r" /p ", ""),
    ("(?i:net use)", r"(?i: /u(?:ser)?:)\S{1,200} (?!/)", ""),
)


def _program(names: str) -> re.Pattern[str]:
    return lazy_regex(rf"(?<![\w.-])(?:{names})(?:\.exe)?(?=[\s\"'\\,])")


_ANY_NAME = "|".join(dict.fromkeys(programs for programs, _, _ in _PROGRAMS))
_ANY_PROGRAM = _program(_ANY_NAME)
_RULES = [
    (
        _program(programs),
        lazy_regex(lead.replace(r"\G", "")),
        r"\G" in lead,
        mark,
    )
    for programs, lead, mark in _PROGRAMS
]
_COMMAND_END = lazy_regex(r"(?<!\\)\n| (?:&&|\|\|?|;) ")
_PIPED = lazy_regex(
    r"\b(?:echo|printf)(?: -n| ['\"]%s['\"])? "
    r"(?=\S{1,4000}+ ?\|[^|\n]{0,200}?(?:--password-stdin|chpasswd|passwd --stdin|sudo -S|--with-token))"
)
_MASK_REQUEST = lazy_regex(r"::add-mask::")

HINT = f"{_ANY_NAME}|echo |printf |add-mask".replace("(?= -)", " -")


def find(text: str) -> Iterator[Span]:
    for program, lead, comes_first, mark in _RULES if _ANY_PROGRAM.search(text) else ():
        place = 0
        while command := program.search(text, place):
            if comes_first:
                place = command.end()
                leads = [found] if (found := lead.match(text, place)) else []
            else:
                place = end.start() if (end := _COMMAND_END.search(text, command.end())) else len(text)
                leads = list(lead.finditer(text, command.end(), place))
            for span in _arguments(text, leads, mark):
                place = max(place, span[1])
                yield span
    for pattern in (_PIPED, _MASK_REQUEST):
        yield from _arguments(text, list(pattern.finditer(text)), "")


def _arguments(text: str, leads: list[re.Match[str]], mark: str) -> Iterator[Span]:
    done = 0
    for lead in leads:
        if lead.end() < done:
            continue
        start, done = read_value(text, lead.end()).span
        if mark and not (start := text.find(mark, start, done) + 1):
            continue
        if not is_placeholder(text[start:done]):
            yield start, done
