"""Copies a `Window` out of the log. It reads the text of only a bounded sample of the records."""

from dataclasses import replace

import numpy as np
import polars as pl

from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.baseline.trail import Trail
from logscope.analysis.diagnosis import phrases
from logscope.analysis.diagnosis.names import Writer, bare_name, without_replica, writer_in, writer_of
from logscope.analysis.diagnosis.phrases import FailedCall, Says
from logscope.analysis.diagnosis.window import Flags, Ints, Window, rows_by, spread_over
from logscope.analysis.diagnosis.workers import with_workers_known
from logscope.analysis.ranking.parameters import UNTIMED_STEP_US
from logscope.analysis.remembering import remembering
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.http import is_request
from logscope.parsing.base.levels import Level
from logscope.parsing.base.regex import ascii_only, keeping_regexes
from logscope.redaction import mask_secrets
from logscope.store.columns import Columns
from logscope.store.log import Log
from logscope.store.query.windows import session_keys

_SERVICE_FIELDS = (
    "service.name resource.service.name kubernetes.container_name container_name pod service container"
    " _systemd_unit unit syslog_identifier program app_name appname app"
)
_ID_KEY = ascii_only(r"(?i:trace|request|req|correlation)[_. -]?(?i:id)\W{1,6}")
_REQUEST_ID = _ID_KEY + ascii_only(r"[0-9A-Za-z][\w-]{5,}|\b00-[0-9a-f]{32}-[0-9a-f]{16}")  # or a W3C traceparent
_PROBED_RECORDS = 200  # enough to tell whether a field or an id is in common use
_GLANCED_RECORDS = 16  # for each stream; enough to meet a field that half of the records have
_LEAST_SHARE_NAMED = 0.5
_LEAST_SHARE_WITH_ID = 0.1
_LEAST_SHARE_STAMPED = 0.02
_MAX_WRITERS = 500  # a field with more values names something other than services
_SAMPLE_OF_EACH = 16  # records of one template from one writer
_SAMPLE = 400  # records of each kind of statement
_TEMPLATE_CHARACTERS = 400
_TEXT_CHARACTERS = 1200
_FRAME = r"(?m)^(?:\S+ )?\s+(?:at |File |from |\.\.\. ).*\n?"
_QUIET_RECORDS = 3  # a service lists its settings once for each start


@keeping_regexes
def read_window(log: Log, ids: range, baseline: Baseline | None, session: str | None, totals: Ints) -> Window:
    """`totals` are the records of each template in the whole log."""
    columns = log.columns(ids)
    writers, writer = writers_of(log, columns)
    template, level = columns.template.astype(np.int64), columns.event_level.astype(np.int64)
    present = np.flatnonzero(np.bincount(template))
    templates = {number: log.templates.text(number) for number in present.tolist()}
    says_by_template = np.zeros(present[-1] + 1, np.int64)
    says_by_template[present] = what_they_say(list(templates.values()))
    says = says_by_template[template]
    kind = template * len(writers) + writer
    has_trace = columns.flags & int(Flag.TRACE) > 0

    def messages(what: Says, of_each: int) -> dict[int, str]:
        rows = _sample(kind, np.flatnonzero(says & int(what)), of_each)
        texts = log.messages(rows + ids.start).fill_null("").str.slice(0, _TEXT_CHARACTERS).str.to_lowercase()
        return dict(zip(rows.tolist(), texts, strict=True))

    may_be_call = (says & int(Says.FAILED_CALL) > 0) | (level >= Level.WARNING)
    time, undated = _times(log, columns)
    is_refused = np.zeros(len(says_by_template), np.bool_)
    is_refused[present] = ["4xx" in text and is_request(text) for text in templates.values()]
    settings = messages(Says.READY | Says.ADDRESS, _QUIET_RECORDS)
    window = Window(
        ids=ids,
        writers=writers,
        writer=writer,
        time=time,
        has_time=log.has_time,
        undated=undated,
        line=columns.line.astype(np.int64),
        template=template,
        level=level,
        says=says,
        has_trace=has_trace,
        is_request=columns.flags & int(Flag.SERVER_ERROR) > 0,
        is_refused=is_refused[template],
        in_baseline=baseline.counts(log.templates, columns.event) > 0 if baseline else None,
        trail=_trail(log, ids, writers, writer, session),
        usual_trail=_usual_trail(log, baseline) if baseline else None,
        templates=templates,
        outside=_outside(totals, np.bincount(template)),
        calls=_calls(log, ids, _sample(kind, np.flatnonzero(may_be_call), _SAMPLE_OF_EACH)),
        exits={row: told for row, text in messages(Says.EXIT, _SAMPLE).items() if (told := phrases.exit_of(text))},
        listening={
            row: phrases.listening_addresses(text) for row, text in settings.items() if says[row] & int(Says.READY)
        },
        named=[
            each for row, text in settings.items() if not may_be_call[row] for each in phrases.named_addresses(text)
        ],
        unheard=_unheard(log, writers),
    )
    return with_workers_known(window)


