import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from logscope.errors import LogscopeError
from logscope.model_files import folder
from logscope.model_files.folder import ModelContents, open_model, write_model
from logscope.testing import run_detector

STORED = Path(__file__).parents[1] / "fixtures/stored/model-version-1"


@pytest.fixture
def model(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "app.model"))


def edit(model, change):
    stored = json.loads((model / "manifest.json").read_text())
    change(stored)
    (model / "manifest.json").write_text(json.dumps(stored))


def contents(value):
    return ModelContents("test", "test", {"value": value}, {"numbers": np.full(3, value)}, {"model": bytes([value])})


def test_a_model_of_version_1_still_works(load, shop):
    planted = shop(3, broken=[120])

    strongest = max(run_detector(load(STORED), planted.lines), key=lambda finding: finding.seen)

    assert strongest.record + 1 in planted.faulty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(version=2), "format version 2.*Upgrade"),
        (lambda stored: stored.update(version="one"), "damaged"),
        (lambda stored: stored.update(runtime="abacus"), "No installed plugin runs 'abacus'"),
        (lambda stored: stored["graphs"].update(model="../elsewhere.onnx"), "damaged"),
        (lambda stored: stored["arrays"].clear(), "damaged"),
        (lambda stored: stored["model"].pop("threshold"), "damaged.*threshold"),
        (lambda stored: stored["model"].update(threshold=float("nan")), "damaged"),
        (lambda stored: stored["model"].update(threshold=10**400), "damaged"),
        (lambda stored: stored["model"]["vocabulary"]["events"].__setitem__(0, ["\ud800", "info"]), "damaged"),
        (lambda stored: stored["model"]["window"].update(size=0), "damaged"),
        (lambda stored: stored["model"]["window"].update(size=20.5), "damaged"),
        (lambda stored: stored["model"]["reading"].update(kind="runes"), "damaged"),
        (lambda stored: stored["model"]["vocabulary"]["events"].pop(), "damaged"),
    ],
)
def test_a_changed_manifest_gives_a_clear_error(load, model, change, message):
    edit(model, change)

    with pytest.raises(LogscopeError, match=message):
        load(model)


@pytest.mark.parametrize(
    "change", [lambda array: array[:0], lambda array: array.astype(str), lambda array: array * np.nan, np.negative]
)
def test_an_array_that_makes_no_sense_is_refused_before_any_log_is_read(trained, load, tmp_path, change):
    model = open_model(trained(method="patterns"))
    arrays = {**model.arrays, "usual_counts": change(model.arrays["usual_counts"] + 1)}
    write_model(tmp_path / "odd", ModelContents(model.method, model.runtime, model.manifest, arrays))

    with pytest.raises(LogscopeError, match="damaged"):
        load(tmp_path / "odd")


@pytest.mark.parametrize("pattern", ["manifest.json", "*.onnx", "*.npy"])
@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 40), lambda file: os.truncate(file, 0), Path.unlink])
def test_a_cut_or_missing_file_gives_a_clear_error(load, model, pattern, damage):
    damage(next(model.glob(pattern)))

    with pytest.raises(LogscopeError, match=r"app\.model"):
        load(model)


@pytest.mark.parametrize("pattern", ["manifest.json", "*.onnx"])
def test_an_oversized_file_is_refused(load, model, pattern):
    os.truncate(next(model.glob(pattern)), 600 << 20)

    with pytest.raises(LogscopeError, match="too large"):
        load(model)


def test_writing_again_replaces_the_model_and_keeps_other_files(tmp_path):
    write_model(tmp_path / "m", contents(1))
    (tmp_path / "m/notes.txt").write_text("mine")
    write_model(tmp_path / "m", contents(2))

    assert open_model(tmp_path / "m").arrays["numbers"].tolist() == [2, 2, 2]
    assert sorted(file.suffix for file in (tmp_path / "m").iterdir()) == [".json", ".md", ".npy", ".onnx", ".txt"]


@pytest.mark.parametrize("written", range(4))
def test_an_interrupted_write_leaves_one_whole_model(tmp_path, monkeypatch, written):
    write_model(tmp_path / "m", contents(1))
    write, allowed = folder.write_atomically, iter(range(written))

    def interrupt(path, data):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(path, data)

    monkeypatch.setattr(folder, "write_atomically", interrupt)
    for path in (tmp_path / "m", tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            write_model(path, contents(2))

    model = open_model(tmp_path / "m")
    assert model.manifest["value"] == model.arrays["numbers"][0] == model.graphs["model"].read_bytes()[0]
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_only_a_model_is_ever_written_over(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')

    for path in (tmp_path, tmp_path / "manifest.json"):
        with pytest.raises(LogscopeError, match="is not a model"):
            write_model(path, contents(1))

    assert (tmp_path / "manifest.json").read_text() == '{"name": "a web app"}'
