"""Finds a log's templates among those stored in a model, a profile or an expected mark."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, partial
from glob import escape

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.templates.alignment import Phrase
from logscope.parsing.templates.causes import split_cause
from logscope.parsing.templates.free_text_matching import FreeTextMatcher
from logscope.parsing.templates.requests import covers, route_and_class, without_route
from logscope.parsing.templates.secrets import shareable_template
from logscope.parsing.templates.table import MASKING_VERSION, WILDCARD, PhraseIndex, SafeForms, Templates
from logscope.redaction import MASK

COMPARED_MESSAGES = 3
"""A template whose text is not stored is looked up by this many of its first messages."""


class TemplateMatcher:
    """Matches stored template texts against one log's templates, changing neither.

    A stored text may have its secrets masked, or hold what is left of them if an early release stored it. So both sides
    are compared as they are, and then without their secrets.
    """

    def __init__(self, stored: Sequence[str], masking: int = MASKING_VERSION, own: Sequence[SafeForms] = ()) -> None:
        """`own` is as for `shareable_template`. `match` takes it from its table."""
        self._stored, self._masking, self._own = stored, masking, own
        self._phrase = partial(Phrase.of, masking=masking)
        self._exact = _first_places(stored)
        self._free_text = FreeTextMatcher(stored)
        self._recounted: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None
        self._seen: list[str] = []
        self._matches: list[int] = []

    def match(self, templates: Templates) -> NDArray[np.int32]:
        """For each template id, its index among the stored texts, or -1."""
        texts, self._own = templates.texts(), templates.originals or self._own
        if texts != self._seen:
            self._matches += [-1] * (len(texts) - len(self._matches))
            for number, text in enumerate(texts):
                if number >= len(self._seen) or (self._seen[number] != text and self._matches[number] < 0):
                    self._matches[number] = self._find(templates, number)
            self._seen, self._recounted = texts, None
        return np.array(self._matches, np.int32)

    def recount(self, templates: Templates, stored: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """See `FreeTextMatcher.recount`. `stored` must be the same in each call."""
        matches = self.match(templates)
        if self._recounted is None:
            self._recounted = self._free_text.recount(templates, matches, stored)
        return self._recounted

    def _find(self, templates: Templates, template_id: int) -> int:
        if (header := templates.header_of(template_id)) != template_id:
            return self._find_group(templates, template_id, header)
        if templates.is_request(template_id):
            return self._find_request(templates.text(template_id))
        found = self._find_alike(templates, template_id)
        return found if found >= 0 else self._free_text.find(templates, template_id)

    def _find_group(self, templates: Templates, group: int, header: int) -> int:
        """Header and cause are compared apart, or a long header would hide a new cause."""
        if (exact := self.equal(templates.text(group))) >= 0:
            return exact
        if self._masking == 1:  # it knew no causes
            return self._find(templates, header)
        headers, causes = self._groups
        known = headers.match(templates)[header] if headers else -1
        if known not in causes:
            return -1
        matcher, numbers = causes[known]
        forms = (split_cause(text)[1] for text in (templates.text(group), *templates.messages(group)))
        return next((numbers[found] for form in forms if (found := matcher.alike(form)) >= 0), -1)

    def _find_request(self, text: str) -> int:
        """Which routes have a template of their own differs from log to log, so a wildcard may stand for one."""
        if (exact := self.equal(text)) >= 0:
            return exact
        if self._masking == 1:
            return self.alike(without_route(text))
        route, status_class = route_and_class(text)
        forms, routes = self._requests
        fitting = [
            (abs(len(other) - len(route)), other != route, number)
            for other, other_class, number in routes.get(forms.alike(without_route(text)) if forms else -1, ())
            if other_class == status_class and (covers(other, route) or covers(route, other))
        ]
        return min(fitting)[-1] if fitting else -1

    def alike(self, message: str) -> int:
        """The stored text that a masked message would join, or -1."""
        if (exact := self.equal(message)) >= 0:
            return exact
        for form in dict.fromkeys((message, self._blank(message))):
            near = self._index.near(self._phrase(form))
            if near and near[0][1].is_small:
                return near[0][0] % len(self._stored)
        return -1

    def _find_alike(self, templates: Templates, template_id: int) -> int:
        text = templates.text(template_id)
        if (exact := self.equal(text)) >= 0 or templates.is_named(template_id) or templates.is_free_text(template_id):
            return exact
        for message in templates.messages(template_id)[:COMPARED_MESSAGES]:
            if (found := self.alike(message)) >= 0:
                return found
        first = templates.messages(template_id)[0]
        return self._covering(self._blank(first)) if MASK in shareable_template(first, self._own) else -1

    def _covering(self, message: str) -> int:
        """A stored text whose wildcards take in all that differs. One may stand for a secret and words beside it."""
        for number, stored in enumerate(self._blanked):
            pieces = stored.split(WILDCARD)
            if pieces[0] and message.startswith(pieces[0]) and fnmatchcase(message, "*".join(map(escape, pieces))):
                return number
        return -1

    def equal(self, text: str) -> int:
        return self._exact[text] if text in self._exact else self._exact_blanked.get(self._blank(text), -1)

    def _blank(self, text: str) -> str:
        return shareable_template(text, self._own).replace(MASK, WILDCARD)

    def _matcher_of(self, parts: Iterable[str]) -> "TemplateMatcher":
        return TemplateMatcher(list(parts), own=self._own)

    @cached_property
    def _groups(self) -> "tuple[TemplateMatcher | None, dict[int, tuple[TemplateMatcher, list[int]]]]":
        """A matcher of the stored groups' headers. For each header, a matcher of its causes, and their indexes."""
        by_header: dict[str, dict[int, str]] = defaultdict(dict)
        for number, (header, cause) in enumerate(map(split_cause, self._stored)):
            if cause:
                by_header[header][number] = cause
        causes = ((self._matcher_of(each.values()), list(each)) for each in by_header.values())
        return self._matcher_of(by_header) if by_header else None, dict(enumerate(causes))

    @cached_property
    def _requests(self) -> "tuple[TemplateMatcher | None, dict[int, list[tuple[str, str, int]]]]":
        """A matcher of the stored requests' forms. For each form, the route, class and index of its templates."""
        by_form = defaultdict(list)
        for number, text in enumerate(self._stored):
            if all(parts := route_and_class(text)) and not split_cause(text)[1]:
                by_form[without_route(text)].append((*parts, number))
        return self._matcher_of(by_form) if by_form else None, dict(enumerate(by_form.values()))

    @cached_property
    def _blanked(self) -> list[str]:
        return [self._blank(text) for text in self._stored]

    @cached_property
    def _exact_blanked(self) -> dict[str, int]:
        return _first_places(self._blanked)

    @cached_property
    def _index(self) -> PhraseIndex:
        """Holds each stored text under its number, and its blanked form that much past the last."""
        index = PhraseIndex()
        for number, (stored, blanked) in enumerate(zip(self._stored, self._blanked, strict=True)):
            if number in self._free_text.pools or split_cause(stored)[1] or all(route_and_class(stored)):
                continue
            index.put(number, self._phrase(stored))
            if blanked != stored:
                index.put(len(self._stored) + number, self._phrase(blanked))
        return index


def _first_places(texts: Sequence[str]) -> dict[str, int]:
    return {text: number for number, text in reversed(list(enumerate(texts)))}
