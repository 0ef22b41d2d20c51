"""Each request's route, as its programmer would write it: `GET /v1/orders/:id`.

A request's template already holds its route, so text is read only to restore a version number.
"""

import re
from collections.abc import Hashable
from functools import lru_cache

import numpy as np
import polars as pl

from logscope.parsing.base.http import METHOD
from logscope.parsing.templates.requests import route_and_class
from logscope.parsing.templates.table import SLOT, WILDCARD, Templates
from logscope.store.columns import Ids
from logscope.store.log import Log

_METHOD = re.compile(rf"\b{METHOD}\b")
_VERSIONED = re.compile(r"/([a-z]+)<N>(?=/|$)")  # v1, oauth2


class Routes:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_template, self._versioned = _routes_of(log.templates, (log.templates.revision, len(log.templates)))

    def are_requests(self, ids: Ids) -> pl.Series:
        return self._by_template.is_not_null().gather(self._log.columns(ids).template)

    def read(self, ids: Ids) -> pl.Series:
        """Null for a record that reports no answered request."""
        columns = self._log.columns(ids)
        routes = self._by_template.gather(columns.template)
        for name in self._versioned:
            masked = f"/{name}<N>"
            if len(rows := np.flatnonzero(routes.str.contains(masked, literal=True).fill_null(False).to_numpy())):
                written = self._log.texts(columns.ids[rows]).str.extract(rf"/{name}[0-9]+(?:\.[0-9]+)?", 0)
                before, after = routes.gather(rows).str.splitn(masked, 2).struct.unnest()
                routes = routes.scatter(rows, before + written.fill_null(masked) + after)
        return routes


@lru_cache(maxsize=1)  # a filter asks again for each block of records
def _routes_of(templates: Templates, revision: Hashable) -> tuple[pl.Series, set[str]]:
    """Each template's route, and the names that a version number follows in them."""
    routes = [_route_in(templates.text(templates.header_of(each))) for each in range(len(templates))]
    versioned = {name for route in routes if route for name in _VERSIONED.findall(route)}
    return pl.Series("route", routes, pl.String), versioned


def _route_in(template: str) -> str | None:
    if "xx" not in template:  # a quick way past most templates
        return None
    method, (route, status_class) = _METHOD.search(template), route_and_class(template)
    if not (method and route and status_class):
        return None
    return f"{method[0]} {'/'.join(map(_segment, route.split('/')))}"


def _segment(masked: str) -> str:
    if masked == WILDCARD:
        return "*"
    return ":id" if re.search(SLOT, masked) and not _VERSIONED.match(f"/{masked}") else masked
