"""Writes the user's conclusions as labelled cases, in the layout that `logscope train --method ranking` reads."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from logscope.analysis.conclusions.reteller import Reteller
from logscope.analysis.findings import Incident, Report
from logscope.atomic_write import DRAFT_PREFIX
from logscope.errors import LogscopeError
from logscope.models.outages.cases import MAX_CASE_RECORDS
from logscope.parsing.base.levels import Level
from logscope.parsing.base.secret_hints import may_hold_secret
from logscope.parsing.options import ReadOptions
from logscope.parsing.time.zones import to_datetime
from logscope.redaction import mask_after, mask_secrets
from logscope.sources.inputs import Inputs
from logscope.store.loading.loader import Loader
from logscope.store.log import Log
from logscope.store.marks.anchors import anchor_of
from logscope.store.query.search import IdArray

VERSION = 1
_MAX_RECORDS = MAX_CASE_RECORDS * 9 // 10  # the trainer may read the same lines as a few more records
_CONTEXT_RECORDS, _CONTEXT_CHARACTERS = 3, 500  # a secret's name may stand on an earlier line
_PATH_PARTS = 3  # folders may name the service, as in pod/cart/app.log
_SHIFT_US = 60_000_000  # more than this is a difference of zones, not of rounding


@dataclass
class Export:
    cases: list[Path] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What was left out, or may mislead the trainer."""


@dataclass(frozen=True)
class _File:
    name: str
    ids: IdArray
    lines: IdArray
    """The line at which each record was written."""


def labelled_incidents(report: Report) -> list[Incident]:
    """Only the user's word is a label. A title alone says nothing that a model could learn."""
    explained = [each for each in report.incidents if {"cause", "suspect"} & set(each.by_user)]
    if not (explained or report.dismissed):
        raise LogscopeError("There is nothing to export. Mark a cause, say where it began, or dismiss an incident.")
    return [*explained, *report.dismissed]


