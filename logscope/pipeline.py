"""Turns settings into a loader and an investigation. The CLI, the TUI and the Python API all start here."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from logscope.config import Settings, load_settings, unknown_name
from logscope.errors import LogscopeError, Notice
from logscope.parsing.formats.protocol import RegexFormat
from logscope.parsing.options import ReadOptions, SourceClock
from logscope.parsing.time.stamp_reading import SECOND
from logscope.parsing.time.user_times import parse_moment
from logscope.parsing.time.zones import to_datetime
from logscope.plugin_host.guards import GuardedFormat, ThirdPartyLoader
from logscope.plugin_host.registry import Registry, registry_of
from logscope.sources.base.names import is_url
from logscope.sources.inputs import SPOOL_BYTES, Inputs
from logscope.store.loading.loader import Loader
from logscope.store.log import Log

if TYPE_CHECKING:
    from logscope.analysis.baseline.profile import Baseline
    from logscope.analysis.investigation import Investigation
    from logscope.api import Connector, Detector, Miner, Report
    from logscope.store.query.filters import Filter

Path = str | os.PathLike[str]

_SMALL_SPOOL_BYTES = 192 << 20  # below this, the loader's usual batch and its reading ahead could overrun the spool


def registry_for(settings: Settings) -> Registry:
    return registry_of(settings.plugin)


def read_options(settings: Settings) -> ReadOptions:
    own_formats = [RegexFormat(name, pattern) for name, pattern in settings.formats.items()]
    for layout in own_formats:
        layout.check()
    return ReadOptions(
        timezone=settings.timezone,
        date_order=settings.date_order,
        since=settings.since,
        until=settings.until,
        template_field=settings.template_field,
        first_column_labels=settings.first_column_labels,
        times=settings.times,
        formats=[*own_formats, *registry_for(settings).formats()],
        miner=_miner(settings),
        clocks={
            glob: SourceClock(clock.get("timezone"), clock.get("offset_seconds", 0.0))
            for glob, clock in settings.sources.items()
        },
    )


def _miner(settings: Settings) -> Miner | None:
    if settings.miner is None:
        return None
    miners = {miner.name: miner for miner in registry_for(settings).miners()}
    if settings.miner not in miners:
        raise unknown_name("No miner", settings.miner, list(miners))
    return miners[settings.miner]


def _spool_bytes(settings: Settings) -> int:
    return settings.spool_mb << 20 if settings.spool_mb else SPOOL_BYTES


def unanalysed_bytes(settings: Settings) -> int:
    """How many bytes a tail may read between analyses. With many more, records could age out unseen."""
    return _spool_bytes(settings) // 4


def _filters(settings: Settings) -> list[Filter]:
    from logscope.store.query.filters import parse_filter

    return [parse_filter(text) for text in settings.filter]


def connectors_for(paths: Sequence[str], settings: Settings) -> dict[str, Connector]:
    return registry_for(settings).connectors() if any(map(is_url, paths)) else {}


def open_log(
    paths: Sequence[Path],
    settings: Settings,
    *,
    follow: bool = False,
    stdin_fd: int = 0,
    also: Sequence[Connector] = (),
) -> Loader:
    """`also` are connectors that come before the installed ones."""
    if settings.filter:
        _filters(settings)  # a bad one is refused before a long read
    options = read_options(settings)
    names = [os.fspath(path) for path in paths]
    spool_bytes = _spool_bytes(settings)
    connectors = connectors_for(names, settings) | {each.scheme: each for each in also}
    since = None
    if settings.since and connectors:
        since = parse_moment(settings.since, settings.timezone, int(time.time() * SECOND))
    inputs = Inputs(
        names,
        follow=follow,
        encoding=settings.encoding,
        spool_bytes=spool_bytes,
        stdin_fd=stdin_fd,
        connectors=connectors,
        since=to_datetime(since) if since else None,
    )
    small_spool = follow and spool_bytes < _SMALL_SPOOL_BYTES
    loader = Loader(inputs, options, batch_bytes=spool_bytes // 8) if small_spool else Loader(inputs, options)
    loader.log.notices.extend(registry_for(settings).notices)
    for layout in options.formats:
        if isinstance(layout, GuardedFormat):
            layout.notices = loader.log.notices
    return loader


def choose_detectors(settings: Settings) -> list[Detector]:
    """The default detectors or those named, then the models' own, with their options set."""
    return _choose_detectors(settings, [])[0]


