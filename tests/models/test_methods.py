"""Every method learns from one log, and a fresh process finds the fault planted in another."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.decomposition import LatentDirichletAllocation

import logscope
from logscope.api.models import Graph, Job, cut_windows, window_method
from logscope.cli.train import installed_trainers
from logscope.errors import LogscopeError
from logscope.model_files.folder import write_model
from logscope.models.labels.labels import read_labels
from logscope.pipeline import load_settings
from logscope.testing import make_log
from logscope_training.neural.lda_autoencoder import topics_graph
from logscope_training.onnx_export import checked, count_graph

SMALL_LSTM = {"epochs": 2, "hidden": 8}
SMALL_BERT = {"epochs": 6, "width": 16, "layers": 1, "rate": 0.01, "top": 3}
CASES = {
    "cnn": {"epochs": 2, "filters": 8},
    "lstm": SMALL_LSTM,
    "lstm words": SMALL_LSTM | {"features": "words", "layers": 1},
    "autoencoder": SMALL_LSTM | {"layers": 1},
    "autoencoder-forest": {"epochs": 10},
    "transformer": {"epochs": 2, "layers": 1},
    "logsy": {"epochs": 3, "layers": 1},
    "logbert": SMALL_BERT,
    "logbert loss": SMALL_BERT | {"rule": "loss"},
    "spclassifier": {"rows": 250},
    "lda-autoencoder": {"epochs": 10, "topics": 4, "documents": 300},
    "count-autoencoder": {"epochs": 5},
    **{name: {} for name in ("pca", "invariants", "clustering", "lof", "ocsvm", "iforest", "logistic", "tree", "svm")},
}
FOREIGN = ["ERROR segmentation fault in worker", "FATAL disk quota exceeded on volume", "WARN certificate has expired"]
SCAN = """
import json, sys
import logscope
from logscope.models.inference.detector import load_model
from logscope.pipeline import load_settings, registry_for
from logscope.testing import run_detector

log, found = logscope.read(sys.argv[1]), {}
for path in sys.argv[2:]:
    findings = run_detector(load_model(path, registry_for(load_settings()).model_loaders()), log)
    found[path] = [(log.record(f.record).line, f.reason) for f in sorted(findings, key=lambda f: -f.seen)]
print(json.dumps({"found": found, "modules": sorted(sys.modules)}))
"""


def method_named(name):
    return window_method(installed_trainers(load_settings())[name])


@pytest.fixture(scope="module")
def outcome(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    healthy = logscope.read(shop(1).write(folder / "healthy.log"))
    faults = shop(2, broken=range(10, 300, 35)).write(folder / "labelled.log", labelled=True)
    labelled = logscope.read(faults, first_column_labels=True)
    for case, settings in CASES.items():
        method = method_named(case.split()[0])
        log, labels = (labelled, read_labels(labelled, "first-column")) if method.supervised else (healthy, None)
        write_model(folder / case, method.train(Job(log, labels, None, settings, others=lambda: [make_log(FOREIGN)])))
    planted = shop(3, orders=200, broken=[120])
    command = [sys.executable, "-c", SCAN, planted.write(folder / "planted.log"), *CASES]
    scan = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    return json.loads(scan.stdout) | {"faulty": planted.faulty, "folder": folder}


@pytest.mark.parametrize("case", CASES)
def test_the_strongest_finding_is_the_planted_fault(outcome, case):
    line, reason = outcome["found"][case][0]

    assert outcome["faulty"][0] <= line <= outcome["faulty"][-1] + 1
    assert any(words in reason for words in ("ledger refused the write", "payment gateway is slow", "is missing"))


def test_using_models_imports_no_training_library(outcome):
    assert not {"torch", "sklearn", "scipy", "onnx"} & set(outcome["modules"])


def test_graphs_hold_no_path_of_this_installation(outcome):
    graphs = list(outcome["folder"].glob("*/*.onnx"))

    assert graphs
    assert [graph for graph in graphs if b".py" in graph.read_bytes() and b"site-packages" in graph.read_bytes()] == []


def test_a_seed_repeats_a_run_and_curves_are_recorded(shop, tmp_path):
    path = shop(2, broken=range(10, 300, 20)).write(tmp_path / "app.log", labelled=True)
    log = logscope.read(path, first_column_labels=True)
    cnn, half = method_named("cnn"), len(log) // 2

    def learn(seed):
        job = Job(log, read_labels(log, "first-column"), None, {"epochs": 2, "filters": 4}, seed)
        train, validation = (cut_windows(log, cnn.rule(job), [ids]) for ids in (log.ids[:half], log.ids[half:]))
        trained = cnn.learn(job, train, validation, curves=True)
        return trained, trained.scores(log, validation)

    (trained, scores), (_, again), (_, other) = learn(0), learn(0), learn(1)

    assert np.array_equal(scores, again)
    assert not np.array_equal(scores, other)
    assert [epoch.train_f1 > 0.8 for epoch in trained.curve] == [True, True]
    assert trained.validation_f1 == max(epoch.validation_f1 for epoch in trained.curve)


def test_the_topics_graph_agrees_with_scikit_learn():
    counts = np.random.default_rng(0).poisson([5, 0.1, 2, 8, 0.5, 1], (40, 6)).astype(np.float32)
    lda = LatentDirichletAllocation(4, doc_topic_prior=0.1, random_state=0).fit(counts.astype(float))
    lda.set_params(mean_change_tol=0)

    shares = Graph.from_bytes(topics_graph(lda.exp_dirichlet_component_, 0.1)).run(counts)[0]

    assert shares == pytest.approx(lda.transform(counts.astype(float)), abs=1e-3)


def test_an_export_that_disagrees_with_its_model_is_refused():
    graph = count_graph("score = ReduceSum<keepdims=0>(x, last)")

    with pytest.raises(LogscopeError, match="nothing was written"):
        checked({"model": graph}, lambda rows: rows.max(axis=1), np.ones((9, 3), np.float32))
