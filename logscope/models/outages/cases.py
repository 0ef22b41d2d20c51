"""Reads labelled outages, and works out which of their records are part of the failure."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.detector import Detector, LogView
from logscope.analysis.diagnosis.groups import error_groups
from logscope.analysis.diagnosis.lives import lives_in
from logscope.analysis.diagnosis.names import bare_name
from logscope.analysis.diagnosis.reading import read_trail, read_window
from logscope.analysis.diagnosis.window import Flags, Window
from logscope.analysis.findings import Finding
from logscope.analysis.runner import Runner
from logscope.errors import LogscopeError
from logscope.parsing.options import ReadOptions
from logscope.sources.inputs import Inputs
from logscope.store.loading.loader import Loader
from logscope.store.log import Log

MAX_CASE_RECORDS = 200_000
_LEAST_BURST, _BURST_GAIN = 5, 10.0  # so many of a routine error, so close together, are the failure's doing
_EARLY_US = 2_000_000  # a stamp may be rounded down, or be that of a request's start


@dataclass(frozen=True)
class OutageCase:
    system: str
    """The folder that it is in. Cases of one system share their routine errors."""
    window: Window
    findings: Sequence[Finding]
    culprits: frozenset[str]
    """The right names of the faulty service. A healthy case has none."""
    onset: int | None
    """When the fault began, if that is known."""
    states_cause: Flags
    is_trouble: Flags


def read_outages(
    paths: Iterable[str], detectors: Callable[[], Sequence[Detector]], progress: Callable[[str], None]
) -> list[OutageCase]:
    files = [file for path in paths for file in truth_files(Path(path))]
    if not files:
        raise LogscopeError(
            "Found no cases. Each is a folder with logs/ and a truth.json such as "
            '{"fault": "bad deploy", "service": "cart"}, or {"fault": null} where nothing failed.'
        )
    cases = []
    for number, file in enumerate(files, 1):
        progress(f"Reading case {number} of {len(files)}")
        cases.append(_read(file, detectors()))
    return labelled(cases)


def truth_files(folder: Path) -> list[Path]:
    """Searches a fixed depth, since a recursive search would not follow the links that folds are made of."""
    return [file for depth in range(3) for file in sorted(folder.glob("*/" * depth + "truth.json"))]


def labelled(cases: Sequence[OutageCase]) -> list[OutageCase]:
    """After the fault, a complaint is trouble unless its system also logs it when healthy."""
    routine: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    groups = [error_groups(case.window, lives_in(case.window)) for case in cases]
    for case, own in zip(cases, groups, strict=True):
        before = ~_after_fault(case) & ~(case.window.undated & bool(case.culprits))
        routine[case.system] |= {(each.service, each.template) for each in own if before[each.rows].any()}
    result = []
    for case, own in zip(cases, groups, strict=True):
        is_trouble, after = case.states_cause.copy(), _after_fault(case)
        for group in own:
            is_burst = len(group.rows) >= _LEAST_BURST and group.began >= _BURST_GAIN
            if is_burst or (group.service, group.template) not in routine[case.system]:
                is_trouble[group.rows] |= after[group.rows]
        result.append(replace(case, is_trouble=is_trouble))
    return result


def _after_fault(case: OutageCase) -> Flags:
    if not case.culprits or case.onset is None:
        return np.full(len(case.window.ids), bool(case.culprits))
    return (case.window.time >= case.onset - _EARLY_US) | case.window.undated


def _read(file: Path, detectors: Sequence[Detector]) -> OutageCase:
    try:
        truth = json.loads(file.read_bytes())
        names = [truth["service"], *truth.get("also", ())] if truth["fault"] is not None else []
        culprits = frozenset(map(bare_name, names))
        began = truth.get("injected_at") and datetime.fromisoformat(truth["injected_at"])
        onset = int(began.replace(tzinfo=began.tzinfo or UTC).timestamp() * 1e6) if began else None
        lines = [(str(name), int(first), int(last)) for name, first, last in truth.get("lines", ())]
    except OSError as error:
        raise LogscopeError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise LogscopeError(f"{file} is not the truth of a case: {cause}.") from error
    baseline = None
    if (file.parent / "baseline").exists():
        with _loader(file.parent / "baseline") as loader:
            healthy = _whole(loader, file.parent / "baseline")
            baseline = Baseline.from_log(healthy)
            baseline.trail = read_trail(healthy, healthy.ids, None)
    with _loader(file.parent / "logs") as loader:
        log = _whole(loader, file.parent / "logs")
        columns, baseline = log.columns(), baseline and baseline.restated(log)
        window = read_window(log, log.ids, baseline, None, np.bincount(columns.template))
        findings = Runner(detectors).run(LogView(log, log.ids, int(columns.time[-1]), baseline=baseline))
        sources = np.array([Path(source.name).name for source in log.sources])[columns.source]
        states_cause = np.zeros(len(log), np.bool_)
        for name, first, last in lines:
            states_cause |= (sources == name) & (columns.line >= first) & (columns.line <= last)
    findings = [each for each in findings if each.score and not each.standalone]
    return OutageCase(str(file.parent.parent), window, findings, culprits, onset, states_cause, states_cause)


def _loader(path: Path) -> closing[Loader]:
    return closing(Loader(Inputs([str(path)]), ReadOptions(timezone="UTC")))


def _whole(loader: Loader, path: Path) -> Log:
    log = loader.load()
    if missed := [notice.text for notice in log.notices if notice.unreadable]:
        raise LogscopeError(" ".join(missed))
    if not 0 < len(log) <= MAX_CASE_RECORDS:
        raise LogscopeError(f"{path} holds {len(log):,} records. A case needs from 1 to {MAX_CASE_RECORDS:,}.")
    return log
