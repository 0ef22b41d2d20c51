"""Puts other languages' words for a password into English, so that every rule for English names applies to them."""

import json
import re
from urllib.parse import quote

from logscope.lazy_regex import lazy_regex
from logscope.redaction.escapes import Rewritten, rewrite

_PASSWORDS = [
    *("contraseña", "contrasena", "contrasenya", "clave de acceso", "senha", "palavra-passe", "mot de passe", "mdp"),
    *("passwort", "kennwort", "wachtwoord", "lösenord", "losenord", "adgangskode", "kodeord", "passord", "salasana"),
    *("hasło", "haslo", "heslo", "geslo", "lozinka", "jelszó", "jelszo", "parola", "parolă", "şifre", "sifre"),
    *("kata sandi", "kata laluan", "mật khẩu", "mat khau", "пароль", "парола", "κωδικός"),
    *("密码", "密碼", "口令", "密钥", "パスワード", "비밀번호", "암호", "รหัสผ่าน", "पासवर्ड"),
    *("סיסמה", "كلمة المرور", "كلمة السر", "رمز عبور"),
]  # fmt: skip
_PARTS = [re.split("[ -]", word) for word in _PASSWORDS]
_LONGEST_PARTS = {max(parts, key=len) for parts in _PARTS}
_IS = r" (?:es|est|ist|é|è|är|er|jest|je|adalah|là)(?=[ :])| ?[是为為は]|[는은] "
_WRONG = (
    r"(?:in|no |non |não )?(?:corr[eé]c?t|v[aá]lid)\w*|err[oa]\w*|erron\w+|falsch|ung[uü]ltig|onjuist|ongeldig"
    r"|(?:expir|caduc|requi|requer|obliga|obrigat|modifi|cambiad|actualizad|alterad)\w+|abgelaufen|erforderlich"
    r"|неверный|错误|錯誤|不正确|空"
)
_WORDS = "|".join("[ _-]?".join(parts) for parts in _PARTS)
# In a Latin script the word stands alone, or is part of a name such as `db_senha` or `nuevaContraseña`.
_PHRASE = lazy_regex(
    rf"(?:(?<![A-Za-z])|(?![a-z]))(?i:{_WORDS})(?![a-z])"
    rf"(?P<link>{_IS}| ?[:=\uff1a\uff1d] ?)?(?P<wrong> ?(?i:{_WRONG})(?![\w@#$%-]))?"
)
_WIDE_SIGNS = str.maketrans("\uff1a\uff1d", ":=")


def _spellings(parts: list[str]) -> set[str]:
    """Its longest part, also as JSON and URLs escape it. The column search folds case in ASCII only."""
    forms = {case(max(parts, key=len)) for case in (str.lower, str.title, str.upper)}
    if len(parts) > 1 and "".join(parts).isascii():
        return {"[ _-]?".join(parts)}
    escaped = {each.lower() for form in forms for each in (json.dumps(form)[1:-1], quote(form))}
    return {each.replace("\\", r"\\+") for each in escaped} | {form for form in forms if not form.isascii()}


HINT = "|".join(sorted({spelling for parts in _PARTS for spelling in _spellings(parts)}))


def in_english(text: str) -> Rewritten | None:
    """None if the text has no such word."""
    lower = text.lower()
    return rewrite(text, _PHRASE, _translated) if any(map(lower.__contains__, _LONGEST_PARTS)) else None


def _translated(phrase: re.Match[str]) -> str:
    link = (phrase["link"] or "").translate(_WIDE_SIGNS)
    if link and link.strip() not in (":", "="):
        link = " is" if phrase.string[phrase.end() : phrase.end() + 1] in (" ", ":") else " is "
    return f"Password{link}" + (" invalid" if phrase["wrong"] else "")
