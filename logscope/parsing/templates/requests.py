"""Takes a request's message apart into its route and its form, which is all the rest.

`"GET /orders/17?page=2 HTTP/1.1" 503` has the route `/orders/<N>` and the form `"GET _route_ HTTP/1.1" _status_`.

In an access record the status is data: it follows the request at once, or has a column or a field. Any other message
that names a request and a status is prose, and is grouped by its statement unless the server failed. Fields for a path
and a status make a request without a method too, if the status is one of HTTP's and not, say, an exit status.
"""

import re
from fnmatch import fnmatchcase
from functools import cache
from glob import escape
from http import HTTPStatus

import polars as pl

from logscope.parsing.base.http import BEFORE_STATUS, GIN_STATUS, METHOD, REQUEST_FIELDS, STATUS_CLASS, STATUS_KEY
from logscope.parsing.base.regex import ascii_only, keeping_regexes
from logscope.parsing.base.secret_hints import may_hold_secret
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, WILDCARD
from logscope.redaction import mask_secrets

ROUTE, STATUS = "_route_", "_status_"

_TARGET = r"""(?:/|https?://)[^ \t"'\\]*"""
_METHOD_AND_TARGET = rf'\b({METHOD} +\\?"?)({_TARGET})'
_REQUEST_LINE = rf'"({METHOD}) ({_TARGET}) HTTP/'
_STATUS_AS_DATA = (
    rf'\b{METHOD} {_TARGET}(?: "?HTTP/[0-9.]+)?\\?"? (?:-> |- )?\d'
    rf'|{GIN_STATUS}\d|{STATUS_KEY}(?:=|\\?": ?)\\?"?\d'
)
_STATUS_IN_PROSE = rf"{STATUS_KEY}: ?\d"
_REASON = "|".join(sorted((re.escape(status.phrase).replace("\\ ", " ") for status in HTTPStatus), reverse=True))
_FILE = r"^([^/]*/)?.*\.[A-Za-z][A-Za-z0-9]{0,4}$"  # only its first folder is kept
_PROGRAM = r"\.(?:php|aspx?|as[hm]x|jsp|cgi|pl|do|json|xml|svc)$"
# Segments are set apart by two slashes here, so that one match does not use up the start of the next.
_SEGMENT_MASKS = (
    (r"/\d+/", "/<N>/"),
    (r"//(?:undefined|null|NaN|None|nil)/", "//<N>/"),  # a client's missing id
    (r"/v\d+(?:\.\d+)?/", "/v<N>/"),
    (r"/(?:[^/]*[%@=~+:,][^/]*|(?:[A-Za-z0-9.]*[g-zG-Z][A-Za-z0-9.]*[-_]){3,}[^/]*)/", f"/{WILDCARD}/"),  # text, a slug
    (r"/([a-z]{4,})\d/", "/${1}<N>/"),  # oauth2
    (
        r"/(?:[^/]*\d[^/]*|[a-fA-F-]{8,}|[^/]{32,}|[^/]*<SECRET>[^/]*|[a-z]*(?:[A-Z]+[a-z]{1,2}){4,}[A-Za-z]*)/",
        "/<ID>/",
    ),
)
_COMBINED_ENDING = rf'({STATUS} [0-9-]+) "[^"]*" "[^"]*"'
_REFERRER_OR_AGENT = r'(^| )"(?:-|[A-Za-z][A-Za-z0-9_.-]*:?/[^"]*)"'
ROUTE_IN_TEMPLATE = r"""(?<![^ "=])/[^ "'\\]*"""
_DEEPEST = 6  # segments
_ANY_STATUS, _HTTP_STATUS, _SERVER_ERROR = 0, 1, 5  # the least class of status at which a request keeps its route


def _key(part: str) -> str:
    names = "|".join(dict.fromkeys(name.rpartition(".")[2] for name in REQUEST_FIELDS[part].split()))
    return rf'\b(?i:{names})(?:=|\\?": ?)\\?"?'


@cache
def _route() -> pl.Expr:
    path = pl.col("target").str.replace("^https?://[^/]*", "").str.replace_all("/+", "/").str.strip_chars("/")
    path = pl.when(path.str.contains(_PROGRAM)).then(path).otherwise(path.str.replace(_FILE, f"${{1}}{WILDCARD}"))
    segments = "/" + path.str.split("/").list.head(_DEEPEST).list.join("//") + "/"
    for pattern, slot in _SEGMENT_MASKS:
        segments = segments.str.replace_all(ascii_only(pattern), slot)
    return "/" + segments.str.replace_all("//", "/", literal=True).str.strip_chars("/")