def _outside(totals: Ints, inside: Ints) -> Ints:
    """In a tail, a record's template may change after it was counted."""
    return np.asarray(np.maximum(np.pad(totals, (0, len(inside)))[: len(inside)] - inside, 0))


def _unheard(log: Log, writers: list[Writer]) -> tuple[str, ...]:
    merged = {writer_in(log, stream).service for stream in log.streams} if len(writers) > len(log.streams) else set()
    opened = {writer_in(log, stream).service for stream in list(log.opened)}
    return tuple(sorted(opened - merged - {each.service for each in writers}))


def _times(log: Log, columns: Columns) -> tuple[Ints, Flags]:
    """The time of each record, and whether that is only an estimate, as its source has no stamps."""
    undated = np.zeros(len(columns), np.bool_)
    if not log.has_time:
        return columns.ids * UNTIMED_STEP_US, undated
    stamped = columns.flags & int(Flag.NO_STAMP) == 0
    lacking = np.flatnonzero(np.bincount(columns.source, stamped) < _LEAST_SHARE_STAMPED * np.bincount(columns.source))
    if not len(lacking) or (undated := np.isin(columns.source, lacking)).all():
        return columns.time, undated
    time, dated = columns.time.copy(), columns.time[~undated]
    for rows in rows_by(columns.source[undated].astype(np.int64), np.flatnonzero(undated)).values():
        time[rows] = np.linspace(dated.min(), dated.max(), len(rows) + 1)[1:]
    return time, undated


def read_trail(log: Log, ids: range, session: str | None) -> Trail | None:
    """None unless the records come from several services and carry request ids."""
    return _trail(log, ids, *writers_of(log, log.columns(ids)), session) if ids else None


@keeping_regexes
def has_trail(log: Log, ids: range, session: str | None) -> bool:
    """Whether `read_trail` would find one, judged by a few records."""
    probed = spread_over(np.arange(ids.start, ids.stop), _PROBED_RECORDS)
    if not (log.has_time and _has_request_ids(log, probed, session)):
        return False
    columns = log.columns(probed)
    by_name = {writer_in(log, log.streams[stream]).service for stream in np.unique(columns.stream).tolist()}
    return len(by_name) > 1 or len({each.service for each in writers_of(log, columns)[0]}) > 1


def _trail(log: Log, ids: range, writers: list[Writer], writer: Ints, session: str | None) -> Trail | None:
    services = list(dict.fromkeys(each.service for each in writers))
    if len(services) < 2 or not log.has_time or (request := _requests(log, ids, session)) is None:
        return None
    columns, service = log.columns(ids), np.array([services.index(each.service) for each in writers])[writer]
    level = np.where(columns.flags & int(Flag.SERVER_ERROR), Level.INFO, columns.level)  # a 5xx is only a symptom
    return Trail(services, service, request, columns.time.copy(), columns.template.astype(np.int64), level)


def _usual_trail(log: Log, baseline: Baseline) -> Trail | None:
    if baseline.trail is None:
        return None
    matched = baseline.match(log.templates)
    known = np.flatnonzero(matched >= 0)
    size = max(int(baseline.trail.template.max()), *baseline.template_ids) + 1
    here = np.arange(size) + len(matched)  # a template that this log lacks gets an id of its own
    here[np.array(baseline.template_ids)[matched[known]]] = known
    return replace(baseline.trail, template=here[baseline.trail.template])


def what_they_say(templates: list[str]) -> Ints:
    return np.array(_says(templates), np.int64)


@remembering
def _says(templates: list[str]) -> list[int]:
    texts = pl.Series(templates, dtype=pl.String).str.slice(0, _TEMPLATE_CHARACTERS).str.to_lowercase()
    says = np.zeros(len(templates), np.int64)
    for what, pattern in phrases.PATTERNS.items():
        says |= texts.str.contains(ascii_only(pattern)).to_numpy() * int(what)
    return list(says)