def export_cases(log: Log, report: Report, folder: Path, progress: Callable[[float], None] = lambda _: None) -> Export:
    """One case for each labelled incident, with secrets masked. It replaces an earlier export of the same incident."""
    labelled, export = labelled_incidents(report), Export()
    for number, incident in enumerate(labelled):
        is_failure = not any(incident is each for each in report.dismissed)
        failures = [each for each in report.incidents if each is not incident and each.severity != "low"]
        if (ids := _stretch(log, incident, failures, is_failure)) is None:
            export.remarks.append(
                f"Left out the dismissal at {incident.source}:{incident.line}: a failure overlaps it."
            )
            continue

        def report_share(share: float, done: int = number) -> None:
            progress((done + share) / len(labelled))

        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as scratch:
                draft = Path(scratch, "a", "draft")  # deeper than the trainer looks, in case a crash leaves it
                files = _write_logs(log, ids, draft / "logs", report_share)
                truth = _truth(log, incident if is_failure else None, files, draft / "logs", export.remarks)
                (draft / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
                case = folder / _case_name(log, incident)
                if case.exists():
                    case.rename(draft.with_name("old"))
                export.cases.append(draft.rename(case))
        except OSError as error:
            raise LogscopeError(f"Cannot write a case in {folder}: {error.strerror}.") from error
    export.remarks = list(dict.fromkeys(export.remarks))
    return export


def _stretch(log: Log, incident: Incident, failures: Sequence[Incident], is_failure: bool) -> range | None:
    """The records around an incident, short of other failures: the trainer would learn those as routine."""
    (first, last), others = _extent(incident), list(map(_extent, failures))
    if not is_failure and any(begin <= last and first <= end for begin, end in others):
        return None
    start = max([log.ids.start, *(end + 1 for _, end in others if end < first)])
    stop = min([log.ids.stop, *(begin for begin, _ in others if begin > last)])
    start = max(start, min(first - _MAX_RECORDS // 2, stop - _MAX_RECORDS), incident.record - _MAX_RECORDS + 1)
    return range(start, min(stop, start + _MAX_RECORDS))


def _extent(incident: Incident) -> tuple[int, int]:
    """The user's cause may lie outside the incident."""
    return min(incident.first_record, incident.record), max(incident.last_record, incident.record)


def _case_name(log: Log, incident: Incident) -> str:
    """It depends on where the incident begins, so that a changed conclusion replaces the case."""
    digest = anchor_of(log, max(incident.first_record, log.ids.start)).digest[:8]
    return f"{incident.start:%Y%m%d-%H%M%S}-{digest}" if incident.start else digest


def _write_logs(log: Log, ids: range, folder: Path, progress: Callable[[float], None]) -> list[_File]:
    """One file for each that was read, with its rotated siblings joined."""
    columns, files, done = log.columns(ids), list[_File](), 0
    streams = [info.handle.stream for info in log.sources]
    for stream in dict.fromkeys(streams[source] for source in np.unique(columns.source)):
        own = np.flatnonzero(np.equal(streams, stream)[columns.source])
        name = _file_name(stream, {each.name for each in files})
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        lines, context, unclear = [1], "", 0
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            for batch, texts in log.text_batches(columns.ids[own]):
                lines += (texts.str.count_matches("\n", literal=True) + 1).to_list()
                is_hinted = may_hold_secret(texts)
                for row, (text, hinted) in enumerate(zip(texts, is_hinted, strict=True)):
                    unclear = _CONTEXT_RECORDS if hinted else unclear - 1
                    file.write((mask_after(context, text) if unclear > 0 else text) + "\n")
                    context = f"{context}{text}\n"[-_CONTEXT_CHARACTERS:]
                    progress((done + row) / len(ids))
                done += len(batch)
        if log.has_time:  # a stamp without a year is dated by its file
            os.utime(path, (ended := int(columns.time[own].max()) / 1e6, ended))
        files.append(_File(name, columns.ids[own], np.cumsum(lines)[:-1]))
    return files


def _file_name(stream: str, taken: set[str]) -> str:
    parts = [re.sub(r"[^\w.@-]", "_", each).lstrip(".") for each in mask_secrets(stream).split("/")]
    name = "/".join([each for each in parts if each][-_PATH_PARTS:]) or "log"
    while name in taken:
        name = f"_/{name}"
    return name


def _truth(
    log: Log, failure: Incident | None, files: Sequence[_File], folder: Path, remarks: list[str]
) -> dict[str, object]:
    truth: dict[str, object] = {"version": VERSION, "fault": failure and mask_secrets(failure.headline)}
    shifts = _shifts(log, files, folder)
    if shifts and max(shifts.values()) - min(shifts.values()) > _SHIFT_US:
        remarks.append("The trainer reads stamps without a zone as UTC, so it will see these logs out of step.")
    if failure is None:
        return truth
    service = failure.suspects[0].name if failure.suspects else Reteller(log).service_of(failure.record)
    truth["service"] = mask_secrets(service)
    for file in files:
        if failure.record not in file.ids:
            continue
        if "cause" in failure.by_user:
            truth["lines"] = [[Path(file.name).name, line, line] for line in _cause_lines(log, failure, file)]
        if failure.start and file.name in shifts:
            onset = min(failure.start.timestamp() * 1e6, log.columns(np.array([failure.record])).time[0])
            truth["injected_at"] = to_datetime(round(onset) + shifts[file.name]).isoformat()
    return truth


def _cause_lines(log: Log, failure: Incident, file: _File) -> list[int]:
    """The trainer judges an error by its first line, so the incident's first like the marked one is labelled too."""
    columns, is_marked = log.columns(file.ids), file.ids == failure.record
    is_alike = (columns.event == columns.event[is_marked][0]) & (file.ids >= _extent(failure)[0])
    is_complaint = columns.event_level[is_marked][0] >= Level.WARNING
    return sorted({int(file.lines[is_marked][0]), *file.lines[is_alike & is_complaint][:1].tolist()})


def _shifts(log: Log, files: Sequence[_File], folder: Path) -> dict[str, int]:
    """By file, how much later the trainer will take its times to be. It knows nothing of the user's settings."""
    with closing(Loader(Inputs([str(folder)]), ReadOptions(timezone="UTC"))) as loader:
        again = loader.load()
        columns, shifts = again.columns(), {}
        for file in files if log.has_time and again.has_time else ():
            is_own = np.array([Path(info.handle.path) == (folder / file.name).absolute() for info in again.sources])
            if len(times := columns.time[is_own[columns.source]]):
                shifts[file.name] = int(times.max()) - int(log.columns(file.ids).time.max())
    return shifts
