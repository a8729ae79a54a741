import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor

from heldout.tasks.data.table import Table
from heldout.tasks.models import run as run_module
from heldout.tasks.models import training
from heldout.tasks.models.failure import BaselineError
from support.training import (
    BUILT_INS,
    add_own_models,
    customers,
    estimators,
    run_models,
    write_config,
)

LOGISTIC = "sklearn.linear_model.LogisticRegression"


@pytest.fixture
def folder(tmp_path):
    add_own_models(tmp_path)
    return tmp_path


def words(rows, seed):
    return customers(rows, seed).with_columns(pl.col("y").replace_strict({1: "churn", 0: "stay"}))


CHURN = {"train": words(400, 1), "test": words(200, 2), "data": 'positive = "churn"'}


def test_each_model_has_its_steps_its_file_and_a_full_record(folder):
    run = run_models(folder, estimators(old="linear", new="forest") + "repeats = 3")
    trained = {"train old", "train new", "train new, repeat 2", "train new, repeat 3"}
    assert set(run.steps.timings) == trained | {"score old", "score new"}
    new = run.models["new"]
    assert (new.record.origin, new.record.kind, new.record.threshold) == (
        "trained",
        "probability",
        0.5,
    )
    assert (run.folder / new.record.file).is_file()
    assert len({it.values.tobytes() for it in (new.prediction, *new.repeats)}) == 3
    assert new.classes_seen == (0, 1)


def test_the_training_rows_predicted_are_a_bounded_sample(folder, monkeypatch):
    monkeypatch.setattr(training, "OVERFIT_ROWS", 100)
    run = run_models(folder, estimators(tree="sklearn.tree.DecisionTreeClassifier"))
    tree = run.models["tree"]
    assert len(set(tree.train_rows)) == 100
    assert np.array_equal(
        tree.train_prediction.labels, run.splits.train_sample.truth[tree.train_rows]
    )


@pytest.mark.parametrize("options", [CHURN, {"task": "multiclass"}], ids=["binary", "multiclass"])
def test_outputs_are_aligned_through_the_estimators_classes(folder, options):
    paths = {"usual": LOGISTIC, "backwards": "mine.Backwards", "labels": "mine:Labels"}
    run = run_models(folder, estimators(**paths, margin="sklearn.svm.LinearSVC"), **options)
    assert np.array_equal(run.values("usual"), run.values("backwards"))
    assert run.accuracy("usual") == run.accuracy("labels") > 0.65
    assert run.accuracy("margin") > 0.6
    assert [it.record.kind for it in run.models.values()][2:] == ["label", "score"]
    assert run.models["margin"].record.threshold == (0 if options is CHURN else None)


def test_class_weights_name_the_targets_own_classes(folder):
    models = estimators(plain="linear", heavy="linear") + "params.class_weight = { churn = 9 }"
    run = run_models(folder, models, **CHURN)
    assert run.values("heavy").mean() > run.values("plain").mean() + 0.1


@pytest.mark.parametrize("form", ["auto", "polars"])
def test_a_pipeline_gets_the_columns_as_they_are_and_the_weights(folder, form):
    train, test = (customers(300, seed).with_columns(w=1.0 + pl.col("y")) for seed in (1, 2))
    models = estimators(m="mine.pipeline") + f'preprocess = "{form}"\nparams.C = 0.5\n'
    models += "params.logisticregression__fit_intercept = false"
    run = run_models(folder, models, train=train, test=test, data='weight = "w"')

    from support.own_models import pipeline

    by_hand = pipeline(C=0.5).set_params(logisticregression__fit_intercept=False)
    by_hand.fit(train, train["y"], logisticregression__sample_weight=train["w"].to_numpy())
    assert run.values("m") == pytest.approx(by_hand.predict_proba(test)[:, 1], abs=1e-9)


def test_a_pipeline_that_needs_numbers_gets_them(folder):
    assert run_models(folder, estimators(m="mine.scaled")).accuracy("m") > 0.75


def test_a_class_that_wants_named_columns_is_told_how_to_get_them(folder):
    models = estimators(old="linear", plain="mine.ByName", told="mine.ByName")
    run = run_models(folder, models + 'preprocess = "pandas"')
    assert 'set preprocess = "pandas"' in run.models["plain"].record.error
    assert run.accuracy("told") > 0.7


def test_an_estimators_own_processes_find_the_users_module(folder):
    try:
        run = run_models(folder, estimators(m="mine.searched") + 'features = ["a", "b"]')
    finally:
        get_reusable_executor(reuse=True).shutdown()
    assert run.accuracy("m") > 0.7