def _choose_detectors(settings: Settings, notices: list[Notice]) -> tuple[list[Detector], set[str]]:
    """The detectors, and the names of those that are not built in."""
    from logscope.plugin_host.detector_options import configure

    provided = registry_for(settings).detectors_by_name()
    available = {name: detector for name, (_, detector) in provided.items()}
    is_built_in = {name: plugin.built_in for name, (plugin, _) in provided.items()}
    from_models: dict[str, Detector] = {}
    for number, (detector, built_in) in enumerate(_model_detectors(settings), 1):
        if detector.name in from_models:  # two models of one name must both run
            cast(Any, detector).name = f"{detector.name}-{number}"
        from_models[detector.name], is_built_in[detector.name] = detector, built_in
    available |= from_models
    assignments = [_assignment(text) for text in settings.set]
    for name in (*settings.detector, *settings.no_detector, *(name for name, _ in assignments)):
        if name not in available:
            raise unknown_name("No detector", name, list(available))
    for name, values in (*settings.detectors.items(), *assignments):
        if name in available:
            configure(available[name], values)
        else:  # the file may well hold options for a plugin or model that this run lacks
            notices.append(Notice(f"config.toml has options for the detector {name}, which is not loaded."))
    wanted = settings.detector or [name for name, detector in available.items() if getattr(detector, "default", True)]
    chosen = {*wanted, *from_models} - {*settings.no_detector}
    detectors = [detector for name, detector in available.items() if name in chosen]
    return detectors, {name for name in chosen if not is_built_in[name]}


def _assignment(text: str) -> tuple[str, dict[str, str]]:
    target, equals, value = text.partition("=")
    detector, _, option = target.rpartition(".")
    if not (equals and detector):
        raise LogscopeError(f"Cannot read --set {text}. Write it as DETECTOR.OPTION=VALUE.")
    return detector, {option: value}


def _model_detectors(settings: Settings) -> list[tuple[Detector, bool]]:
    """Each model's detector, and whether a built-in plugin runs it."""
    if not settings.model:
        return []
    from logscope.models.inference.detector import load_model

    loaders = registry_for(settings).model_loaders()
    detectors = [load_model(path, loaders) for path in dict.fromkeys(settings.model)]
    third_party = {id(each) for loader in loaders if isinstance(loader, ThirdPartyLoader) for each in loader.loaded}
    return [(detector, id(detector) not in third_party) for detector in detectors]


def awaits_baseline(log: Log, settings: Settings) -> bool:
    """Whether a live log has yet to reach `baseline_until`."""
    if not settings.baseline_until:
        return False
    if not len(log):
        return True
    latest = int(log.columns(log.ids[-1:]).time[0])
    return log.has_time and latest < parse_moment(settings.baseline_until, log.timezone, latest)


