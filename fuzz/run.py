"""Fuzzes one target with atheris: `python fuzz/run.py TARGET [LIBFUZZER OPTIONS] [SAVED INPUT]`."""

import os
import sys
from collections import Counter
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ["logscope", *(path.name for path in (ROOT / "plugins").iterdir())]
REPORT_EVERY = 500


def main():
    from targets import SEEDS

    from logscope.errors import LogscopeError

    targets = {target.__name__: target for target in SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(f"Name a target: {', '.join(targets)}.")
    target = targets[sys.argv[1]]
    options = [word for word in sys.argv[2:] if word.startswith("-")]
    saved = [os.path.abspath(word) for word in sys.argv[2:] if word not in options]
    folder = ROOT / "build/fuzz" / target.__name__
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    os.chdir(folder)
    os.environ["XDG_DATA_HOME"] = str(folder / "data")

    outcomes = Counter()

    def attempt(data):
        try:
            target(data)
            outcomes["accepted"] += 1
        except LogscopeError:
            outcomes["refused"] += 1
        if outcomes.total() % REPORT_EVERY == 0:  # a target that refuses nearly all is testing one check
            print(f"{outcomes['accepted']:,} of {outcomes.total():,} inputs were accepted", file=sys.stderr)

    atheris.Setup([sys.argv[0], "-timeout=60", "-len_control=0", *options, *(saved or ["corpus"])], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    # Plugins are imported on first use, so the whole run is inside.
    with atheris.instrument_imports(include=PACKAGES, enable_loader_override=False):
        main()
