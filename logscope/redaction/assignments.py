"""Finds the value after a name such as `password`, in the name-value syntaxes of common languages and formats."""

import re
from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.redaction.names import KEYWORDS, Kind, has_keyword, kind_of
from logscope.redaction.values import (
    MASK,
    QUOTE,
    Span,
    Value,
    is_path_or_url,
    is_placeholder,
    looks_generated,
    read_value,
)

HINT = KEYWORDS

_LONGEST_NAME = 100
_JUDGED = 200  # characters of a value that decide whether it is a secret
_LONGEST_GROUP = 2_000  # characters in which the bracket that closes a list or a map is looked for
_DEEPEST_GROUP = 4  # more deeply nested names are matched separately

_NAME = lazy_regex(r"[A-Za-z0-9_.-]++")
_GAP = r"\s{0,80}+"
_CLOSE = rf"(?: \d(?={QUOTE}))?{QUOTE}?(?::(?:[\w\"\\]{{1,60}}:)?(?:protected|private))?(?:\[\d{{0,3}}\])?\]{{0,2}}"
_SIGN = r"(?:=>|:=|\?=|(?<= )->(?! [a-z]{1,20}/)|===?(?= )|=(?!=\d)|:(?!:))"
_VALUE_KEY = r"(?i:(?:parameter|string|header|option)?_?values?|val|content)"
_ATTRIBUTE = rf" [\w:]{{1,30}}={QUOTE}[^<>\"']{{0,200}}+{QUOTE}"
_TYPE = r"(?:: (?:str|[Ss]tring|bytes)(?= = )| \((?:str|[Ss]tring)\))?"
_BEFORE_VALUE = rf"(?:\n[ \t]{{0,80}}+(?={QUOTE}[^\n:]{{1,200}}+(?!:))|[ \t]{{0,80}}+)"  # JSON may break the line here
_FORM_PART = rf"{QUOTE}\r?\n\r?\n(?=\S{{1,200}}+\r?\n--)"  # of a multipart body
# As in `password for ann is` and `API key provided:`.
_PHRASE = r" (?:(?:is |was )?(?:generated )?for \S{1,80}(?: is|(?<=:))|(?:provided|received|given|used|\d):|\|)"
_LINK = lazy_regex(
    # {"name": "DB_PASSWORD", "value": ...}, and the same in YAML, Go and XML
    rf"(?P<field>{QUOTE}?[,;]?{_GAP}(?:{QUOTE}?(?i:type){QUOTE}?[:=] ?\S{{1,30}}?,{_GAP})?"
    rf"(?:value \{{ )?{QUOTE}?:?{_VALUE_KEY}{QUOTE}? ?{_SIGN} {{0,80}}+"
    rf"|{QUOTE}(?:{_ATTRIBUTE}){{1,4}}? (?i:value)=| --value[ =]|{_FORM_PART})"
    rf"|(?P<sign>{_CLOSE}{_TYPE}[ \t]{{0,80}}+(?:=>{_GAP}|{_SIGN}{_BEFORE_VALUE})|{QUOTE};(?=s:\d))"
    rf"|(?P<element>(?:</\w{{1,20}}>{_GAP}<(?:value|string)|{QUOTE}?(?:{_ATTRIBUTE}){{0,4}})>"
    rf"{_GAP}(?:<value>)?)"
    rf"|(?P<item>{QUOTE}(?:,{_GAP}| )(?=\[?b?{QUOTE})|, ?(?=(?:<<)?{QUOTE}))"
    rf"|(?P<call>\((?={QUOTE}))"
    rf"|(?P<space>(?:{_PHRASE}| (?:is|was|to|of|set to)\b:?|(?<=earer),)?[ \t]{{1,80}}+)"
)
# A type's name or a length, as PHP, Go, Rust, Java and Python print them before a value.
_WRAPPER = lazy_regex(
    rf"(?:string\(\d{{1,9}}\) |s:\d{{1,9}}:|\(string\) \(len=\d{{1,9}}\) |\[\](?:string|byte|uint8)(?=[{{(])"
    rf"|[A-Za-z][\w.]{{0,40}}\((?=b?{QUOTE})|Optional(?=\[)|!!str |<<(?={QUOTE}))?"
)
_TEXT_NODE = lazy_regex(r"<!\[CDATA\[(.{0,4000}?)\]\]>|([^<\n]{1,4000}+)(?=\s{0,80}</|$)")
_UPPER_CASE_ELEMENT = lazy_regex(r">[^<]{1,4000}+</SECRET>")
_LOGIN = lazy_regex(rf"\(?{QUOTE}[\w.@-]{{1,64}}+(?::|{QUOTE}, ?{QUOTE})([^\s\"'\\/][^\s\"'\\]{{3,200}}+)")
_CODE = lazy_regex(r"[a-z_]+\.[A-Za-z_.]+(?:\(.*)?|[a-z][A-Za-z_]+\([A-Za-z_.]*|await|yield")
_BLOCK = lazy_regex(r"[|>][+-]?\n([ \t]{1,80})(?=\S)")
_GROUP_PART = lazy_regex(rf"[\[({{]|[\])}}]|(?<![\w\\])b?{QUOTE}")
_KEY_FOLLOWS = lazy_regex(r" ?(?::|=>)")
_SCHEME = lazy_regex(
    r"(?i)(?:basic|bearer|token|negotiate|ntlm|api-?key|key|bot|splunk|sharedkey(?:lite)?|aws|ssws|dpop|jwt|geniekey"
    r"|(?P<listed>digest|oauth|hawk|signature|sharedaccesssignature|[\w-]{1,12}-hmac-sha\d{1,3}))[ +]"
)
_PARAMETERS = lazy_regex(rf"(?:[\w-]++=(?:{QUOTE}[^\"\\\n]*+{QUOTE}|[^\s,\"'\\\]]*+)(?:, ?(?=[\w-]++=))?)++")
_COOKIES = lazy_regex(rf"(?:[^\s=;,\"'\\]{{1,200}}+=(?:{QUOTE}[^\s;,\"'\\]++{QUOTE}|[^\s;\"'\\\]]*+)(?:; ?)?)++")
_SPACED_PASSWORD = lazy_regex(r"[^;=\n\"']{1,100}+(?=;)")
_REST_OF_LINE = lazy_regex(r"[^\n=:]{1,200}+(?=\n|$)")
_SENTENCE = lazy_regex(r"[A-Za-z][a-z]*[.:,]?(?: |$)|[A-Z]+ [A-Za-z]")
_VALUE_FIRST = lazy_regex(rf"\b{_VALUE_KEY}{QUOTE}? ?{_SIGN} ?(?={QUOTE})")
_NAME_AFTER = lazy_regex(rf",?{_GAP}{QUOTE}?(?i:name|key){QUOTE}? ?{_SIGN} ?{QUOTE}([\w.-]{{1,{_LONGEST_NAME}}})")
_CHANGED_TO = lazy_regex(rf"{QUOTE} [-=]> (?={QUOTE})")  # an old value and a new one, as Terraform prints them
_WORD_BEFORE = lazy_regex(r"\b([A-Za-z]++) \Z")
_DECLARES = lazy_regex(
    r"(?:\b(?:ENV|setx|setenv|login (?!with |using )\S+) |[{ ]:)\Z"
)  # Docker, shells, .netrc and Clojure
_SETTING = lazy_regex(r"[_-]|^[a-z.]+[A-Z]")  # a name that is neither a word nor a class
_PACKAGE = lazy_regex(r":(?:amd64|arm64|armhf|i386|latest)\b")  # as in `libsecret-1-0:amd64`
_LAST_NAME = lazy_regex(r"(?<![\w.-])([\w.-]++)(?:</\w{1,20}>|[^\w\n]){0,8}+\Z")
_HIDDEN_VALUE = lazy_regex(r"[\w.-]+[:=] ?\*+")  # as a CI runner prints each of its secrets


