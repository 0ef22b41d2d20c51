"""The model of words against the regular expressions in `failure_words.py`, on logs that it was not fitted to.

    python benchmarks/words.py --levels LOG... --alerts BGL.log --causes LAB/bank LAB/press

Each distinct template counts once. A pair of figures is precision, then recall.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

import logscope
from logscope.analysis import word_model
from logscope.api import Alarm, Level, Log, event_template
from logscope.parsing.base import failure_words

Sides = tuple[set[str], set[str]]
"""The templates that should score high, and those that should not."""

_LEVEL_WORD = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRIT(?:ICAL)?)\b")

_VERDICTS: dict[str, Callable[[ModuleType, str], bool]] = {
    "alarm is BAD or GRAVE": lambda words, text: words.alarm(text) >= Alarm.BAD,
    "alarm is GRAVE": lambda words, text: words.alarm(text) == Alarm.GRAVE,
    "is_never_routine": lambda words, text: words.is_never_routine(text),
}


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


def compare(title: str, sides: Sides, column: int) -> None:
    """Prints a row for the scores, and one for each verdict. A template that is on both sides is left out."""
    high, low = sides
    texts = sorted(high ^ low)
    truth = np.array([text in high for text in texts])

    def auc(scores: NDArray[np.generic]) -> str:
        return f"{mannwhitneyu(scores[truth], scores[~truth]).statistic / truth.sum() / (~truth).sum():.2f}"

    def precision_recall(flagged: NDArray[np.generic]) -> str:
        hits = truth[flagged]
        return f"{hits.sum() / max(len(hits), 1):.2f}, {hits.sum() / truth.sum():.2f}"

    rule, model = np.array([int(failure_words.alarm(text)) for text in texts]), word_model.word_scores(texts)[:, column]
    as_many = np.argsort(-model, kind="stable")[: np.count_nonzero(rule)]
    print(f"{title}: {truth.sum()} templates against {(~truth).sum()}")
    print(f"  AUC: regex {auc(rule)}; model {auc(model)}")
    print(f"  flagging as many: regex {precision_recall(rule > 0)}; model {precision_recall(as_many)}")
    for name, verdict in _VERDICTS.items():
        regex, shipped = (np.array([verdict(words, text) for text in texts]) for words in (failure_words, word_model))
        print(f"  {name}: regex {precision_recall(regex)}; shipped {precision_recall(shipped)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--levels", nargs="+", type=Path, default=[], metavar="LOG")
    parser.add_argument("--alerts", type=Path, metavar="LOG", help="the first column is - on a line that is no alert")
    parser.add_argument("--causes", nargs="+", type=Path, metavar="STACK", help="folders of the outage lab's cases")
    args = parser.parse_args()
    for path in args.levels:
        compare(f"Levels of {path.stem}", by_level(path), word_model.TROUBLE)
    if args.alerts:
        compare("Alerts", by_alert(args.alerts), word_model.SYSTEM_FAILURE)
    if args.causes:
        compare("Causes", by_cause(args.causes), word_model.SYSTEM_FAILURE)


if __name__ == "__main__":
    main()
