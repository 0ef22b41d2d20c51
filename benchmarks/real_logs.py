"""What the default detectors make of two Loghub data sets, with no training and no options.

    python benchmarks/real_logs.py --hadoop FOLDER LABELS.tsv --bgl BGL.log

FOLDER holds one folder for each job, and LABELS.tsv has the columns `application`, `workload` and `label`.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import logscope


def hadoop(folder: Path, labels: Path) -> None:
    jobs = list(csv.DictReader(labels.read_text().splitlines(), delimiter="\t"))
    tops = defaultdict(list)
    for job in jobs:
        normal = [each for each in jobs if each["label"] == "Normal" and each["workload"] == job["workload"]]
        others = tuple(str(folder / each["application"]) for each in normal if each is not job)
        reports = [logscope.scan(folder / job["application"], baseline=baseline) for baseline in (None, others)]
        tops[job["label"]].append([report.incidents[0].severity if report.incidents else None for report in reports])
    print("| Jobs | Count | High, alone | Medium or high, alone | High, baseline | Medium or high, baseline |")
    for label, severities in sorted(tops.items()):
        counts = [
            sum(each[run] in wanted for each in severities)
            for run in (0, 1)
            for wanted in (("high",), ("high", "medium"))
        ]
        print(f"| {label} | {len(severities)} | {' | '.join(map(str, counts))} |")


def bgl(path: Path) -> None:
    """The first column, which holds the label, is taken off before any detector sees the line."""
    log = logscope.read(path, first_column_labels=True)
    alerts = (log.first_column().str.strip_chars() != "-").to_numpy()
    incidents = logscope.scan(path, first_column_labels=True).incidents
    print(f"BGL: {len(log):,} records, {alerts.sum():,} alerts")
    for wanted in (("high",), ("high", "medium")):
        windows = [slice(each.first_record, each.last_record + 1) for each in incidents if each.severity in wanted]
        flagged = np.zeros(len(log), bool)
        for window in windows:
            flagged[window] = True
        print(
            f"{' or '.join(wanted)}: {len(windows)} incidents, {sum(alerts[each].any() for each in windows)} hold an "
            f"alert; they cover {flagged[alerts].mean():.0%} of alerts and {flagged.mean():.0%} of records"
        )
    print("The top three land on an alert:", [bool(alerts[each.record]) for each in incidents[:3]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hadoop", nargs=2, type=Path, metavar=("FOLDER", "LABELS"))
    parser.add_argument("--bgl", type=Path, metavar="LOG")
    args = parser.parse_args()
    if args.hadoop:
        hadoop(*args.hadoop)
    if args.bgl:
        bgl(args.bgl)


if __name__ == "__main__":
    main()