def open_baseline(log: Log, settings: Settings) -> Baseline | None:
    """A saved profile, other logs, or the start of `log`."""
    from logscope.analysis.attribution.diagnoser import WINDOW_RECORDS
    from logscope.analysis.baseline.profile import Baseline, is_profile
    from logscope.analysis.diagnosis.reading import read_trail
    from logscope.store.query.column_filters import column_test
    from logscope.store.query.filters import Filter, select

    if settings.baseline and settings.baseline_until:
        raise LogscopeError("Give --baseline or --baseline-until, not both.")
    if settings.baseline_until:
        if not log.has_time:
            raise LogscopeError("--baseline-until needs a log with times. Give a healthy log as --baseline instead.")
        before = column_test("time", "<", settings.baseline_until, None)
        ids = select(log, [Filter(settings.baseline_until, before)])
        if not len(ids):
            raise LogscopeError(f"No record is older than --baseline-until {settings.baseline_until}.")
        return Baseline.from_log(log, ids)
    if not settings.baseline:
        return None
    if profile := next(filter(is_profile, settings.baseline), None):
        if len(settings.baseline) > 1:
            raise LogscopeError(f"{profile} is a profile, so it must be the only --baseline.")
        return Baseline.load(profile)
    with closing(open_log(settings.baseline, replace(settings, since=None, until=None))) as loader:
        healthy = loader.load()
        for notice in healthy.notices:
            if notice.unreadable:
                raise LogscopeError(f"The baseline is incomplete. {notice.text}")
            if notice.unfinished and notice not in log.notices:
                log.notices.append(notice)
        baseline = Baseline.from_log(healthy)
        baseline.trail = read_trail(healthy, healthy.ids[-WINDOW_RECORDS:], settings.session)
        return baseline


def investigate(log: Log, settings: Settings, wall_clock: Callable[[], float] = time.time) -> Investigation:
    """With `baseline_until`, call this once the log's history is loaded."""
    from logscope.analysis.expected import Expected
    from logscope.analysis.investigation import Investigation
    from logscope.store.query.filters import passing

    detectors, third_party = _choose_detectors(settings, log.notices)
    log.notices.extend([notice for notice in registry_for(settings).notices if notice not in log.notices])
    return Investigation(
        log,
        detectors,
        baseline=open_baseline(log, settings),
        expected=Expected(),
        session=settings.session,
        third_party=third_party,
        max_backlog_bytes=unanalysed_bytes(settings),
        is_wanted=partial(passing, _filters(settings)) if settings.filter else None,
        wall_clock=wall_clock,
    )


def report_on(log: Log, settings: Settings, investigation: Investigation | None = None) -> Report:
    """The incidents of a whole log, with the user's conclusions, that pass the filters."""
    from logscope.store.marks.decisions import Decisions

    report = (investigation or investigate(log, settings)).update()
    decisions = Decisions(log)
    if settings.conclusions:
        decisions.load()
    if decisions.all:
        from logscope.analysis.conclusions.concluder import Concluder

        report = Concluder(log).applied(report, decisions.all)
    return filter_incidents(log, replace(report, notices=(*report.notices, *decisions.notices)), settings)


def filter_incidents(log: Log, report: Report, settings: Settings, *, following: bool = False) -> Report:
    """Keeps the incidents that have a finding on a record that passes the filters. Detectors see every record."""
    if not settings.filter:
        return report
    import numpy as np

    from logscope.store.query.filters import check_fields, passing

    filters = _filters(settings)
    if not following:  # in a tail, a field may appear later
        check_fields(log, filters)
    flagged = [{incident.record, *(finding.record for finding in incident.findings)} for incident in report.incidents]
    held = np.array(sorted(record for records in flagged for record in records if record in log.ids), np.int64)
    passed = set(held[passing(filters, log, held)].tolist())
    kept = [incident for incident, records in zip(report.incidents, flagged, strict=True) if records & passed]
    return replace(report, incidents=tuple(replace(incident, rank=rank) for rank, incident in enumerate(kept, 1)))


def read(*paths: Path, **options: Any) -> Log:
    """Reads logs into one. Options are the commands' own, such as `timezone="UTC"`."""
    if "filter" in options:
        raise TypeError("read() keeps every record, and takes no filter. Filter the result of to_frame().")
    return _load(open_log(paths, load_settings(**options)))


def scan(*paths: Path, **options: Any) -> Report:
    """Ranks what went wrong. Options are the commands' own, such as `baseline="good.log"`."""
    settings = load_settings(**options)
    with closing(open_log(paths, settings)) as loader:
        return report_on(_load(loader), settings)


def _load(loader: Loader) -> Log:
    log = loader.load()
    if not len(log) and (missed := [notice.text for notice in log.notices if notice.unreadable]):
        raise LogscopeError(" ".join(missed))
    return log
