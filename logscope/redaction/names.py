"""Tells from the name of a field, header, variable or option whether its value is a secret."""

from enum import Enum, auto
from functools import lru_cache

from logscope.lazy_regex import lazy_regex

KEYWORDS = (
    "pass|pwd?|psw|psk|secret|token|key|cred|auth|cookie|sig|sess|sid|bearer|jwt|otp|cvv|cvc|csrf|xsrf|salt|pepper"
    "|hmac|mnemonic|assertion|saml|code_?verifier|_pat|pin|plaintext|tkn|sonar\\.login|clave|honeycomb|\\bx-|http_x_"
)
"""Every name of a secret contains one of these, in upper or lower case."""


class Kind(Enum):
    PASSWORD = auto()
    """Chosen by a person, so that even a plain word or a number is a secret."""
    TOKEN = auto()
    """Made by a program. The name is also common in sentences and counters."""
    HEADER = auto()
    """A scheme such as `Basic`, and then the credentials."""
    COOKIE = auto()
    DOUBTFUL = auto()
    """A secret only if the value looks generated."""


_KEYWORD = lazy_regex(KEYWORDS)
_WORD = lazy_regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_USES = (
    "api|access|private|priv|secret|account|app|application|auth|client|consumer|master|signing|sign|encryption|encrypt"
    "|crypto|license|licence|subscription|shared|session|service|functions|admin|deploy|ssh|tls|ssl|hmac|jwt|aes|storage"
    "|webhook|write|integration|unseal|recovery|server|security|developer|stream|ingest|gpg|pgp|rsa"
    "|preshared|instrumentation|encryption customer"
)
# These are matched against a name's words, each with a space before it.
_SAME_VALUE = lazy_regex(
    r"(?: (?:value|val|plain|plaintext|text|raw|hash|digest|b|base|hex|confirmation|confirm|again|repeat|new|old|string"
    r"|str|data|bytes|header|enc|encoded|encrypted|pem|json|prod|production|dev|staging|v))+$"
)
_KINDS = {
    Kind.PASSWORD: lazy_regex(
        r"(?:pass ?(?:word|wd|phrase|code)s?|(?<!old)(?<! old )pwd|pswd?|requirepass|masterauth| psk| mnemonic"
        r"|\w (?:pass|pw)|(?:db|store|key|user|ssh|admin|root|bind|smtp|new)(?:pass|pw)| cv[vc]| t?otp| pin code"
        r"| authtok| auth user info)$"
    ),
    Kind.HEADER: lazy_regex(r"authori[sz]ation$"),
    Kind.COOKIE: lazy_regex(r"cookies?$"),
    Kind.TOKEN: lazy_regex(
        rf"(?:secret|token|credentials?| creds| honeycomb team| jwt| pepper|(?: |^)(?:{_KEY_USES}) ?keys?|apikey)$"
    ),
}
_DOUBTFUL = lazy_regex(
    r"pass ?(?:word|wd|phrase)|secret|token|credential|api ?key|(?:access|private) key"
    r"|(?: (?:pass|pw|o?auth|authentication|bearer|sig|signature|hmac|salt|csrf|xsrf|assertion|pat|code verifier)"
    r"| signature \w+|sess(?:ion)? ?id| connect sid| saml ?response| auth(?:orization)? code| key material| tkn"
    r"|sonar login| clave)$"
)
_ABOUT_A_SECRET = lazy_regex(
    r" (?:file|filename|path|dir|name|names|id|ids|uid|arn|ref|type|kind|url|uri|endpoint|count|length|len|size|limit"
    r"|ttl|expiry|expires|expiration|at|in|time|timeout|policy|provider|manager|service|store|source|version|method"
    r"|algorithm|error|exception|class|filter|controller|handler|mode|format|prefix|field|enabled|required|usage)$"
    r"|^ (?:max|min|num|has|is|use|using|no|allow|require|show|skip|persist|include|test|next|page|continuation"
    r"|cancellation|idempotency|sync|unexpected|first|second|tests?) (?!.*(?:password|secret|key|auth))"
    r"|^ (?:max|min|num|has|is|use|no|allow|require|skip) "
    r"|(?: page| next| continuation| cancellation) token$| public key| cache key$"
)

# Vendors name their own headers freely, so one with a generated value is suspect unless it is of a known public kind.
_OWN_HEADER = lazy_regex(r"(?i)x-[a-z]+-[a-z-]+|http_x_[a-z]+_[a-z_]+")
_PUBLIC_HEADER = lazy_regex(
    r"id$|trac(?:e|ing)|span|request|correlation|context|hash|sha$|md$|crc|checksum|etag|tag$|forwarded|host|server"
    r"|served|cache|node|pop$|ray|ref|revision|commit|build|delivery|agent|date|instance|backend|region|nonce|content"
)
_KEY_OPTION_OR_HEADER = lazy_regex(r"--(?:[a-z]+-)*key|(?:[A-Z][A-Za-z]*-)+Key")


def has_keyword(name: str) -> bool:
    """Much quicker than `kind_of`, and false for most names."""
    return bool(_KEYWORD.search(name.lower()))


@lru_cache(maxsize=1 << 12)
def kind_of(name: str) -> Kind | None:
    """None for a name that indicates no secret, or only describes one, as `password_file` does."""
    if name in ("PWD", "pin", "PIN", "Plaintext"):  # the working folder, a verb and a protocol, more often than not
        return Kind.DOUBTFUL
    words = _SAME_VALUE.sub("", "".join(f" {word.lower()}" for word in _WORD.findall(name)))
    if words.endswith((" secret id", "session id", "sess id")):
        return Kind.DOUBTFUL
    if _ABOUT_A_SECRET.search(words):
        return None
    if kind := next((kind for kind, pattern in _KINDS.items() if pattern.search(words)), None):
        return kind
    is_variable = name.isupper() and words.endswith(" key") and words != " key"
    is_header = _OWN_HEADER.fullmatch(name) and not _PUBLIC_HEADER.search(words)
    is_key = _KEY_OPTION_OR_HEADER.fullmatch(name) and not words.endswith((" idempotency key", " partition key"))
    return Kind.DOUBTFUL if is_variable or is_header or is_key or _DOUBTFUL.search(words) else None