def open_name(line: str) -> str | None:
    """The end of a line, if that is the name of a secret whose value may be on the next."""
    found = _LAST_NAME.search(line, max(0, len(line) - _LONGEST_NAME))
    if not found or not has_keyword(found[1]) or _HIDDEN_VALUE.fullmatch(found[0]):
        return None
    return found[0] if kind_of(found[1]) not in (None, Kind.DOUBTFUL) else None


def find(text: str) -> Iterator[Span]:
    done = 0
    for name in _NAME.finditer(text):
        if name.start() < done or not has_keyword(name[0]):
            continue
        if text.startswith(MASK, name.start() - 1) and not _UPPER_CASE_ELEMENT.match(text, name.end()):
            continue
        if (kind := _kind(text, name)) and (link := _LINK.match(text, name.end())):
            for span in _linked(text, name, kind, link):
                done = span[1]
                yield span
                if changed := _CHANGED_TO.match(text, done):
                    yield from _secret(text, changed.end(), kind)
    for key in _VALUE_FIRST.finditer(text):
        value = read_value(text, key.end(), key.end() + _LONGEST_GROUP)
        if (after := _NAME_AFTER.match(text, value.end)) and (kind := kind_of(after[1])):
            yield from _secret(text, key.end(), kind)


def _kind(text: str, name: re.Match[str]) -> Kind | None:
    """The kind of secret that a name indicates, given the word or punctuation before it."""
    before = text[max(0, name.start() - 20) : name.start()]
    if name[0].lower() == "key" and (first := _WORD_BEFORE.search(before)):  # as in `API key`
        return Kind.DOUBTFUL if kind_of(f"{first[1]}_key") else None
    if name[0] in ("pass", "pw") and before.endswith(("?", "&")):  # in a query
        return Kind.PASSWORD
    return kind_of(name[0][-_LONGEST_NAME:])