@cache
def _target_and_form() -> dict[str, pl.Expr]:
    line, message = pl.col("line"), pl.col("message").fill_null("")
    inline, keyed = ascii_only(_METHOD_AND_TARGET), ascii_only(f"({_key('path')})({_TARGET})")
    keyed_method = line.str.extract(ascii_only(rf"{_key('method')}((?i:{METHOD}))\b")).str.to_uppercase()
    is_inline, request_line = message.str.contains(inline), ascii_only(_REQUEST_LINE)
    method = keyed_method.fill_null(line.str.extract(request_line, 1))
    target = (
        pl.when(is_inline).then(message.str.extract(inline, 2))
        .when(keyed_method.is_not_null() | method.is_null()).then(line.str.extract(keyed, 2))
        .otherwise(line.str.extract(request_line, 2))
    )  # fmt: skip
    # A path in the message is cut out in place. Fields beside the message are written after it.
    form = (
        pl.when(is_inline).then(message.str.replace(inline, f"${{1}}{ROUTE}"))
        .when(message.str.contains(keyed)).then(message.str.replace(keyed, f"${{1}}{ROUTE}"))
        .otherwise(pl.concat_str(message, method, pl.lit(ROUTE), separator=" ", ignore_nulls=True))
        .str.replace(ascii_only(rf"({BEFORE_STATUS})\d+\b(?: (?:{_REASON})\b)?"), f"${{1}}{STATUS}")
        .str.replace(_COMBINED_ENDING, f'${{1}} "{WILDCARD}" "{WILDCARD}"')
        .str.replace_all(_REFERRER_OR_AGENT, f'${{1}}"{WILDCARD}"')
        .str.head(LONGEST_MESSAGE // 2)
    )  # fmt: skip
    is_prose = ~pl.col("has_status") & ~line.str.contains(ascii_only(_STATUS_AS_DATA))
    least_class = (
        pl.when(is_prose).then(_SERVER_ERROR).when(is_inline | method.is_not_null()).then(_ANY_STATUS)
        .otherwise(_HTTP_STATUS)
    )  # fmt: skip
    return {"target": target.str.replace("[?#;].*", ""), "form": form, "least_class": least_class}


def _without_secrets(texts: pl.Series) -> pl.Series:
    suspects = texts.filter(may_hold_secret(texts)).unique()
    return texts.replace(suspects, [mask_secrets(text) for text in suspects]) if len(suspects) else texts


@keeping_regexes
def find_requests(parts: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `form` and `route` of each answered request, for rows of `line`, `message`, `status`.

    One whose class of status is below its `least_class` is to be grouped as any other message.
    """
    has_status = pl.col("status").str.contains("^[0-9]+$").fill_null(False)
    found = (
        parts.lazy()
        .with_row_index("row")
        .filter(has_status | pl.col("line").str.contains(ascii_only(f"{_STATUS_AS_DATA}|{_STATUS_IN_PROSE}")))
        .select_seq("row", "line", "message", has_status=has_status)
        .collect(engine="in-memory")
    )
    if not found.is_empty():
        found = found.lazy().select_seq("row", **_target_and_form()).collect(engine="in-memory").drop_nulls()
    if found.is_empty():
        return found
    form = pl.col("form")
    for mark in (ROUTE, STATUS):
        form = pl.when(form.str.contains(mark, literal=True)).then(form).otherwise(form + f" {mark}")
    safe = found.with_columns(map(_without_secrets, found.select("target", "form")))
    columns = safe.lazy().select_seq("row", "least_class", form=form.str.strip_chars(), route=_route())
    return columns.collect(engine="in-memory")


def request_text(form: str, route: str, status_class: int) -> str:
    """The text of a template. The class is the hundreds of the status, or 0 if that is no HTTP status."""
    return form.replace(STATUS, f"{status_class}xx" if status_class else "<N>", 1).replace(ROUTE, route, 1)


def route_and_class(template: str) -> tuple[str, str]:
    """Each is empty if the template has none. Other paths are masked, so only a route begins with a slash."""
    route, status_class = re.search(ROUTE_IN_TEMPLATE, template), re.search(STATUS_CLASS, template)
    return route[0] if route else "", status_class[0] if status_class else ""


def without_route(template: str) -> str:
    """A request's template as plain masking would give it."""
    return re.sub(STATUS_CLASS, "<N>", re.sub(ROUTE_IN_TEMPLATE, "<PATH>", template, count=1), count=1)


def covers(route: str, other: str) -> bool:
    return fnmatchcase(plain_route(other), "*".join(map(escape, plain_route(route).split(WILDCARD))))


def plain_route(route: str) -> str:
    """An id may happen to have only digits."""
    return route.replace("<ID>", "<N>")
