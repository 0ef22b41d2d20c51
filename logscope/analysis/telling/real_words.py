"""Rewrites the sentences of detectors and of the diagnosis, so that they quote real lines and not templates."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from logscope.analysis.account import Account, Statement
from logscope.analysis.findings import Finding
from logscope.analysis.telling.quotes import Quotes, template_of
from logscope.parsing.templates.causes import split_cause
from logscope.parsing.templates.table import SLOT
from logscope.store.log import Log
from logscope.wording import quote

_SLOT = re.compile(SLOT)
_SHOWN = "\0"  # stands for a quotation that would repeat a line of the account
_UNKNOWN = "\1"  # stands for a slot that no example fills
_REPEATING_CLAUSE = re.compile(f"(?:^|; )[^;{_SHOWN}]*{_SHOWN}(?=$|; )")
_quote = lru_cache(maxsize=4096)(quote)


class RealWords:
    def __init__(self, examples: Iterable[tuple[str, Statement]]) -> None:
        """Each example is a template with one of its records. The first of a template counts."""
        self._examples = list(examples)
        self.quoted: dict[int, Statement] = {}
        """Those that it has put into a sentence, by record."""

    def about(self, said: str, sentence: str) -> str:
        """For a note under a line, which need not begin by quoting that line."""
        sentence = self.of(sentence)
        for quoted in (_quote(each.text) for _, each in self._examples if said.startswith(each.text)):
            before, found, after = sentence.partition(quoted)
            if found and (not before or before.endswith("'s ")):
                return after.lstrip(":, ")
        return sentence

    def of(self, sentence: str, shown: Collection[str] = ()) -> str:
        """A clause that ends by quoting one of the `shown` templates is left out. An unknown slot becomes `…`."""
        return self._filled(sentence, shown).replace(_UNKNOWN, "…")

    def whole(self, sentences: Iterable[str]) -> list[str]:
        """Only those that can be put entirely in real words."""
        return [text for each in sentences if _UNKNOWN not in (text := self._filled(each, ()))]

    def _filled(self, sentence: str, shown: Collection[str]) -> str:
        if not (_SLOT.search(sentence) or (shown and '"' in sentence)):
            return sentence
        known = {
            quoted: (template, said)
            for template, said in reversed(self._examples)
            for text in (template, *split_cause(template), said.text)
            if text and (quoted := _quote(text)) in sentence
        }

        def real(found: re.Match[str]) -> str:
            if found[0] not in known:
                return _UNKNOWN
            template, said = known[found[0]]
            ends_clause = sentence[found.end() : found.end() + 1] in ("", ";")
            if template in shown and ends_clause:
                return _SHOWN
            self.quoted[said.record] = said
            return _quote(said.text)

        quotations = map(re.escape, sorted(known, key=len, reverse=True))
        rewritten = re.sub("|".join([*quotations, SLOT]), real, sentence).replace(f": {_SHOWN}", "")
        return _without_unknown(_REPEATING_CLAUSE.sub("", rewritten).removeprefix("; "))


def _without_unknown(sentence: str) -> str:
    """Ends a sentence before the clause that has a slot left. The first clause always stays."""
    breaks = [each.start() for each in re.finditer("[,;] ", sentence[: max(sentence.find(_UNKNOWN), 0)])]
    stop = max((at for at in breaks if sentence.count('"', 0, at) % 2 == 0), default=len(sentence))
    return sentence[:stop]


def account_of_finding(log: Log, finding: Finding) -> Account:
    """Its reason alone, as the headline."""
    said = tuple(Quotes(log).of([finding.record]).values())
    return Account(RealWords((template_of(log, each.record), each) for each in said).of(finding.reason), mentioned=said)
