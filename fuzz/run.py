"""Fuzzes one target with atheris: `python fuzz/run.py TARGET [LIBFUZZER OPTIONS] [SAVED INPUT]`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import atheris

WORK = Path(__file__).resolve().parents[1] / "build/fuzz"

with atheris.instrument_imports(include=["logscope"], enable_loader_override=False):
    from targets import SEEDS

    from logscope.errors import LogscopeError


def main():
    targets = {target.__name__: target for target in SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(f"Name a target: {', '.join(targets)}.")
    target = targets[sys.argv[1]]
    options = [word for word in sys.argv[2:] if word.startswith("-")]
    saved = [os.path.abspath(word) for word in sys.argv[2:] if word not in options]
    folder = WORK / target.__name__
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    os.chdir(folder)
    os.environ["XDG_DATA_HOME"] = str(folder / "data")

    def attempt(data):
        with suppress(LogscopeError):
            target(data)

    atheris.Setup([sys.argv[0], "-timeout=60", *options, *(saved or ["corpus"])], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