def _linked(text: str, name: re.Match[str], kind: Kind, link: re.Match[str]) -> Iterator[Span]:
    """The secrets after a name. The separator between name and value decides how they are read."""
    start, before = link.end(), text[max(0, name.start() - 20) : name.start()]
    if name[0] == "PASS" and link[0] != "=":  # a test's result
        return
    if _PACKAGE.match(text, name.end()):
        return
    is_option = name[0].startswith("-")
    if name[0].lower().endswith("auth") and link.lastgroup != "item" and (login := _LOGIN.match(text, start)):
        yield login.span(1)
    elif link.lastgroup == "element":
        yield from _text_node(text, start, kind, before)
    elif link.lastgroup == "item":
        # Only an option or the first of a pair has a value. Otherwise it may be a list of names.
        opens_pair = before.rstrip("b\\\"'").endswith(("(", "[", "{"))
        yield from _assigned(text, start, kind if is_option or opens_pair else _doubted(kind))
    elif link.lastgroup == "space":
        if not text.startswith("-", start) and (is_option or "." not in name[0] or kind is Kind.PASSWORD):
            stated = is_option or (name[0].lower() == "password" and text.startswith(("'", "N'", "E'"), start))
            declared = link[0] == " " and _DECLARES.search(before)
            yield from _secret(text, start, kind if stated or declared else Kind.DOUBTFUL)
    elif link.lastgroup == "sign" and (special := _unquoted_password(text, name[0], kind, link, before)):
        yield special
    elif not (link[0] in (":", "=", ": ") and re.match(rf"{QUOTE}(?:[ ,)\]}}]|$)", text[start : start + 20])):
        # Otherwise the name ends a quoted text, as in "Enter password:".
        in_sentence = link[0].endswith(": ") and link[0][0] == ":" and not _SETTING.search(name[0])
        if kind is not Kind.PASSWORD and in_sentence and _is_sentence(text, start):
            return
        yield from _assigned(text, start, kind)


def _doubted(kind: Kind) -> Kind:
    return kind if kind in (Kind.HEADER, Kind.COOKIE) else Kind.DOUBTFUL


def _is_sentence(text: str, start: int) -> bool:
    """As in `refresh token: connection refused`. One long word alone may still be a token."""
    head = text[start : start + 40]
    word = _SENTENCE.match(head)
    return bool(word and word[0] != head and len(word[0]) < 14 and not _SCHEME.match(head))


def _text_node(text: str, start: int, kind: Kind, before: str) -> Iterator[Span]:
    node = _TEXT_NODE.match(text, start)
    if node and not before.endswith("</"):
        start, stop = node.span(node.lastindex or 0)
        if _is_secret(text[start:stop].strip(), kind):
            yield start, stop


def _unquoted_password(text: str, name: str, kind: Kind, link: re.Match[str], before: str) -> Span | None:
    """A password with spaces, where the format shows its end: in a connection string, or on a line of YAML."""
    if kind is not Kind.PASSWORD or text.startswith(tuple("\"'\\[{(|>b"), link.end()):
        return None
    if link[0] == "=" and before.endswith(";"):
        found = _SPACED_PASSWORD.match(text, link.end())
    elif link[0] == ": " and (re.search(r"(?:^|\n|  )\Z", before) or name.lower().endswith("phrase")):
        found = _REST_OF_LINE.match(text, link.end())
    else:
        return None
    return found.span() if found and " " in found[0].strip() and _is_secret(found[0].split()[0], kind) else None


