"""Masks passwords, tokens and keys in text that will be stored or shared."""

import re

MASK = "<SECRET>"

_KEY = r"(?:api|access|private|secret|account)[_-]?key"
_NAME = rf"(?:pass(?:word|wd|phrase)?|pwd|secret|token|{_KEY}|credentials?|sig(?:nature)?)"
_VALUE = r"""(?:\\"(?:[^"\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;&"'}\])]+)"""

# Group 1, where there is one, is the part that stays.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"""(?i)(\b(?:authorization|cookie)\\?["']?\s*[:=]\s*\\?["']?(?:(?:basic|bearer|digest|token) )?)[^\n"'\\]+""",
        r"(?i)(\bbearer )[\w.~+/=-]{8,}",
        r"(://[^\s/:@]{0,256}:)[^\s/]{1,256}(?=@)",
        rf"""(?i)((?:(?<![a-z]){_NAME}|password|secret|token)(?:[_-]key)?\\?["']?\s*(?:=>|[:=])\s*){_VALUE}""",
        rf"(?i)(--[\w-]{{0,32}}{_NAME} +)(?!-){_VALUE}",
        r"(?i)(\b(?:password|identified by) +)'[^']*'",
        r"()\beyJ(?:(?!-eyJ)[\w-]){8,}\.[\w-]{8,}\.[\w-]*",
        r"()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|AIza[\w-]{35})",
        r"()\b(?:xox[abprs]-[\w-]{10,}|[sr]k[-_](?:live_|test_)?[\w-]{20,})",
    )
]


def mask_secrets(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text
