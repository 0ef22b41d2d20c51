"""Names each slot of a template by what it holds, as the words and units around it show."""

import re

from logscope.parsing.base.http import BEFORE_STATUS
from logscope.parsing.base.quantities import SECONDS_IN
from logscope.parsing.templates.table import SLOT
from logscope.store.fields import BYTES_IN, slotted

_KINDS = {"<N>": "number", "<ID>": "id", "<IP>": "address", "<HOST>": "host", "<PATH>": "path", "<URL>": "URL"}
_KINDS |= {"<TIME>": "time"}
_KEY = re.compile(r"""([A-Za-z][\w.-]*)["']?(?:=|: ?)["'\[]?$""")
_WORD_BEFORE = re.compile(r"""(?<![<\w])([A-Za-z]{2,})[ #"'\[(_-]*$""")
_WORD_AFTER = re.compile(r" ?([A-Za-zµμ]+|%)(?![\w=<])")
# Words that link, and verbs in the past, name nothing.
_NO_NAME = re.compile(
    r"a[nst]|and|after|before|but|by|for|from|has|in|into|is|not|of|on|or|than|the|to|took|via|was|with|\w{3,}ed",
    re.IGNORECASE,
)


def slot_names(template: str) -> list[str]:
    """One for each column of `slot_values`."""
    text = slotted(template)
    return [_name(text[: slot.start()], slot[0], text[slot.end() :]) for slot in re.finditer(SLOT, text)]


def _name(before: str, slot: str, after: str) -> str:
    kind = _KINDS.get(slot, "value")
    if before.endswith("HTTP/"):
        return "HTTP version"
    if (key := _KEY.search(before)) and (not key[0].endswith(" ") or key[1].islower()):
        return key[1]
    if slot == "<N>":
        unit = (match := _WORD_AFTER.match(after)) and match[1]
        if re.search(f"(?:{BEFORE_STATUS})$", re.sub(SLOT, "1", before)):
            return "status"
        if unit and unit.lower() in SECONDS_IN | BYTES_IN:
            return f"{'duration' if unit.lower() in SECONDS_IN else 'size'} ({unit})"
        if unit == "%":
            return "percent"
        if unit and unit.endswith("s") and not _NO_NAME.fullmatch(unit):
            return unit
    word = _WORD_BEFORE.search(before)
    is_named = word and slot in ("<N>", "<*>") and not _NO_NAME.fullmatch(word[1])
    return word[1].lower() if word and is_named else kind
