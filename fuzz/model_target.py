"""The `model` target: a small model of each runtime, with its manifest or arrays changed, on a log that it fits."""

import hashlib
import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from damage import ODD_ARRAYS, damage_json, edits

import logscope
from logscope.analysis.detector import LogView
from logscope.config import Settings
from logscope.demo import SESSION_PATTERN, service_run, session_log
from logscope.model_files.folder import shipped_models
from logscope.models.inference.detector import ModelDetector, load_model
from logscope.pipeline import registry_for

TRAINING = [
    "app.log --method invariants --window 1s/200ms",
    f"app.log --method patterns --session {SESSION_PATTERN}",
    "app.log --method words --labels labels.csv",
    f"app.log --method spclassifier --labels labels.csv --session {SESSION_PATTERN} --set rows=20 --set bits=50",
    "app.log --method transformer --set epochs=1",
    "access.log --method access-autoencoder --set epochs=1",
]
BUILD = "$ make\nmoon.c:31:12: error: expected ';' before 'return'\nmake: *** [all] Error 1\n"


@cache
def originals():
    """Each model with a log for it. They are trained once, and kept in the scratch folder."""
    for day, folder in enumerate(("training", "today")):
        run = service_run(0, "status-mix" if day else None, lines=600, day=day)
        run.logs["app.log"] = session_log(0, sessions=80, day=day, faulty_share=0.1)
        run.write(Path(folder))
        run.write_labels(Path(folder, "labels.csv"))
    Path("today/build.log").write_text(BUILD)
    pairs = [(shipped_models()["failure-line"], "build.log")]
    for number, arguments in enumerate(map(str.split, TRAINING)):
        model = Path(f"training/{number}.model").resolve()
        if not model.exists():
            command = [sys.executable, "-m", "logscope", "train", *arguments, "-o", model]
            subprocess.run(command, cwd="training", check=True)
        pairs.append((model, arguments[0]))
    return [(model, logscope.read(f"today/{name}", timezone="UTC")) for model, name in pairs]


@cache
def loaders():
    return registry_for(Settings()).model_loaders()


def model(data):
    """The first byte picks the model, and whether to change its arrays."""
    in_arrays, which = divmod(data[0] if data else 0, 128)
    original, log = originals()[which % len(originals())]
    shutil.rmtree("model", ignore_errors=True)
    shutil.copytree(original, "model")
    stored = json.loads(Path("model/manifest.json").read_bytes())
    for place, choice, text in edits(data[1:]):
        if in_arrays and stored["arrays"]:
            name = list(stored["arrays"])[place % len(stored["arrays"])]
            array = np.load(next(original.glob(f"{name}.*.npy")))
            stored["arrays"][name] = _saved(name, ODD_ARRAYS[choice % len(ODD_ARRAYS)](array))
        else:
            damage_json(stored, place, choice, text)
    Path("model/manifest.json").write_text(json.dumps(stored))

    detector = load_model("model", loaders())
    for finding in detector.detect(LogView(log, log.ids, now=0)):
        assert 0 <= finding.score <= 1 and finding.record in log.ids and finding.reason.encode()
    if isinstance(detector, ModelDetector):
        windows, scores = detector.score_windows(log)
        assert len(windows) == len(scores)


def _saved(name, array):
    np.save("draft.npy", array)
    file = f"{name}.{hashlib.sha256(Path('draft.npy').read_bytes()).hexdigest()[:12]}.npy"
    Path("draft.npy").rename(f"model/{file}")
    return file
