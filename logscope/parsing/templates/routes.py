"""Gives each request a template for its form, its route and the class of its status.

Visitors choose paths, so only so many routes are admitted. A segment that finds no room becomes a wildcard, as in
`/users/<*>/cart`. A 4xx does not show that a route exists, so few are admitted, and a scanner's paths end in `/<*>`.
A route that was turned away and then repeats is admitted after all, and its earlier records follow it.
"""

from collections import defaultdict

from logscope.parsing.templates.assignment import SETTLED
from logscope.parsing.templates.miner import TemplateTable
from logscope.parsing.templates.requests import plain_route, request_text
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import WILDCARD

_CLIENT_ERROR = 4
_REPEATS = 10  # scanners try a path a few times
_BRANCHES = 12  # under one path; more names than this in one place are likely to be values
_FREQUENT_BRANCHES = 40  # a large API has that many resources
_REFUSED_ROUTES = 5  # enough for a short log to show each of its 4xx
_SEGMENTS, _FREQUENT_SEGMENTS = 80, 600  # in the whole tree
_MAX_FORMS = 300  # past this they hold free text, which the ordinary miner pools
_REMEMBERED_FORMS = 50_000

_Tree = dict[str, "_Tree"]


class Routes:
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._forms = TemplateTable()
        self._form_ids: dict[str, int] = {}
        self._by_form: dict[int, dict[tuple[str, int], tuple[int, str]]] = defaultdict(dict)
        """Each template's id and route, by its route without the kinds of id, and its class."""
        self._root: _Tree = {}
        self._segments = self._refused = 0

    def assign(self, form: str, route: str, status_class: int, level: int) -> tuple[int, int]:
        """The template id and the ticket for one more record. The form is masked."""
        if (form_id := self._form_id(form)) is None:
            return self._templates.assign(request_text(form, "<PATH>", status_class), level)
        admitted = self._admit(route, status_class)
        template = self._template(form_id, admitted, status_class, level)
        key = (request_text(form, route, status_class), level)
        if admitted != route:
            repeats, ticket = self._templates.hold(*key, template)
            if repeats < _REPEATS:
                return template, ticket
            template = self._template(form_id, self._admit(route, status_class, repeats=True), status_class, level)
        self._templates.settle(*key, template)
        return template, SETTLED

    def _admit(self, route: str, status_class: int, *, repeats: bool = False) -> str:
        """The route, with a wildcard for each segment that has no room."""
        tree, kept = self._root, []
        is_refused = status_class == _CLIENT_ERROR and not repeats
        may_grow = self._segments < (_FREQUENT_SEGMENTS if repeats else _SEGMENTS)
        may_grow &= not is_refused or self._refused < _REFUSED_ROUTES
        before = self._segments
        for segment in route[1:].split("/"):
            name = plain_route(segment)
            has_room = may_grow and len(tree) < (_FREQUENT_BRANCHES if repeats else _BRANCHES)
            if not (has_room or name in tree or name in ("", "<N>")):
                segment = name = WILDCARD
            kept.append(segment)
            if name == WILDCARD and (tree is self._root or not (may_grow or name in tree)):
                break
            if name not in tree:
                if not may_grow:
                    kept[-1] = WILDCARD if name else name
                    break
                self._segments += 1
            tree = tree.setdefault(name, {})
        self._refused += is_refused and self._segments > before
        return "/" + "/".join(kept)

    def _template(self, form_id: int, route: str, status_class: int, level: int) -> int:
        known, key = self._by_form[form_id], (plain_route(route), status_class)
        if key not in known:
            text = request_text(self._forms.text(form_id), route, status_class)
            known[key] = self._templates.add_request(text, level), route
        return known[key][0]

    def _form_id(self, form: str) -> int | None:
        if (form_id := self._form_ids.get(form)) is not None:
            return form_id
        revision = self._forms.revision
        if (form_id := self._forms.add(form) if len(self._forms) < _MAX_FORMS else self._forms.find(form)) is None:
            return None
        if self._forms.revision != revision:
            for (_, status_class), (template, route) in self._by_form[form_id].items():
                self._templates.reword(template, request_text(self._forms.text(form_id), route, status_class))
        if len(self._form_ids) < _REMEMBERED_FORMS:
            self._form_ids[form] = form_id
        return form_id
