"""Turns measured results into the tables of docs/results.md."""

import re
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from reproduce_protocols import FOLDS, ROWS, Row, Task

Results = Mapping[Task, Mapping[str, Any]]
Table = Iterator[Sequence[str]]

_MARKED = re.compile(r"(<!-- table (?P<name>[\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def rewrite(page: str, results: Results) -> str:
    """Replaces each marked table. One is left as it is until every row of it has been measured."""

    def replace(match: re.Match[str]) -> str:
        table, _, part = match["name"].partition("-")
        rows = {row: {task: results[task] for task in results if task.row == row} for row in ROWS if row.table == table}
        wanted = len(FOLDS) if table == "bgl" else 1
        if any(len({task.fold for task in measured}) < wanted for measured in rows.values()):
            return match[0]
        heading, *body = _BGL_TABLES[part](rows) if table == "bgl" else _scores(rows)
        lines = [f"| {' | '.join(cells)} |\n" for cells in (heading, ["---"] * len(heading), *body)]
        machines = sorted({result["machine"] for measured in rows.values() for result in measured.values()})
        note = f"\nTimed on {'; '.join(machines)}.\n" if "Seconds" in heading else ""
        return f"{match[1]}{''.join(lines)}{note}{match[3]}"

    return _MARKED.sub(replace, page)


def _figure(values: Sequence[float]) -> str:
    spread = f" ±{stdev(values):.2f}" if len(values) > 1 and stdev(values) >= 0.005 else ""
    return f"{fmean(values):.3f}{spread}".replace("0.", ".")


def _seconds(measured: Results) -> str:
    return f"{fmean(result['seconds'] for result in measured.values()):.0f}"


def _scores(rows: Mapping[Row, Results]) -> Table:
    yield "Method", "Trained on", "Precision", "Recall", "F1", "Published", "Unseen rule", "Runs", "Seconds"
    for row, measured in rows.items():
        reports = [result["report"] for result in measured.values()]
        precision, recall, f1 = ([report[metric] for report in reports] for metric in ("precision", "recall", "f1"))
        yield (
            f"`{row.method.removesuffix(' --set threshold=published')}`",
            _trained_on(row),
            _figure([fmean(precision)]),
            _figure([fmean(recall)]),
            f"**{_figure(f1)}**",
            row.published,
            _figure([fmean(report["rules"]["unseen template"]["f1"] for report in reports)]),
            str(len(reports)),
            _seconds(measured),
        )


def _trained_on(row: Row) -> str:
    if row.table == "first":
        return f"first {row.train.rpartition('-')[2]}%"
    return "labels" if row.labelled else "unlabelled mix" if row.train == "hdfs-early" else "normal"


def _by_fold(measured: Results, mode: str) -> list[list[Mapping[str, Any]]]:
    """For each fold, each seed's result."""
    reports = [[result["report"] for task, result in measured.items() if task.fold == fold] for fold in FOLDS]
    return [[each for report in seeds for each in report["results"] if each["mode"] == mode] for seeds in reports]


def _folds(rows: Mapping[Row, Results], mode: str) -> Table:
    yield "Method", *FOLDS, "Mean", "Runs", "Seconds"
    for row, measured in rows.items():
        folds = _by_fold(measured, mode)
        if all(folds):
            f1s = [[seed["f1"] for seed in seeds] for seeds in folds]
            mean = _figure([fmean(map(fmean, f1s))])
            seconds = [seed["runs"][0]["seconds"] for seeds in folds for seed in seeds]
            yield f"`{row.method}`", *map(_figure, f1s), f"**{mean}**", str(len(seconds)), f"{fmean(seconds):.0f}"
            if row.published:
                yield "published", *row.published.split("/")[mode == "optimistic"].split(), "", ""
    if mode == "validation":
        f1s = [fold["rules"]["unseen template"]["f1"] for fold in _facts(rows)]
        yield "unseen-template rule", *(_figure([f1]) for f1 in (*f1s, fmean(f1s))), "", ""


def _facts(rows: Mapping[Row, Results]) -> list[Mapping[str, Any]]:
    """They are the same whatever the method."""
    by_fold = {task.fold: result["report"]["folds"][0] for task, result in next(iter(rows.values())).items()}
    return [by_fold[fold] for fold in FOLDS]


def _unknown(rows: Mapping[Row, Results]) -> Table:
    facts = _facts(rows)
    yield "Test/validation", *FOLDS
    for name in facts[0]["unknown_in_test"]:
        counts = (f"{fold['unknown_in_test'][name]:,}/{fold['unknown_in_validation'][name]:,}" for fold in facts)
        yield f"Unknown {name.replace('_', ' ')}", *counts
    yield "Test windows that occur in training", *(f"{fold['repeated']:.0%}" for fold in facts)


def _census(rows: Mapping[Row, Results]) -> Table:
    census = next(iter(next(iter(rows.values())).values()))["report"]["census"]
    yield "Commonest patterns", "Share of windows", "Templates in them"
    for each in census["coverage"]:
        yield f"{each['patterns']:,}", f"{each['share']:.1%}", str(each["templates"])
    yield f"all {census['patterns']:,}", "100%", ""


def _templates(rows: Mapping[Row, Results]) -> Table:
    """Fold A's commonest anomalous templates, by number alone: their text is Loghub's."""
    runs = {
        row: [seed["runs"][0]["test"]["templates"] for seed in _by_fold(measured, "validation")[0]]
        for row, measured in rows.items()
    }
    commonest = next(iter(runs.values()))[0][:4]
    yield "Method", *(f"{each['records']:,} records, {'seen' if each['seen'] else 'unseen'}" for each in commonest)
    for row, seeds in runs.items():
        recalls = [{each["template"]: each["recall"] for each in templates} for templates in seeds]
        yield f"`{row.method}`", *(_figure([seed[each["template"]] for seed in recalls]) for each in commonest)


_BGL_TABLES = {
    "validation": lambda rows: _folds(rows, "validation"),
    "optimistic": lambda rows: _folds(rows, "optimistic"),
    "templates": _templates,
    "unknown": _unknown,
    "census": _census,
}
