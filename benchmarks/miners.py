"""Grouping accuracy of every miner, as a Markdown table.

FOLDER holds NAME.log and NAME.groups, which gives each line's true group.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import logscope
from logscope_miners import logscope_miners


def partition(labels: list[object]) -> set[frozenset[int]]:
    groups = defaultdict(set)
    for line, label in enumerate(labels):
        groups[label].add(line)
    return set(map(frozenset, groups.values()))


def accuracy(groups: Path, miner: str | None) -> float:
    truth = groups.read_text().split()
    frame = logscope.read(groups.with_suffix(".log"), miner=miner).to_frame()
    template_at = dict(frame.select("line", "template_id").iter_rows())
    found = [template_at.get(line, ("folded", line)) for line in range(1, len(truth) + 1)]
    return sum(map(len, partition(truth) & partition(found))) / len(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sets = sorted(parser.parse_args().folder.glob("*.groups"))
    print("| Miner |", " | ".join(path.stem for path in sets), "| Mean |")
    print("| --- " * (len(sets) + 2) + "|")
    for miner in [None, *(each.name for each in logscope_miners())]:
        scores = [accuracy(path, miner) for path in sets]
        print(f"| {miner or 'default'} |", " | ".join(f"{score:.3f}" for score in [*scores, fmean(scores)]), "|")


if __name__ == "__main__":
    main()
