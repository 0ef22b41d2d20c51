"""Finds secrets that need no name beside them: tokens with a vendor's prefix, password hashes, and SQL's clauses."""

from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.names import kind_of
from logscope.redaction.values import Span, is_placeholder, looks_generated, read_value

# Each is a prefix and what must follow it.
_PREFIXED = (
    ("AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}"),  # AWS
    ("gh[pousr]_|github_pat_", r"[\w-]{20}"),
    ("gl(?:pat|dt|ft|rt|ptt|cbt|imt|ffct|soat|oas|agent)-|GR1348941|glsa_|glc_", r"[\w-]{20}"),  # GitLab, Grafana
    (r"AIza|ya29\.|GOCSPX-|1//0", r"[\w-]{24}"),  # Google
    ("xox[abeprs]-|xapp-", r"[\w-]{10}"),  # Slack
    ("[sr]k_(?:live|test)_|whsec_", r"\w{10}"),  # Stripe
    ("sk[-_]|gsk_|xai-|pplx-|r8_|hf_", r"(?=[\w-]{0,60}[A-Z0-9])[\w-]{20}"),  # hosted models
    ("npm_", r"[A-Za-z0-9]{36}"),
    ("pypi-Ag|dckr_pat_|rubygems_|ATATT|ATBB|sq[apu]_|PMAK-|NRAK-|lin_api_|sntry[su]_|pul-|tskey-", r"[\w-]{24}"),
    (r"hv[sbr]\.|dp\.(?:pt|st|sa)\.|do[opr]_v1_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|sbp_|xkeysib-", r"[\w-]{22}"),
    (r"SG\.", r"[\w-]{16,32}\.[\w-]{16}"),  # SendGrid
    ("dapi|key-", r"[0-9a-f]{32}\b"),  # Databricks, Mailgun
    ("ABSK|bedrock-api-key-|AKCp|cmVmd|CLOJARS_", r"[A-Za-z0-9+/]{40,}+"),  # Amazon Bedrock, Artifactory, Clojars
    ("LTAI", r"[A-Za-z0-9]{20}\b"),  # Alibaba Cloud
    (r"sha256~|HRKU-|fo1_|atlasv1\.|dt0c01\.|pscale_(?:tkn|pw|oauth)_|ntn_|pnu_|bkua_|p8e-|sgp_", r"[\w.-]{32}"),
    ("AGE-SECRET-KEY-1", r"\w{20}"),
    ("eyJ", r"[\w-]{8,400}+\.[\w.-]{8}|[\w-]{60}"),  # JSON web tokens
)
_TOKEN = lazy_regex(
    "(?<![A-Za-z0-9])(?:"
    + "|".join(f"(?:{prefix})(?:{rest})" for prefix, rest in _PREFIXED)
    + r")(?:[\w-]|\.(?=[\w-]))*+=*+"
    + r"|(?<![\w$])\$(?:2[abxy]|argon2(?:id|i|d)|[156y]|apr1|scrypt|pbkdf2[\w-]{0,10})\$[\w./+=,$]{20,}+"
    + r"|(?<![\w~.-])[\w~.]{3}\dQ~[\w~.-]{31,}+"  # Microsoft Entra
    + r"|\b[0-9a-f]{32}-us\d{1,2}\b|\b\d{8,10}:AA[\w-]{33}"  # Mailchimp, Telegram
    + r"|(?:pbkdf2_sha256|SCRAM-SHA-256)\$[\w./+=:$]{20,}+"
)
_SCHEME = lazy_regex(r"(?i:\b(bearer|basic))[ +]([\w.~+/=|:-]{8,}+)")
_SQL = lazy_regex(
    r"(?i)\bidentified (?:(?:with|via) \S{1,40} )?(?:by|as|using) (?:password |values )?"
    r"|\bset password (?:for \S{1,200} ?)?= ?(?:password\()?"
)
_INSERT = lazy_regex(r"(?i)\(([\w\"`\\, \[\]]{1,2000}+)\) ?values ?\(")
_INSERTED = lazy_regex(r" ?(?:(N?'(?:[^'\\]|\\.|''){0,4000}+'?)|[^,()']{0,100}+(?:\([^()]{0,200}+\))?) ?(,|\), ?\()?")

HINT = "|".join(
    [
        *(prefix.lower() for prefix, _ in _PREFIXED),
        r"\$[a-z0-9-]+\$|sha[_-]256\$|bearer|basic|identified |password|values ?\(",
        r"\dq~|-us\d|\d:aa",
    ]
)


def find(text: str) -> Iterator[Span]:
    yield from (token.span() for token in _TOKEN.finditer(text))
    for found in _SCHEME.finditer(text):
        is_long_word = found[1] == "Bearer" and len(found[2]) > len("authentication")
        if looks_generated(found[2]) or is_long_word:
            yield found.span(2)
    done = 0
    for clause in _SQL.finditer(text):
        if clause.end() > done:
            value = read_value(text, clause.end())
            secret, done = text[value.start : value.stop], value.end
            if not is_placeholder(secret) and (value.quoted or clause[0].isupper() or looks_generated(secret)):
                yield value.span
    yield from _inserted(text)


def _inserted(text: str) -> Iterator[Span]:
    """The quoted values that an INSERT gives to columns with names such as `password`."""
    place = 0
    while insert := _INSERT.search(text, place):
        telling = [kind_of(column) is not None for column in insert[1].split(",")]
        place, column = insert.end(), 0
        while any(telling) and (item := _INSERTED.match(text, place)):
            if item[1] and telling[column % len(telling)]:
                yield read_value(text, item.start(1), item.end(1)).span
            place, column = item.end(), column + 1
            if not item[2]:
                break
