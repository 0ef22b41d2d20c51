"""The names that structured logs give to their time, level, message and status, likeliest first."""

import re
from collections.abc import Collection, Iterable

import polars as pl

from logscope.parsing.base.http import REQUEST_FIELDS
from logscope.parsing.base.levels import from_opentelemetry, from_python, from_zero_to_four, level_word, stated_level

ROLES = {
    "time": "@timestamp _time timestamp time ts @t t.$date __realtime_timestamp timemillis datetime asctime"
    " eventtime logtime time_iso8601 time_local timegenerated timecreated dateandtime startutc start_time"
    " instant.epochsecond t unixtime timeunixnano event_time log_time time_stamp date"
    " record.time.repr timewritten timestamp.seconds timestampseconds time.seconds ts.seconds"
    " timestamp.secs_since_epoch time.secs_since_epoch epochsecond time_sec ts_sec tv_sec observedtimeunixnano"
    " created",
    "nanos": "instant.nanoofsecond timestamp.nanos timestampnanos time.nanos ts.nanos timestamp.nanos_since_epoch"
    " time.nanos_since_epoch nanoofsecond nanos nanoseconds nsec time_nsec ts_nsec tv_nsec timestamp_nanos",
    "level": "leveldisplayname level_name levelname level log.level severity severitytext severity_text loglevel"
    " @l @level lvl s"
    " error_severity entrytype log_level l priority record.level.name detected_level labels.level"
    " labels.detected_level fields.level fields.detected_level",
    "python_level": "levelno record.level.no",
    "otel_level": "severitynumber severity_number",
    "azure_level": "severitylevel",
    "datadog_level": "status @status",  # where it holds a level's name
    "message": "message msg @m renderedmessage @message @mt messagetemplate short_message logevent.message"
    " fields.message record.message textpayload jsonpayload.message jsonpayload.msg content event text body log"
    " description details m _raw displaymessage logmessage formattedmessage",
    "line": "line _source",  # Loki's line and Kibana's whole document; but `line` is more often a number
    "status": f"{REQUEST_FIELDS['status']} httprequest.status",
    "method": f"{REQUEST_FIELDS['method']} httprequest.requestmethod protopayload.method",
    "path": f"request {REQUEST_FIELDS['path']} httprequest.requesturl protopayload.resource",
    # An audit record, such as CloudTrail's, has these in place of a message.
    "action": "eventname detail.eventname protopayload.methodname operationname",
    "refusal": "errorcode detail.errorcode",
    "reason": "errormessage detail.errormessage protopayload.status.message",
}
_STANDS_IN_FOR = {
    **dict.fromkeys(("line", "method", "path", "reason"), ("message",)),
    **dict.fromkeys(("action", "refusal"), ("message", "level")),
    **dict.fromkeys(("python_level", "otel_level", "azure_level", "datadog_level"), ("level",)),
    "nanos": ("time",),
}
_NUMBERINGS = {"python_level": from_python, "otel_level": from_opentelemetry, "azure_level": from_zero_to_four}


def _plain(name: str) -> str:
    return re.sub(r"^_source\.| *[(\[].*[)\]]$| ", "", name.lower())


def names_for(role: str, available: Iterable[str]) -> list[str]:
    """Those of the available names that can play a role, in any case, likeliest first."""
    wanted = ROLES[role].split()
    return sorted((name for name in available if _plain(name) in wanted), key=lambda name: wanted.index(_plain(name)))


def roles_needed(names: Collection[str]) -> list[str]:
    return [role for role in ROLES if role in names or any(name in names for name in _STANDS_IN_FOR.get(role, ()))]


def by_role(values: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """Picks each role's value from columns of text. A request or an audited action stands in for a missing message."""

    def first(role: str) -> pl.Expr:
        return pl.coalesce([pl.nth(values.columns.index(n)) for n in names_for(role, values.columns)] or [_NOTHING])

    request = pl.concat_str(first("method"), first("path"), first("status"), separator=" ", ignore_nulls=True)
    picked = {role: first(role) for role in ("time", "level", "status")}
    spelled = {name.lower(): pl.nth(place) for place, name in enumerate(values.columns)}
    if "date" in spelled and "time" in spelled:
        dated = (spelled["date"] + " " + picked["time"]).fill_null(picked["time"])
        picked["time"] = pl.when(picked["time"].str.contains("^[0-9][0-9]?:")).then(dated).otherwise(picked["time"])
    if names_for("nanos", values.columns):
        seconds, nanos = picked["time"], first("nanos")
        apart = seconds.str.contains("^[0-9]{10}$") & nanos.str.contains("^[0-9]{1,9}$")
        picked["time"] = pl.when(apart).then(seconds + "." + nanos.str.zfill(9)).otherwise(seconds)
    for role, convert in _NUMBERINGS.items():
        if names_for(role, values.columns):  # these programs may name a level as they like, but not number it so
            named = pl.when(stated_level(picked["level"]) > 0, picked["level"].str.contains("^[^0-9]"))
            picked["level"] = pl.coalesce(named.then(picked["level"]), convert(first(role)), picked["level"])
    if names_for("datadog_level", values.columns):
        picked["level"] = picked["level"].fill_null(level_word(first("datadog_level")))
    picked["message"] = pl.coalesce(first("message"), pl.when(first("path").is_not_null()).then(request))
    if names_for("line", values.columns):
        picked["message"] = picked["message"].fill_null(
            pl.when(~first("line").str.contains("^[0-9]+$")).then(first("line"))
        )
    if names_for("action", values.columns):
        action, refusal = first("action"), first("refusal")
        outcome = pl.concat_str(action, refusal, first("reason"), separator=": ", ignore_nulls=True)
        picked["message"] = picked["message"].fill_null(pl.when(action.is_not_null()).then(outcome))
        was_refused = action.is_not_null() & refusal.str.contains("^[A-Za-z]")  # a number may be 0, for success
        picked["level"] = picked["level"].fill_null(pl.when(was_refused).then(pl.lit("error")))
    if names_for("reason", values.columns):
        picked["message"] = picked["message"].fill_null(first("reason"))
    wanted = {role: value for role, value in picked.items() if role in names}
    return values.with_columns(**wanted).select(list(wanted))


_NOTHING = pl.lit(None, pl.String)
