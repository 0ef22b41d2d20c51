"""Finds a password that may be a plain word, after a name that ordinary text uses too: `the password is swordfish`.

The word is taken for the secret if it stands alone, and is not one that a sentence would have in that place.
"""

from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.values import QUOTE, Span, is_path_or_url, is_placeholder, read_value

HINT = r"pass|pw|secret|token|key|auth|cred|\bpin |(?:tion|rity|login|time) code"

_PASSWORD = r"(?i:pass ?(?:word|phrase|code)|passwd)"
_OWNER = r"(?: (?:for|of) (?:\S{1,80} ){0,2}?\S{1,80}?)?"
_IS = r"(?:(?: is| was| has been)? (?:set|reset|changed) to| is| was)(?: now| still)?(?: ?:)? {1,8}+"
# Each ends where the value begins.
_LEADS = (
    rf"(?:{_PASSWORD}|\b(?i:secret|token|api key|pin|(?:verification|security|login|one-time) code)){_OWNER}{_IS}",
    rf"\b(?i:(?:re)?set(?:ting)?|chang(?:e|ed|ing)) (?:\S{{1,40}} ){{0,3}}?{_PASSWORD}{_OWNER} to:? ",
    rf"{_PASSWORD} for (?:\S{{1,80}} ){{0,2}}?\S{{1,80}}: ",
    rf"\b(?:with|using|and|wifi connect \S{{1,40}}) (?:the )?{_PASSWORD} ",
    rf"\b{_PASSWORD} (?:(?={QUOTE})|[(\[](?=[^\s)\]]{{1,80}}+[)\]]))",
    rf"(?P<short>(?<![\w.-])(?:[Pp]ass|pw(?!:\w))){QUOTE}?(?: ?=> ?|=|: ?| = (?={QUOTE}))",
    r"\b(?i:api key): |\b(?:credentials |(?i:[a-z]{0,20}auth)=)[\w.@-]{1,64}:(?!/)",
    r"(?:--pass|(?:> |')PASS|\bPASSWORD \w{1,40} =) ",  # curl, FTP and Elasticsearch's setup
    rf"\b(?:requirepass|masterauth|rootpw|bindpw|[A-Z]{{1,40}}_PASS(?:WORD)?){QUOTE}? {{1,40}}+",
)
_LEAD = lazy_regex("|".join(_LEADS))
_OTHER_PASS = lazy_regex(
    r"(?i)\b(?:first|second|third|last|next|final|initial|current|single|this|each|\d+(?:st|nd|rd|th)|render|compiler"
    r"|llvm|running|starting|\w+(?:ation|ysis)|forward|backward|merge|gc|tests?|checks?) \Z"
)
_USER_BEFORE = lazy_regex(r"(?i)user|login")
_ENDS_PHRASE = lazy_regex(
    rf"[.!,;&)\]}}\\]|{QUOTE}|[ \t\r]*+(?:\n|$)"
    r"| (?:[-(\[}|]|(?:for|and|on|at|in|from|until|with|but|so|please|now)\b|[\w.-]{1,40}+[=:])"
)
_FIRST_WORD = lazy_regex(r"(?:[A-Za-z]?[a-z]++(?:-[a-z]++)*+|[A-Z]++)(?=$|[.,])")
# What is said of a secret. An ending is not enough, since `darling` and `passion` are passwords too.
_STEMS = (
    "accept|access|activat|add|allow|appli|approv|assign|attach|authenticat|authoriz|avail|block|breach|cach|cancel"
    "|chang|check|clear|compar|compat|complet|compromis|configur|confirm|consum|copi|corrupt|creat|damag|decod|decrypt"
    "|defin|delet|deni|deprecat|detect|disabl|discard|display|enabl|encod|encrypt|enforc|enter|exceed|exchang|exist"
    "|expect|expir|expos|fail|fetch|form|generat|grant|guess|handl|hash|ignor|import|includ|initializ|issu|leak|limit"
    "|load|lock|log|malform|manag|mask|match|migrat|miss|modifi|mount|need|obtain|omitt|outdat|pars|pass|pend|permitt"
    "|process|protect|provid|read|receiv|recogniz|recover|refresh|refus|register|reject|remov|renew|replac|request"
    "|requir|resett|restor|retriev|return|revok|rotat|salt|sav|scop|sett|shar|sign|skipp|specifi|stor|submitt|succeed"
    "|success|suppli|support|sync|truncat|trust|updat|us|validat|verifi|verific|wait|work"
)
_DESCRIBES = lazy_regex(
    rf"(?:un|in|im|mis|de|non-?|not-|auto-?|re)?(?:(?:{_STEMS})(?:ed|ing|[ai]ble|ful|ation)|"
    r"(?:case-)?(?:in)?sensitive|active|anonymous|authentication|(?:en|de)cryption|protection|"
    r"absent|again|already|also|always|ambiguous|attempts?|auth|bad|blank|broken|built|change|check|chosen|clear|common"
    r"|complete|complex|complexity|consistent|correct|corrupt|current|dead|default|different|done|due|duplicate|easy"
    r"|email|enough|entry|equal|expiry|fail|false|field|file|fine|forbidden|forgotten|found|fresh|given|gone|good|grant"
    r"|hash|here|identical|illegal|input|kept|known|large|legal|length|link|login|long|longer|lost|made|mandatory|match"
    r"|mismatch|necessary|never|new|now|obsolete|okay|old|only|parameter|plain|plaintext|policy|private|prompt|public"
    r"|random|ready|recovery|redundant|request|reset|right|safe|same|secret|secure|sent|set|short|shorter|shown|similar"
    r"|simple|small|stale|static|still|stolen|strength|strong|sufficient|taken|temporary|that|there|this|timeout|token"
    r"|up-to-date|update|used|valid|visible|void|weak|what|which|written|zero)"
)
_SHORTEST = 4
_LONGEST = 200


def find(text: str) -> Iterator[Span]:
    for lead in _LEAD.finditer(text):
        value = read_value(text, lead.end(), lead.end() + _LONGEST)
        word = text[value.start : value.stop]
        if not value.quoted:
            word = word.rstrip(".!")
        stop = value.start + len(word)
        if lead["short"] and _is_other_pass(text[max(0, lead.start() - 60) : lead.start()], word):
            continue
        is_set_apart = value.end > value.stop or lead[0].endswith("=")
        if _may_be_chosen(word) and (is_set_apart or (_ENDS_PHRASE.match(text, stop) and not _describes(word))):
            yield value.start, stop


def _is_other_pass(before: str, word: str) -> bool:
    """A pass of a compiler, or a count of tests."""
    is_number = not any(map(str.isalpha, word))
    return bool(_OTHER_PASS.search(before)) or (is_number and not _USER_BEFORE.search(before))


def _may_be_chosen(word: str) -> bool:
    if len(word) < _SHORTEST or " " in word or word[0] in "-<[{()}],:;" or word[-1] == ":":
        return False
    return not (is_placeholder(word) or is_path_or_url(word))


def _describes(word: str) -> bool:
    first = _FIRST_WORD.match(word)
    return bool(first and _DESCRIBES.fullmatch(first[0].lower()))
