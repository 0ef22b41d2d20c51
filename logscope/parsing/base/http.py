"""How logs write an HTTP request: its status in text, and the names of its fields."""

import re
from functools import lru_cache

from logscope.parsing.base.regex import ascii_only

METHOD = "(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
STATUS_KEY = "(?i:status|status_?code|response_code)"
GIN_STATUS = r"\[GIN\] [^|]+\| *"
# What comes before a status. Its quotes are escaped where a container runtime has wrapped the line.
BEFORE_STATUS = (
    rf'(?:HTTP/[0-9.]+\\?"? (?:status: |- )?|\b{METHOD} \S+ (?:-> |- )?'
    rf'|{GIN_STATUS}|{STATUS_KEY}\\?"?[=:] ?\\?"?)'
)
STATUS_IN_DIGITS = ascii_only(rf"{BEFORE_STATUS}\d")
STATUS_CODE = ascii_only(rf"{BEFORE_STATUS}(?P<status>[1-5]\d\d)\b")
SERVER_ERROR = ascii_only(rf"{BEFORE_STATUS}5\d\d\b")
CLIENT_ERROR = ascii_only(rf"{BEFORE_STATUS}4\d\d\b")
STATUS_CLASS = r"\b[1-5]xx\b"
"""What a request's template has in place of the status."""
_REQUEST_TEMPLATE = re.compile(rf'^"({METHOD}|<\*>) |\b{METHOD} \S+( HTTP/\S+)? (<N>|\d{{3}})|^(?=.*/).*{STATUS_CLASS}')

REQUEST_FIELDS = {
    "status": "status statuscode status_code http_status sc-status res.statuscode response.status http.status_code"
    " http.response.status_code response_code downstreamstatus",
    "method": "method request_method cs-method requestmethod http_method http.method http.request.method"
    " request.method",
    "path": "path uri url request_uri cs-uri-stem cs-uri requestpath request.uri url.original",
}
"""The names that structured logs give to each part of a request, in lower case and likeliest first."""


@lru_cache(maxsize=1 << 14)
def is_request(template: str) -> bool:
    """Whether this is a line of an access log. Its level comes from its status, and any visitor can make a new one."""
    return bool(_REQUEST_TEMPLATE.search(template[:400]))
