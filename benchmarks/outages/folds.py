"""Trains one ranking model for each set, on all the other sets.

    python benchmarks/outages/folds.py OUTPUT SET... [--also SET...]

The sets after --also are in every fold. A set of starts is split by the stack that begins each case's name.
"""

import argparse
from pathlib import Path

from logscope.api.models import read_outages, truth_files
from logscope.model_files.folder import write_model
from logscope_signals import logscope_detectors
from logscope_training.ranking.trainer import trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--also", nargs="+", type=Path, default=[], metavar="SET")
    arguments = parser.parse_args()
    folders = [*arguments.sets, *arguments.also]
    files = [file for folder in folders for file in truth_files(folder)]
    cases = read_outages(map(str, folders), logscope_detectors, lambda text: None)
    for held in (folder.name for folder in arguments.sets):
        kept = [
            case
            for case, file in zip(cases, files, strict=True)
            if held not in (file.parent.parent.name, file.parent.name.partition("-")[0])
        ]
        write_model(arguments.output / held, trained(kept, lambda text: None, fresh=True, seed=0))
        print(f"{held}: fitted to {len(kept)} other cases", flush=True)


if __name__ == "__main__":
    main()