def _assigned(text: str, start: int, kind: Kind) -> Iterator[Span]:
    """The secrets in one value, which may be a block of YAML, a list or a map."""
    if block := _BLOCK.match(text, start):
        line, start = re.compile(rf"\n{block[1]}([^\n]++)"), block.start(1) - 1
        while kind is not Kind.DOUBTFUL and (found := line.match(text, start)):
            start = found.end()
            yield found.span(1)
        return
    start = wrapper.end() if (wrapper := _WRAPPER.match(text, start)) else start
    if text.startswith(("[", "{", "("), start):
        yield from _grouped(text, start, kind)
    else:
        yield from _secret(text, start, kind)


def _grouped(text: str, start: int, kind: Kind) -> Iterator[Span]:
    """Each quoted value within brackets; or all that they hold, if nothing in them is quoted."""
    limit = min(len(text), start + (_JUDGED if kind is Kind.DOUBTFUL else _LONGEST_GROUP))
    depth, place, items = 0, start, []
    while depth <= _DEEPEST_GROUP and (part := _GROUP_PART.search(text, place, limit)):
        place = part.end()
        if part[0] in "[({":
            depth += 1
        elif part[0] not in "])}":
            place = max(place, read_value(text, part.start(), limit).end)
            items += [] if _KEY_FOLLOWS.match(text, place) else [part.start()]
        elif not (depth := depth - 1):
            break
    bare = read_value(text, start, limit)
    if (depth or bare.stop > place) and not items:  # a password that happens to begin with a bracket
        yield from _secret(text, start, kind)
    elif items:
        for item in items:
            yield from _secret(text, item, Kind.TOKEN if kind is Kind.COOKIE else kind)
    else:
        inner = scheme.end() if (scheme := _SCHEME.match(text, start + 1)) else start + 1
        if _is_secret(text[inner : place - 1], Kind.TOKEN if scheme else kind):
            yield inner, place - 1


def _secret(text: str, start: int, kind: Kind) -> Iterator[Span]:
    """The one value at a place, if it is a secret. A header's scheme stays readable."""
    head = read_value(text, start, start + _JUDGED)
    scheme = _SCHEME.match(text, head.start)
    if scheme and (kind is not Kind.PASSWORD or head.quoted):
        if kind is not Kind.DOUBTFUL or _is_generated_at(text, scheme.end()):
            yield from _credentials(text, start, head, scheme)
    elif kind is Kind.COOKIE and not head.quoted and (cookies := _COOKIES.match(text, start)):
        yield start, start + len(cookies[0].rstrip("; ,)}"))
    elif _is_secret(text[head.start : head.stop], kind):
        yield read_value(text, start).span
    elif kind is Kind.HEADER and text[head.stop : head.stop + 1] == " ":  # a vendor's own scheme
        yield from _secret(text, head.stop + 1, Kind.DOUBTFUL)


def _is_generated_at(text: str, start: int) -> bool:
    value = read_value(text, start, start + _JUDGED)
    return looks_generated(text[value.start : value.stop])


def _credentials(text: str, start: int, head: Value, scheme: re.Match[str]) -> Iterator[Span]:
    if scheme["listed"] and (parameters := _PARAMETERS.match(text, scheme.end())):
        yield parameters.span()
        return
    first = read_value(text, scheme.end(), scheme.end() + _JUDGED)
    word = text[first.start : first.stop]
    if not is_placeholder(word) and not re.fullmatch(r"(?i)tokens?|auth\w*|realm=.*", word):
        yield (scheme.end(), read_value(text, start).stop) if head.quoted else read_value(text, scheme.end()).span


def _is_secret(value: str, kind: Kind) -> bool:
    if kind is Kind.DOUBTFUL:
        return looks_generated(value)
    if is_placeholder(value):
        return False
    if kind is Kind.PASSWORD:
        return not (is_path_or_url(value) and value.count("/") > 1)
    if _CODE.fullmatch(value):  # as in a traceback's `token = self.next_token()`
        return False
    if kind is Kind.COOKIE and re.fullmatch(r"\d+L?", value):  # the kernel's and OpenFlow's kind of cookie
        return False
    if kind is not Kind.TOKEN and value.isalpha() and (value.islower() or value.istitle()) and len(value) < 14:
        return False
    return len(value) > 3 and not is_path_or_url(value) and not (value.isdigit() and len(value) < 6)
