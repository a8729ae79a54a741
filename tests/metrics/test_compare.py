import subprocess
import sys
from datetime import date, timedelta
from functools import partial
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from heldout import metrics
from heldout.metrics import Labels, Scores
from heldout.metrics.catalogue import metrics_for
from heldout.metrics.comparison import compare_predictions
from heldout.metrics.custom import CustomMetric
from heldout.metrics.sample import Prediction, Sample
from heldout.metrics.slices import slice_column
from support.draws import draw

pytestmark = pytest.mark.filterwarnings("error")
TASKS = pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
COLUMNS = [
    "model",
    "metric",
    "label",
    "slice_column",
    "slice_value",
    "n",
    "value",
    "se",
    "low",
    "high",
    "undefined",
]


def compare(task, truth, old, new, **options):
    return metrics.compare(truth, {"old": old, "new": new}, "old", task, **options)


def assert_same(left, right, without=()):
    for table in ("metrics", "differences"):
        tables = (getattr(result, table).drop(*without, strict=False) for result in (left, right))
        assert_frame_equal(*tables, rel_tol=1e-8, abs_tol=1e-11)


@TASKS
@pytest.mark.parametrize("rows", [8, 40, 3000])
def test_every_row_has_an_interval_in_range_or_a_reason(task, rows):
    random = np.random.default_rng(0)
    options = {"sample_weight": random.lognormal(size=rows), "groups": np.arange(rows) // 2}
    slices = {"side": random.choice(["left", "right"], rows)}
    result = compare(task, *draw(task, 0, rows, models=2), slices=slices, **options)
    assert result.metrics.columns == COLUMNS
    assert result.differences.columns == [*COLUMNS, "p_value", "p_adjusted"]
    ranges = {metric.name: metric.range_in(task) for metric in metrics_for(task)}
    assert set(result.metrics["metric"]) == set(ranges)
    for row in result.metrics.to_dicts():
        assert (row["value"] is None) == bool(row["undefined"])
        if rows > 100 or row["low"] is not None:
            lowest, highest = ranges[row["metric"]]
            assert lowest <= row["low"] <= row["value"] <= row["high"] <= highest
    assert result.differences["p_value"].drop_nulls().is_between(0, 1).all()


@TASKS
@pytest.mark.parametrize("rows", [50, 270_000])
def test_row_order_and_weight_scale_change_nothing(task, rows):
    random = np.random.default_rng(0)
    columns = draw(task, 1, rows, ties=rows == 50, models=2, classes=3)
    weights, groups = random.lognormal(size=rows), random.integers(rows // 3, size=rows)
    order = random.permutation(rows)
    assert_same(
        compare(task, *columns, sample_weight=weights, groups=groups),
        compare(
            task,
            *(c[order] for c in columns),
            sample_weight=weights[order] * 1e6,
            groups=groups[order],
        ),
    )


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [1, 3, 12])
def test_the_length_of_a_stretch_changes_nothing(task, weighted, digits, monkeypatch):
    truth, *models = draw(task, 6, 300, models=2)
    columns = truth, *(Scores(model.round(digits)) for model in models)
    weights = np.random.default_rng(0).lognormal(size=300) if weighted else None
    whole = compare(task, *columns, sample_weight=weights)
    monkeypatch.setattr("heldout.metrics.walk.CHUNK", 7)
    assert_same(whole, compare(task, *columns, sample_weight=weights))


@TASKS
def test_swapping_the_models_mirrors_each_difference(task):
    truth, old, new = draw(task, 3, 40, models=2)
    there, back = (compare(task, truth, *pair).differences for pair in ((old, new), (new, old)))
    mirrored = back.select(value=-pl.col("value"), low=-pl.col("high"), p_value="p_value")
    assert_frame_equal(there.select(mirrored.columns), mirrored, rel_tol=1e-8, abs_tol=1e-11)


@pytest.mark.parametrize("groups", [None, np.arange(40) // 2])
def test_r2_and_mse_agree_on_whether_models_differ(groups):
    result = compare("regression", *draw("regression", 3, 40, models=2), groups=groups)
    r2, mse = (result.difference("new", name) for name in ("r2", "mse"))
    assert r2.p_value == pytest.approx(mse.p_value)
    assert r2.low < r2.value < r2.high


@pytest.mark.parametrize("outlier", [1, 1e9])
def test_a_class_among_many_is_a_binary_task(outlier, monkeypatch):
    random = np.random.default_rng(0)
    truth, weights = random.integers(12, size=400), random.lognormal(size=400)
    weights[truth == 3] *= outlier
    old, new = (np.where(random.random(400) < 0.7, truth, np.roll(truth, n)) for n in (1, 2))
    many = compare("multiclass", truth, Labels(old), Labels(new), sample_weight=weights)
    two = compare("binary", truth == 3, Labels(old == 3), Labels(new == 3), sample_weight=weights)
    found = many.differences.filter(label="3").drop("label")
    expected = two.differences.join(found, "metric", how="semi").drop("label")
    assert_frame_equal(found, expected, check_row_order=False, rel_tol=1e-8, abs_tol=1e-15)
    monkeypatch.setattr("heldout.metrics.count_errors.CHUNK", 10)
    assert_same(many, compare("multiclass", truth, Labels(old), Labels(new), sample_weight=weights))


@TASKS
def test_equal_weights_and_lone_groups_change_nothing(task):
    columns = draw(task, 1, 80, models=2)
    dressed = compare(task, *columns, sample_weight=[0.3] * 80, groups=[f"g{n}" for n in range(80)])
    assert_same(compare(task, *columns), dressed)


@TASKS
def test_a_slice_is_its_rows_alone(task):
    columns, random = draw(task, 2, 300, models=2), np.random.default_rng(0)
    region, groups = random.choice(["north", "south"], 300), random.integers(60, size=300)
    whole = compare(task, *columns, groups=groups, slices={"region": region})
    rows = region == "south"
    alone = compare(task, *(column[rows] for column in columns), groups=groups[rows])
    for table in ("metrics", "differences"):
        tables = getattr(whole, table).filter(slice_value="south"), getattr(alone, table)
        assert_frame_equal(*(t.drop("^slice_.*$", "p_adjusted", strict=False) for t in tables))


@TASKS
def test_copies_within_a_group_add_no_certainty(task):
    columns = draw(task, 4, 400, models=2)
    once = compare(task, *columns)
    copied = compare(task, *(c.repeat(5, axis=0) for c in columns), groups=np.arange(400).repeat(5))
    for table in ("metrics", "differences"):
        errors = (
            getattr(r, table).filter(pl.col("metric") != "median_ae")["se"] for r in (once, copied)
        )
        assert np.allclose(*errors, rtol=0.01)


def test_a_proportion_gets_wilsons_interval():
    truth, predicted = [1] * 12 + [0] * 30, [1] * 9 + [0] * 33
    result = metrics.compare(truth, {"m": Labels(predicted)}, confidence=0.9)
    for name, hits, trials in (("recall", 9, 12), ("precision", 9, 9), ("accuracy", 39, 42)):
        wilson = stats.binomtest(hits, trials).proportion_ci(0.9, "wilson")
        assert result.estimate("m", name)[2:4] == pytest.approx(tuple(wilson))


@pytest.mark.parametrize(("fixed", "broken"), [(6, 0), (9, 2), (3, 3), (17, 7), (0, 1)])
def test_few_disagreements_take_mcnemars_exact_test(fixed, broken):
    truth = np.arange(400) % 2
    old, new = truth.copy(), truth.copy()
    old[:fixed] ^= 1
    new[100 : 100 + broken] ^= 1
    found = compare("binary", truth, Labels(old), Labels(new)).difference("new", "accuracy")
    assert found.p_value == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)


def test_the_exact_test_counts_only_the_rows_that_a_metric_sees():
    truth = np.array([1] * 20 + [0] * 500)
    old, new = truth.copy(), truth.copy()
    old[:5], new[100:300] = 0, 1
    found = compare("binary", truth, Labels(old), Labels(new)).difference("new", "recall")
    assert found.p_value == pytest.approx(2 / 2**5)


def test_the_exact_test_swaps_whole_groups():
    truth = np.arange(400) % 2
    old = np.where(np.arange(400) < 40, 1 - truth, truth)
    result = compare("binary", truth, Labels(old), Labels(truth), groups=np.arange(400) // 10)
    assert result.difference("new", "accuracy").p_value == pytest.approx(2 / 2**4)


def test_holm_runs_over_candidates_and_over_candidates_times_slices():
    truth, *models = draw("binary", 5, 300, models=4)
    models[1] = np.clip(models[1] + 0.2 * (truth - 0.5), 0, 1)
    slices = {"third": np.arange(300) % 3}
    table = metrics.compare(
        truth, dict(zip("abcd", models, strict=True)), slices=slices
    ).differences
    for on_slices, count in ((False, 3), (True, 9)):
        rows = table.filter(pl.col("slice_column").is_not_null() == on_slices, metric="brier")
        rows = rows.sort("p_value")
        holm = np.maximum.accumulate(rows["p_value"].to_numpy() * np.arange(count, 0, -1))
        assert np.allclose(rows["p_adjusted"], holm.clip(max=1))


def test_a_recalibrated_model_ranks_the_same():
    truth, p = draw("binary", 0, 200)
    found = compare("binary", truth, p, p**2).difference("new", "roc_auc")
    assert (found.value, found.low, found.high, found.p_value) == (0, 0, 0, 1)


def test_two_perfect_rankings_of_few_rows_are_not_known_to_be_equal():
    result = compare("binary", [0, 0, 0, 1, 1, 1], Scores(range(6)), Scores([2, 1, 0, 5, 4, 3]))
    assert result.difference("new", "roc_auc").low < -0.1


def test_a_slice_that_lacks_the_rare_class_does_not_show_the_lower_guess_better():
    found = compare("binary", [0] * 30, [0.03] * 30, [0.05] * 30).difference("new", "log_loss")
    assert found.p_value > 0.1


def test_tied_errors_do_not_fake_a_difference_of_medians():
    old = np.array([5.0] * 49 + [6.0] * 52)
    new = np.array([5.0] * 52 + [6.0] * 49)
    found = compare("regression", np.zeros(101), old, new).difference("new", "median_ae")
    assert found.value == -1
    assert found.p_value > 0.05


@pytest.mark.parametrize("scale", [1e-30, 1e20, 1e100])
def test_a_diverged_model_is_still_measured(scale):
    truth, old, new = draw("regression", 0, 200, models=2)
    usual = compare("regression", truth, old, new).estimate("new", "rmse")
    found = compare("regression", truth * scale, old * scale, new * scale).estimate("new", "rmse")
    assert found.value / scale == pytest.approx(usual.value)
    assert np.isnan(found.high) if scale > 1e60 else found.high / scale == pytest.approx(usual.high)


def test_a_difference_needs_both_models():
    result = compare("binary", [0, 1, 1], Labels([0, 1, 0]), [0.2, 0.7, 0.6])
    reason = result.difference("new", "roc_auc").undefined
    assert reason == "for the baseline, the model gives labels, not scores"


def test_float32_scores_meet_the_threshold_as_they_are():
    scores = np.array([0.7, 0.9], np.float32)  # The first is just below 0.7.
    assert metrics.recall([1, 1], scores, threshold=0.7) == 0.5


def test_thresholds_by_model():
    p = [0.2, 0.4, 0.6, 0.8]
    result = compare("binary", [0, 1, 1, 1], p, p, threshold={"new": 0.3})
    assert result.difference("new", "recall").value == pytest.approx(1 / 3)


@pytest.mark.parametrize("column", [list, pl.Series, pa.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), (False, True)])
def test_rows_with_no_target_are_set_aside_and_counted(column, classes):
    truth = column([classes[1], None, classes[0], classes[0]])
    slices = {"s": column(["a", "b", None, "a"])}
    result = metrics.compare(
        truth, {"m": [0.9, 0.9, 0.1, 0.2]}, pos_label=classes[1], slices=slices
    )
    assert (result.unlabelled, result.estimate("m", "accuracy").value) == (1, 1)
    assert result.sizes == {(None, None): 3, ("s", "a"): 2, ("s", "(missing)"): 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "odl"}, "There is no model 'odl'"),
        ({"task": "ranking"}, "task must be one of binary, multiclass, regression"),
        ({"threshold": {"nwe": 0.3}}, "There is no model 'nwe'"),
        ({"threshold": "half"}, "threshold must be a finite number"),
        ({"slices": ["region"]}, "slices must map names to columns"),
        ({"predictions": {"old": 0.2}}, "Expected a column with one value a row"),
        ({"predictions": {"old": Scores([2**53, 2**53 + 1, 0])}}, "too large to keep their order"),
        ({"confidence": 95}, "confidence must be between 0 and 1"),
        ({"pos_label": "1"}, "pos_label is '1', but the classes are 0, 1"),
        ({"groups": [1, None, 2]}, "groups has no value in 1 of 3 rows"),
        ({"slices": {"s": [1, 2]}}, "s has 2 rows, but y_true has 3"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight is 0 in every row"),
        ({"task": "multiclass"}, "old needs one column for each of the 2 classes"),
        ({"predictions": {"old": [0.1, np.inf, 0.3]}}, "old has 1 infinite values"),
        ({"predictions": {"old": ["0.1", "0.2", "0.3"]}}, "old must hold numbers"),
        ({"predictions": {"old": [[0.5, 0.9]] * 3}}, "Each row of old must sum to 1"),
        ({"predictions": {"old": Labels([0.2, 0.7, 0.1])}}, "0.1 is a score"),
        ({"predictions": {"old": Labels(["0", "1", "1"])}}, "The labels mix text and numbers"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        metrics.compare([0, 1, 1], **{"predictions": {"old": [0.1, 0.8, 0.4]}, **options})


def test_ids_as_the_target_are_refused():
    with pytest.raises(ValueError, match="5,000 distinct values, and the limit is 1,000 classes"):
        metrics.accuracy(np.arange(5000), np.arange(5000))


def test_crossed_slices_join_names_and_values():
    slices = {("a", "b"): ([1, 1, 2], ["x", None, "x"])}
    sizes = metrics.compare([0, 1, 1], {"m": [0.1, 0.8, 0.4]}, slices=slices).sizes
    assert list(sizes)[1:] == [("a × b", value) for value in ("1 × x", "1 × (missing)", "2 × x")]


def sizes_of(values):
    slicing = slice_column("c", pl.Series(values))
    return dict(zip(slicing.values, np.bincount(slicing.codes).tolist(), strict=True))


def test_numbers_are_cut_at_quantiles_with_exact_labels():
    names = "< 200", "200 to < 400", "400 to < 600", "600 to < 800", "≥ 800"
    assert sizes_of([*np.arange(1000.0), np.nan]) == dict.fromkeys(names, 200) | {"(missing)": 1}
    assert sizes_of([0] * 900 + list(range(1, 201))) == {"< 1": 900, "≥ 1": 200}


def test_dates_are_cut_into_periods():
    days = [date(2024, 1, 1) + timedelta(days) for days in range(182)]
    assert list(sizes_of(days).items())[:2] == [("2024-01", 31), ("2024-02", 29)]
    assert list(sizes_of(days[:21])) == [f"week of 2024-01-{day:02}" for day in (1, 8, 15)]


def test_times_beyond_the_calendar_count_as_missing():
    times = pl.Series([0, 0, 9089380393200000000, None]).cast(pl.Datetime("us", "Asia/Tokyo"))
    assert sizes_of(times) == {"1970-01-01 09:00:00+09:00": 2, "(missing)": 2}


def test_a_long_tail_is_pooled_and_markers_stay_apart_from_values():
    values = ["(other)"] * 30 + ["(missing)"] * 25 + [f"id{n}" for n in range(500)] + [None]
    assert sizes_of(values) == {'"(missing)"': 25, '"(other)"': 30, "(other)": 500, "(missing)": 1}


def test_the_core_loads_alone():
    heavy = "{'prefect', 'sklearn', 'altair', 'pandas', 'polars', 'scipy'}"
    code = f"import sys; from heldout import metrics; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("summary", "rate"),
    [
        (np.mean, 1),
        (np.sum, 60_000),
        (lambda errors: errors.sum() - 1e6, 60_000),
        (lambda errors: errors.sum() / np.sqrt(len(errors)), np.sqrt(60_000)),
    ],
)
def test_an_own_metric_on_more_rows_than_a_resample_has(summary, rate):
    random = np.random.default_rng(0)
    sample = Sample("regression", random.normal(size=60_000))
    metric = CustomMetric(
        name="own",
        label="own",
        explanation="",
        direction="lower",
        needs="value",
        range=(-np.inf, np.inf),
        tasks=("regression",),
        function=lambda truth, guess: summary(np.abs(truth - guess)),
    )
    models = {"m": Prediction("value", random.normal(size=len(sample)))}
    found = compare_predictions(sample, models, "m", only=["own", "mae"], custom=(metric,))
    expected = found.estimate("m", "mae").se * rate
    assert found.estimate("m", "own").se == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("weights", [None, [1, 1, 1, 0]])
def test_columns_that_are_named_for_the_classes_are_read_by_name(table, weights):
    columns = {"low": [0.7, 0.1, 0.2, 1], "mid": [0.2, 0.8, 0.2, 0], "high": [0.1, 0.1, 0.6, 0]}
    loss = metrics.log_loss(["low", "mid", "high", "low"], table(columns), sample_weight=weights)
    assert loss == pytest.approx(0.363548 * (1 if weights else 3 / 4), abs=1e-6)


@pytest.mark.parametrize("column", [list, np.array, pd.Series])
def test_uuids_as_groups_and_periods_as_slices(column):
    random = np.random.default_rng(0)
    truth, groups = random.integers(2, size=200), random.integers(30, size=200)
    months = pd.Series(pd.period_range("2020-01", periods=2, freq="M").repeat(100))
    run = partial(metrics.compare, truth, {"m": random.random(200)}, slices={0: months})
    found = run(groups=column([UUID(int=int(group)) for group in groups])).metrics
    assert_frame_equal(found, run(groups=groups).metrics)
    assert set(found["slice_value"]) == {None, "2020-01", "2020-02"}
