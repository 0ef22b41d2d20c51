"""Grouping accuracy on the real output of programs. It needs drain3.

python -m benchmarks.grouping tuning|held-out [--misses]
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from drain3.drain import Drain

import logscope

from .labelling import Label, label
from .samples import held_out, tuning

SETS = {"tuning": tuning, "held-out": held_out}
MEASURES = ("all records", "no access records", "statements alone")
Groups = Sequence[Hashable]


def partition(groups: Groups, records: Sequence[int]) -> set[frozenset[int]]:
    members = defaultdict(set)
    for record in records:
        members[groups[record]].add(record)
    return set(map(frozenset, members.values()))


def accuracy(truth: Groups, found: Groups, records: Sequence[int]) -> float | None:
    """The share of these records whose group is exactly the true group."""
    right = partition(truth, records) & partition(found, records)
    return sum(map(len, right)) / len(records) if records else None


def scores(labels: list[Label], templates: Groups, shown: Groups) -> list[float | None]:
    """One for each of `MEASURES`. `shown` is `templates` split into error groups."""
    every = range(len(labels))
    return [
        accuracy(labels, templates, every),
        accuracy(labels, templates, [record for record in every if not labels[record].request]),
        accuracy([each.statement for each in labels], shown, every),
    ]


def group(records: list[list[str]]) -> dict[str, tuple[Groups, Groups]]:
    """By method, the `templates` and `shown` of `scores`. All methods get the messages that logscope finds."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.log")
        path.write_text("".join(f"{line}\n" for record in records for line in record))
        log = logscope.read(path)
        at_line = {line: rest for line, *rest in log.to_frame().select("line", "template_id", "message").iter_rows()}
    firsts = accumulate(map(len, records), initial=1)
    # A record that was folded into the one above has no template, and is a group of its own.
    read = [at_line.get(line, (-line, record[0])) for line, record in zip(firsts, records, strict=False)]
    shown = [template for template, _ in read]
    headers = [log.templates.header_of(template) for template in shown]
    masked = [re.sub(r"\d+", "<NUM>", message or "") for _, message in read]
    drain = Drain(depth=4, sim_th=0.5)
    clusters = [drain.add_log_message(message)[0].cluster_id for message in masked]
    named = [(each, log.templates.text(each) if each >= 0 else "folded") for each in headers]
    return {"built-in": (named, shown), "drain3": (clusters, clusters), "digits masked": (masked, masked)}


def print_misses(labels: list[Label], templates: Groups) -> None:
    every = range(len(labels))
    for members in sorted(partition(labels, every) - partition(templates, every), key=len, reverse=True):
        print(f"  {len(members)} records of {labels[min(members)]}")
        for template, count in Counter(templates[record] for record in members).most_common(4):
            print(f"    {count} of the {templates.count(template)} in {template}"[:240])


def cells(figures: Sequence[float | None]) -> str:
    return " | ".join("" if figure is None else f"{figure:.3f}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--misses", action="store_true", help="list the groups that the built-in miner gets wrong")
    args = parser.parse_args()
    logs, by_method = SETS[args.set](), defaultdict(list)
    print("| Program | Records | Groups |", " | ".join(MEASURES), "|")
    for program in logs:
        labels = [label(program, "\n".join(record)) for record in logs[program]]
        found = group(logs[program])
        for method, groups in found.items():
            by_method[method].append(scores(labels, *groups))
        print(f"| {program} | {len(labels)} | {len(set(labels))} | {cells(by_method['built-in'][-1])} |")
        if args.misses:
            print_misses(labels, found["built-in"][0])
    for method, rows in by_method.items():
        means = [fmean(score for score in column if score is not None) for column in zip(*rows, strict=True)]
        print(f"| Mean, {method} | | | {cells(means)} |")


if __name__ == "__main__":
    main()