def test_models_and_pipelines_work_without_pandas(folder):
    config = write_config(folder, BUILT_INS + estimators(piped="mine.pipeline"))
    script = """
import importlib.machinery, pathlib, sys
finder, find = importlib.machinery.PathFinder, importlib.machinery.PathFinder.find_spec
finder.find_spec = lambda name, *rest: None if name == "pandas" else find(name, *rest)
from support.training import run_config
run = run_config(pathlib.Path(sys.argv[1]))
assert min(map(run.accuracy, list(run.models)[1:])) > 0.7 and "pandas" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", script, config], check=True, cwd=Path(__file__).parents[2]
    )


def test_the_constant_needs_no_features(folder):
    train, test = pl.DataFrame({"y": [0, 0, 0, 1]}), pl.DataFrame({"y": [0, 1]})
    run = run_models(folder, estimators(m="constant"), train=train, test=test)
    assert run.values("m").tolist() == [0.25, 0.25]


def test_a_model_may_take_some_of_the_features(folder):
    run = run_models(folder, estimators(every="linear", few="linear") + 'features = ["colour"]')
    assert len(set(run.values("few"))) == 3


def test_own_code_is_seeded_and_cannot_spoil_the_shared_matrix(folder):
    models = estimators(noisy="mine.Noisy", after="mine.Backwards", usual=LOGISTIC)
    first, again = run_models(folder, models), run_models(folder, models)
    assert np.array_equal(first.values("noisy"), again.values("noisy"))
    assert np.array_equal(first.values("after"), first.values("usual"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("build", "RuntimeError: no licence (mine.py, line"),
        ("fit", "ValueError: *** was refused by https://***@store.test/x"),
        ("exit", "SystemExit: 3"),
        ("save", "cannot pickle"),
        ("nan", "missing or infinite"),
        ("short", "returned the shape"),
        ("range", "outside 0 to 1"),
        ("test rows", "ZeroDivisionError: too large"),
    ],
)
def test_a_failing_candidate_is_recorded_and_the_rest_go_on(folder, fault, message):
    models = estimators(old="linear", bad="mine.Faulty")
    models += f'params = {{ fault = "{fault}", api_key = "sesame" }}\n' + estimators(
        new="mine.Labels"
    )
    run = run_models(folder, models, test=customers(200, 2).with_columns(pl.col("b") * 30))
    bad = run.models["bad"]
    assert message in bad.record.error
    assert "sesame" not in bad.record.model_dump_json()
    assert (bad.prediction, bad.record.file) == (None, None)
    assert not list(run.folder.glob("models/*bad*"))
    assert run.accuracy("new") > 0.5


@pytest.mark.parametrize("fault", ["build", "fit", "nan"])
def test_a_failing_baseline_fails_the_run(folder, fault):
    models = (
        estimators(old="mine.Faulty") + f'params.fault = "{fault}"\n' + estimators(new="linear")
    )
    with pytest.raises(BaselineError, match="The baseline, old, failed"):
        run_models(folder, models)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_fails_the_run_rather_than_one_candidate(folder, monkeypatch):
    save = training.save_model

    def save_to_full_disk(model, file):
        if "new" in file.name:
            file.parent.mkdir(exist_ok=True)
            file.symlink_to("/dev/full")
        save(model, file)

    monkeypatch.setattr(training, "save_model", save_to_full_disk)
    with pytest.raises(OSError, match="No space"):
        run_models(folder, estimators(old="linear", new="forest"))


def test_shared_work_is_done_once(folder, monkeypatch):
    encoded, passes = [], []
    fit_encoder, batches = training.fit_encoder, Table.batches
    monkeypatch.setattr(training, "fit_encoder", lambda *it: encoded.append(1) or fit_encoder(*it))
    monkeypatch.setattr(
        Table, "batches", lambda it, names: passes.append(names) or batches(it, names)
    )
    run_models(folder, estimators(m="linear") + "grid.C = [0.1, 1, 10]")
    assert len(encoded) == passes.count(["a", "b", "colour"]) == 1


def test_a_matrix_is_freed_once_no_model_needs_it(folder, monkeypatch):
    matrices, alive = [], []
    prepare = training.TrainingRows.prepare

    def watched(*arguments):
        alive.append(any(matrix() is not None for matrix in matrices))
        prepared = prepare(*arguments)
        matrices.append(weakref.ref(prepared[2]))
        return prepared

    monkeypatch.setattr("heldout.tasks.models.machine.CORES", 1)
    monkeypatch.setattr(training.TrainingRows, "prepare", watched)
    run_models(folder, estimators(m="linear") + "grid.C = [1, 2]\n" + estimators(n="boosting"))
    assert alive == [False, True, False]


def test_predictions_do_not_depend_on_batches_or_passes(folder, monkeypatch):
    models = (
        BUILT_INS + estimators(net="sklearn.neural_network.MLPRegressor") + "params.tol = 0.1\n"
    )
    models += estimators(threaded="forest") + "params = { n_jobs = 4, n_estimators = 30 }"
    whole = run_models(folder / "a", models, task="regression")
    monkeypatch.setattr("heldout.tasks.data.table.BATCH_ROWS", 37)
    monkeypatch.setattr(run_module, "MODELS_PER_PASS", 2)
    pieces = run_models(folder / "b", models, task="regression")
    for name in whole.models:
        assert np.array_equal(whole.values(name), pieces.values(name))
