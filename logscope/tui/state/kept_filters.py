"""Turns a filter into what can be stored, and back.

Pages make filters from values in the log, and a filter's text only describes such a one. So each way of reading the
text is tried, and the one that keeps the same records as the filter is stored.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from logscope.analysis.overview.services import services_of
from logscope.errors import LogscopeError
from logscope.redaction import mask_part, mask_secrets, secret_spans
from logscope.store.log import BATCH_RECORDS, Log
from logscope.store.marks.anchors import Anchor, anchor_of
from logscope.store.marks.views import StoredFilter
from logscope.store.query.attributes import ROUTE
from logscope.store.query.filters import Filter, field_filter, parse_filter, passing, source_filter, value_filter
from logscope.store.query.search import IdArray

TYPED = "typed"
_TEMPLATE_IDS = re.compile(r"\btemplate\s*!?=\s*\d+(?::\w+)?(?:,\d+(?::\w+)?)*")
_ID = re.compile(r"(?<![:\w])\d+")
_SAMPLE = 2000  # records around the cursor, and as many again from all over the log
_EXAMPLES = 20  # records in which a value must be no secret


def _pair(log: Log, text: str) -> Filter:
    name, _, value = text.partition("=")
    if name == "source":
        return source_filter(value)
    return field_filter(name, value)


def _derived(log: Log, text: str) -> Filter:
    name, _, value = text.partition("=")
    if name == "service":
        return Filter(text, lambda log, ids: np.array(services_of(log, ids)) == value, reads_text=True)
    return (
        ROUTE.filter_on(log, value) if name == "route" else parse_filter(text) if name == "level" else _pair(log, text)
    )


def _several(log: Log, text: str) -> Filter:
    parts = [_derived(log, part) for part in text.split(" and ")]
    return Filter(text, partial(passing, parts), reads_text=True)


_FORMS: dict[str, Callable[[Log, str], Filter]] = {
    "value": lambda _, text: value_filter(text[1:-1]),
    "field": _pair,
    "derived": _derived,
    "several": _several,
}


def stored_filter(log: Log, live: Filter, near: int, zone: str) -> StoredFilter | None:
    """None if it holds a secret, or cannot be made again. `near` is a record close to some that it matches."""
    ids = _sample(log, near)
    matched = live.test(log, ids)
    if _holds_secret(log, live, ids[matched]):
        return None
    # Only a filter that was parsed has checks. Parsed tests of columns have none, and no other form reads those.
    for form in (TYPED,) if live.checks else (*_FORMS, TYPED) if live.reads_text else (TYPED, "field"):
        with suppress(LogscopeError):
            if np.array_equal(passing([_read(log, live.text, form, zone)], log, ids), matched != live.negated):
                return StoredFilter(live.text, form, _examples(log, live.text) if form == TYPED else ())
    return None
    # Only a filter that was parsed has checks. Parsed tests of columns have none, and no other form reads those.
    for form in (TYPED,) if live.checks else (*_FORMS, TYPED) if live.reads_text else (TYPED, "field"):
        with suppress(LogscopeError):
            text = live.text if form == TYPED or not live.negated else live.text.removeprefix("!").replace("!=", "=", 1)
            again = _read(log, text, form, zone)
            if again.text == text and np.array_equal(again.test(log, ids), matched):
                is_flipped = again.negated != live.negated
                return StoredFilter(text, "!" * is_flipped + form, _examples(log, text) if form == TYPED else ())
    return None


def typed_form(log: Log, live: Filter, near: int, zone: str) -> str:
    """The text that gives this filter on any log, when it is typed. Raises `LogscopeError` if there is none."""
    ids = _sample(log, near)
    if _TEMPLATE_IDS.search(live.text):
        raise LogscopeError("A template's number holds only for this log. Filter on some of its words instead.")
    if _holds_secret(log, live, ids[live.test(log, ids)]):
        raise LogscopeError("A filter seems to hold a secret, so it is not written to a file.")
    with suppress(LogscopeError):
        if np.array_equal(passing([parse_filter(live.text, zone)], log, ids), passing([live], log, ids)):
            return live.text
    raise LogscopeError(f"Typed in, {live.text} would keep other records. Write that filter with & first.")


def restored_filter(log: Log, stored: StoredFilter, found: Mapping[Anchor, int], zone: str) -> Filter:
    """`found` has the records of its examples. Raises `LogscopeError` if one is gone."""
    if any(anchor not in found for _, anchor in stored.examples):
        raise LogscopeError("Its template's record is gone.")
    ids = {old: int(log.columns(np.array([found[anchor]])).template[0]) for old, anchor in stored.examples}

    def renumbered(term: re.Match[str]) -> str:
        return _ID.sub(lambda old: str(ids.get(int(old[0]), old[0])), term[0])

    return _read(log, _TEMPLATE_IDS.sub(renumbered, stored.text), stored.form, zone)


def _read(log: Log, text: str, form: str, zone: str) -> Filter:
    if form not in _FORMS:
        return parse_filter(text, zone)
    plain = text[2:-1] if text.startswith("!(") else text.removeprefix("!")
    return replace(_FORMS[form](log, plain), text=text, negated=plain != text)


def _sample(log: Log, near: int) -> IdArray:
    held = log.ids
    around = np.arange(max(near - _SAMPLE // 2, held.start), min(near + _SAMPLE // 2, held.stop))
    return np.union1d(around, np.arange(held.start, held.stop, len(held) // _SAMPLE + 1))


def _holds_secret(log: Log, live: Filter, matching: IdArray) -> bool:
    """A value that a page took from the log is known for a secret only by the text around it there."""
    if mask_secrets(live.text) != live.text:
        return True
    if live.checks or not live.reads_text:  # the user typed it, or it is about a column
        return False
    value = live.text[1:-1] if live.text.startswith('"') else live.text.partition("=")[2]
    return (
        not len(matching)
        or any(  # with no record to tell by, it may be one
            mask_part(value, text) != value or any(text[start:stop] in live.text for start, stop in secret_spans(text))
            for text in log.texts(matching[:_EXAMPLES])
        )
    )


def _examples(log: Log, text: str) -> tuple[tuple[int, Anchor], ...]:
    """The last record of each, which rotation removes last."""
    wanted = {int(number) for term in _TEMPLATE_IDS.findall(text) for number in _ID.findall(term)}
    examples: dict[int, Anchor] = {}
    for stop in range(log.ids.stop, log.ids.start, -BATCH_RECORDS) if wanted else ():
        columns = log.columns(range(max(stop - BATCH_RECORDS, log.ids.start), stop))
        for template in wanted.difference(examples):
            if len(own := columns.ids[columns.template == template]):
                examples[template] = anchor_of(log, int(own.max()))
        if len(examples) == len(wanted):
            break
    if len(examples) < len(wanted):
        raise LogscopeError("It names a template that has no record.")
    return tuple(sorted(examples.items()))