def _sample(kind: Ints, rows: Ints, of_each: int) -> Ints:
    """Some rows of each kind. Where there are many kinds each gets fewer, and then the rarest get none."""
    kinds = sorted(rows_by(kind[rows], rows).values(), key=len, reverse=True)[:_SAMPLE]
    chosen, room = [rows[:0]], _SAMPLE
    for left, own in zip(range(len(kinds), 0, -1), reversed(kinds), strict=True):
        chosen.append(spread_over(own, max(2, min(of_each, room // left))))
        room -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def _calls(log: Log, ids: range, rows: Ints) -> dict[int, FailedCall | None]:
    calls: dict[int, FailedCall | None] = dict.fromkeys(rows.tolist())
    if not calls:
        return calls
    written = log.texts(rows + ids.start)
    failed = written.str.to_lowercase().str.contains(ascii_only(rf'{phrases.PATTERNS[Says.FAILED_CALL]}|" 50[24] '))
    rows, texts = rows[failed.to_numpy()], written.filter(failed)
    is_secret: dict[str, bool] = {}
    for row, whole, text in zip(rows.tolist(), texts, texts.str.replace_all(ascii_only(_FRAME), ""), strict=True):
        # A long trace has its root cause at one end or the other.
        ends = text if len(text) <= 2 * _TEXT_CHARACTERS else f"{text[:_TEXT_CHARACTERS]}\n{text[-_TEXT_CHARACTERS:]}"
        lower = ends.lower()
        if call := phrases.failed_call(lower, whole[-_TEXT_CHARACTERS:].lower()) or phrases.failed_proxying(lower):
            # A host becomes a suspect's name, where no report could tell that it was part of a secret.
            if new := {each.host for each in call.addresses} - is_secret.keys():
                masked = mask_secrets(ends).lower()
                is_secret |= {host: host not in masked for host in new}
            calls[row] = replace(call, addresses=tuple(each for each in call.addresses if not is_secret[each.host]))
    return calls


def writers_of(log: Log, columns: Columns) -> tuple[list[Writer], Ints]:
    """One writer for each stream, or for each value of the field that tells a merged stream's services apart."""
    streams = np.flatnonzero(np.bincount(columns.stream))
    writers = [writer_in(log, log.streams[stream]) for stream in streams.tolist()]
    writer = np.searchsorted(streams, columns.stream).astype(np.int64)
    everyone = np.arange(len(columns))
    if not (names := _service_fields(log, columns.ids[spread_over(everyone, _GLANCED_RECORDS * len(streams))])):
        return writers, writer
    probed = spread_over(everyone, _PROBED_RECORDS)
    fields = log.field_texts(columns.ids[probed], names)
    spelled = {name.lower(): name for name in names}
    for number, own in rows_by(writer[probed]).items():
        if log.streams[streams[number]] in log.stated_services:
            continue
        for name in (spelled[each] for each in _SERVICE_FIELDS.split() if each in spelled):
            values = fields[name].gather(own).drop_nulls()
            # The only stream of a log may be named for its service by the field alone.
            if len(values) >= _LEAST_SHARE_NAMED * len(own) and values.n_unique() > (len(streams) > 1):
                rows = np.flatnonzero(writer == number)
                values = log.field_texts(columns.ids[rows], [name]).to_series().fill_null("")
                if len(named := values.unique().sort()) <= _MAX_WRITERS:
                    writer[rows] = len(writers) + values.rank("dense").to_numpy().astype(np.int64) - 1
                    writers += [_named_writer(each) if each else writers[number] for each in named]
                break
    used = np.flatnonzero(np.bincount(writer))
    return [writers[number] for number in used.tolist()], np.searchsorted(used, writer).astype(np.int64)


def _service_fields(log: Log, records: Ints) -> list[str]:
    """Those that some of these records have, as they spell them. Reading all fields would take far longer."""
    names, records = _SERVICE_FIELDS.split(), spread_over(records, _PROBED_RECORDS)
    written = log.texts(records).str.extract_many(names, ascii_case_insensitive=True, overlapping=True)
    fields = log.field_texts(records, sorted({*names, *written.explode().drop_nulls().unique()}))
    return [each.name for each in fields if each.count()]


def _named_writer(value: str) -> Writer:
    if "/" in value.strip("/"):
        return writer_of(value)
    name = bare_name(value)
    return Writer(without_replica(name) if name.endswith(("-1", "_1")) else name)


def _requests(log: Log, ids: range, session: str | None) -> Ints | None:
    if not _has_request_ids(log, spread_over(np.arange(ids.start, ids.stop), _PROBED_RECORDS), session):
        return None
    found = _request_ids(log, ids, session)
    _, firsts, numbers = np.unique(found.hash().to_numpy(), return_index=True, return_inverse=True)
    return np.where(found.is_null().to_numpy(), -1, firsts[numbers])  # numbers that rise with time sort quickly


def _has_request_ids(log: Log, probed: Ints, session: str | None) -> bool:
    return _request_ids(log, probed, session).count() >= _LEAST_SHARE_WITH_ID * len(probed)


def _request_ids(log: Log, records: range | Ints, session: str | None) -> pl.Series:
    if session:
        found_keys = session_keys(log, session, records).unique("id", keep="first")
        wanted = pl.DataFrame({"id": log.columns(records).ids})
        return wanted.join(found_keys, on="id", how="left", maintain_order="left")["key"]
    # Cutting the id out of a match is several times as quick as capturing it in a group.
    found = pl.concat(texts.str.extract_all(_REQUEST_ID).list.first() for _, texts in log.text_batches(records))
    return found.str.slice(3, 32).zip_with(found.str.starts_with("00-"), found.str.replace(f"^{_ID_KEY}", ""))
