from datetime import UTC, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from support.training import BUILT_INS, customers, estimators, run_models

LEARNERS = ("linear", "forest", "boosting")


def run_reference(folder, reference_data, name, models, **options):
    splits = reference_data / "splits" / name
    tables = {split: splits / f"{split}.parquet" for split in ("train", "test")}
    return run_models(folder, models, **tables, **options)


def test_boosting_beats_the_published_error_on_adult(tmp_path, reference_data):
    data = 'target = "income"\npositive = ">50K"'
    models = estimators(linear="linear", boosting="boosting")
    run = run_reference(tmp_path, reference_data, "adult", models, data=data)
    assert 1 - run.accuracy("boosting") < 0.135
    assert roc_auc_score(run.splits.sample.truth, run.values("boosting")) > 0.92
    assert roc_auc_score(run.splits.sample.truth, run.values("linear")) > 0.9


def test_one_nearest_neighbour_gives_the_published_accuracy_on_optdigits(tmp_path, reference_data):
    models = estimators(near="sklearn.neighbors.KNeighborsClassifier") + "params.n_neighbors = 1"
    options = {"top": 'task = "multiclass"', "data": 'target = "digit"'}
    run = run_reference(tmp_path, reference_data, "optdigits", models, **options)
    assert round(100 * run.accuracy("near"), 2) == 98.00


def test_ames_runs_with_no_preparation(tmp_path, reference_data):
    run = run_reference(tmp_path, reference_data, "ames", BUILT_INS, data='target = "Sale_Price"')
    assert run.r2("constant") <= 0
    assert min(map(run.r2, LEARNERS)) > 0.75


def test_credit_data_runs_with_no_preparation(tmp_path, reference_data):
    data = 'target = "Status"\npositive = "bad"'
    run = run_reference(tmp_path, reference_data, "credit_data", BUILT_INS, data=data)
    for name in LEARNERS:
        assert roc_auc_score(run.splits.sample.truth, run.values(name)) > 0.8


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_learner_beats_the_constant(tmp_path, task):
    run = run_models(tmp_path, BUILT_INS, task=task)
    skill = run.r2 if task == "regression" else run.accuracy
    assert min(map(skill, LEARNERS)) > skill("constant") + 0.15


def test_the_seed_decides_the_result(tmp_path):
    first, again, other = (
        run_models(tmp_path / str(at), BUILT_INS, task="regression", top=f"seed = {seed}")
        for at, seed in enumerate([3, 3, 4])
    )
    for name in LEARNERS:
        assert np.array_equal(first.values(name), again.values(name))
    assert not np.array_equal(first.values("forest"), other.values("forest"))


def awkward(rows, seed):
    random = np.random.default_rng(seed)
    start = datetime(2024, 1, 1, tzinfo=UTC)
    moments = pl.Series([start + timedelta(hours=int(h)) for h in random.integers(0, 9000, rows)])
    return customers(rows, seed).with_columns(
        pl.Series("^.*$", random.choice([np.inf, -np.inf, np.nan, 1e300, 1.0, 2.0], rows)),
        pl.Series("*", random.choice(["", "x", None], rows).tolist(), dtype=pl.String),
        endless=pl.lit(np.inf),
        empty=pl.lit(None if seed == 1 else 5.0, pl.Float64),
        empty_text=pl.lit(None if seed == 1 else "new", pl.String),
        untyped=pl.lit(None),
        constant=pl.lit(0.1),
        flag=pl.Series(random.choice([True, False, None], rows).tolist(), dtype=pl.Boolean),
        moment=moments,
        day=moments.dt.date(),
        wait=moments - start,
        clock=pl.lit(time(9, 30)),
    )


def test_awkward_columns_just_work(tmp_path):
    models = BUILT_INS + estimators(imported="sklearn.tree.DecisionTreeClassifier")
    run = run_models(tmp_path, models, train=awkward(600, 1), test=awkward(300, 2))
    assert min(map(run.accuracy, [*LEARNERS, "imported"])) > 0.7


def test_a_category_with_100000_values_stays_small(tmp_path):
    def table(rows, seed):
        numbers = np.random.default_rng(seed).permutation(rows) % 100_000
        return customers(rows, seed).with_columns(user=pl.Series(numbers).cast(pl.String))

    models = estimators(linear="linear", boosting="boosting") + "params.max_iter = 10\n"
    models += estimators(forest="forest") + "params = { n_estimators = 2, max_depth = 6 }"
    run = run_models(tmp_path, models, train=table(110_000, 1), test=table(500, 2))
    assert min(map(run.accuracy, LEARNERS)) > 0.7


def test_boosting_copes_with_a_class_of_one_row_and_a_column_of_one_value(tmp_path):
    rare = pl.int_range(pl.len()) == 0
    train = customers(10_500, 1, "multiclass").with_columns(
        y=pl.when(rare).then(pl.lit("rare")).otherwise("y"), lone=pl.when(rare).then(1.0)
    )
    test = customers(200, 2, "multiclass").with_columns(lone=1.0)
    models = estimators(boosting="boosting") + "params.max_iter = 10"
    assert run_models(tmp_path, models, train=train, test=test).accuracy("boosting") > 0.6


def test_weights_reach_training_and_their_unit_does_not_matter(tmp_path):
    def run(unit):
        weight = (1.0 + 19 * pl.col("y")) * unit
        train, test = (customers(400, seed).with_columns(w=weight) for seed in (1, 2))
        models = BUILT_INS + estimators(plain="linear") + "weighted = false"
        return run_models(tmp_path / str(unit), models, train=train, test=test, data='weight = "w"')

    small, large = run(1), run(1024)
    for name in ("constant", *LEARNERS):
        assert small.values(name).mean() > small.values("plain").mean() + 0.05
        assert np.array_equal(small.values(name), large.values(name))
