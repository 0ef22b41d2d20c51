"""The model of words against the regular expressions in `failure_words.py`, on logs that it was not fitted to.

    python benchmarks/words.py --levels LOG... --alerts bgl-first-100k.log --causes LAB/bank LAB/press

Each distinct template counts once. The model's precision and recall are given where it flags as many templates as the
expressions do.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

import logscope
from logscope.analysis.word_model import SYSTEM_FAILURE, TROUBLE, word_scores
from logscope.api import Level, Log, event_template
from logscope.parsing.base.failure_words import Alarm, alarm, is_never_routine

Sides = tuple[set[str], set[str]]
"""The templates that should score high, and those that should not."""

_LEVEL_WORD = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRIT(?:ICAL)?)\b")


def templates(log: Log, chosen: NDArray[np.bool_]) -> set[str]:
    events = np.unique(log.columns().event[chosen]).tolist()
    return {_LEVEL_WORD.sub("", log.templates.text(event_template(event))) for event in events}


def by_level(path: Path) -> Sides:
    """Warnings and errors against the other records. The log must state its levels, or they come from the words."""
    log = logscope.read(path)
    level = log.columns().level
    return templates(log, level >= Level.WARNING), templates(log, (level < Level.WARNING) & (level != Level.NONE))


def by_alert(path: Path) -> Sides:
    log = logscope.read(path, first_column_labels=True)
    alerts = (log.first_column().str.strip_chars() != "-").to_numpy()
    return templates(log, alerts), templates(log, ~alerts)


def by_cause(stacks: Iterable[Path]) -> Sides:
    """The lines that state an outage's cause, against the warnings and errors of healthy recordings."""
    causes: set[str] = set()
    routine: set[str] = set()
    for file in (file for stack in stacks for file in sorted(stack.glob("*/truth.json"))):
        truth, logs = json.loads(file.read_text()), file.parent / "logs"
        if truth["fault"] is None:
            log = logscope.read(logs)
            routine |= templates(log, log.columns().level >= Level.WARNING)
        elif truth["lines_state"] == "cause":
            for name in {name for name, _, _ in truth["lines"]}:
                log = logscope.read(logs / name)
                first_lines = [first for each, first, _ in truth["lines"] if each == name]
                causes |= templates(log, np.isin(log.columns().line, first_lines))
    return causes, routine


def compare(title: str, sides: Sides, column: int, rule: Callable[[str], int]) -> None:
    """A template that is on both sides is left out. `rule` flags those to which it gives more than 0."""
    high, low = sides
    texts = sorted(high ^ low)
    truth = np.array([text in high for text in texts])
    rules, model = np.array([rule(text) for text in texts], float), word_scores(texts)[:, column]
    flagged = np.count_nonzero(rules)
    cells = [title, f"{truth.sum()} and {(~truth).sum()}"]
    for scores in (rules, model):
        auc = mannwhitneyu(scores[truth], scores[~truth]).statistic / truth.sum() / (~truth).sum()
        hits = truth[np.argsort(-scores, kind="stable")[:flagged]].sum()
        cells += [f"{auc:.2f}", f"{hits / max(flagged, 1):.2f}, {hits / truth.sum():.2f}"]
    print(f"| {' | '.join(cells)} |")


def compare_failures(title: str, sides: Sides) -> None:
    compare(f"{title}: `alarm`", sides, SYSTEM_FAILURE, alarm)
    compare(f"{title}: `GRAVE`", sides, SYSTEM_FAILURE, lambda text: alarm(text) == Alarm.GRAVE)
    compare(f"{title}: `is_never_routine`", sides, SYSTEM_FAILURE, is_never_routine)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--levels", nargs="+", type=Path, default=[], metavar="LOG")
    parser.add_argument("--alerts", type=Path, metavar="LOG", help="the first column is - on a line that is no alert")
    parser.add_argument("--causes", nargs="+", type=Path, metavar="STACK", help="folders of the outage lab's cases")
    args = parser.parse_args(arguments)
    print("| Data | Templates | Rule: AUC | Precision, recall | Model: AUC | Precision, recall |")
    for path in args.levels:
        compare(f"Levels of {path.stem}", by_level(path), TROUBLE, alarm)
    if args.alerts:
        compare_failures("Alerts", by_alert(args.alerts))
    if args.causes:
        compare_failures("Causes", by_cause(args.causes))


if __name__ == "__main__":
    main()
