import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from sklearn import metrics as reference

from heldout.metrics.diagrams.charts import Charts, chart_data
from heldout.metrics.sample import Prediction, Sample

STORED = TypeAdapter(Charts)
NUMBERS = st.floats(-1e150, 1e150) | st.sampled_from([0.0, 1.0, 0.1, 5e-324])


def stored(charts):
    """As JSON, once it is shown to be strict and to read back the same."""
    text = json.dumps(STORED.dump_python(charts), allow_nan=False, separators=(",", ":"))
    assert STORED.validate_json(text) == charts
    return text


def classified(classes, rows, models=1):
    random = np.random.default_rng(0)
    truth = random.integers(0, classes, rows)
    values = random.random((rows, classes))
    values[np.arange(rows), truth] += 0.5 * (truth != 1)
    prediction = Prediction("probability", values / values.sum(axis=1, keepdims=True))
    sample = Sample("multiclass", truth, tuple(range(classes)))
    return (
        truth,
        values,
        chart_data(sample, dict.fromkeys(map(str, range(models)), prediction), 0.95),
    )


def regressed(truth, *outputs, weights=None):
    sample = Sample("regression", np.asarray(truth, float), weights=weights)
    predictions = {
        str(i): Prediction("value", np.asarray(it, float)) for i, it in enumerate(outputs)
    }
    return chart_data(sample, predictions, 0.95)


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=12))
def test_any_regression_can_be_stored(pairs):
    assert "regression" in stored(regressed(*zip(*pairs, strict=True)))


@given(st.lists(st.tuples(st.booleans(), NUMBERS, st.floats(1e-30, 1e30)), min_size=1, max_size=12))
def test_any_scores_and_weights_can_be_stored(rows):
    truth, scores, weights = map(np.array, zip(*rows, strict=True))
    sample = Sample("binary", truth.view(np.uint8), (0, 1), weights, np.arange(len(rows)) // 2)
    predictions = {
        "score": Prediction("score", scores),
        "probability": Prediction("probability", scores.clip(0, 1), 0.5),
    }
    assert "binary" in stored(chart_data(sample, predictions, 0.95))


def test_confusion_and_curves_by_class_match_the_reference():
    truth, values, charts = classified(4, 2000)
    drawn, table = (
        charts.multiclass.models["0"],
        reference.confusion_matrix(truth, values.argmax(1)),
    )
    assert {at: count for at, (count, _) in drawn.confusion.by_position().items()} == dict(
        np.ndenumerate(table)
    )
    assert drawn.confused.count[0] == (table - np.diag(table.diagonal())).max()
    for position, curve in zip(charts.multiclass.traced, drawn.curves, strict=True):
        area = reference.roc_auc_score(truth == position, values[:, position] / values.sum(axis=1))
        assert np.trapezoid(curve.roc.y, curve.roc.x) == pytest.approx(area, abs=0.001)
        assert curve.recall == pytest.approx(
            table[position, position] / table[position].sum(), 1e-4
        )


def test_a_class_with_no_test_rows_has_no_curve():
    sample = Sample("multiclass", np.array([0, 2, 2]), ("a", "b", "c"))
    charts = chart_data(sample, {"labels": Prediction("label", np.array([0, 1, 2]))}, 0.95)
    assert charts.multiclass.traced == (0, 2)
    assert "labels" in stored(charts)


@pytest.mark.parametrize(("classes", "models"), [(100, 30), (1000, 2)])
def test_size_is_bounded_with_many_classes_and_models(classes, models):
    *_, charts = classified(classes, 3000, models)
    assert len(stored(charts)) < 1_200_000
    assert len(charts.multiclass.traced) <= 100


def test_of_many_classes_the_hardest_comes_first():
    *_, charts = classified(15, 3000)
    assert charts.multiclass.traced[0] == 1


def test_residuals_are_weighted_means_of_prediction_minus_truth():
    truth, predicted = [0, 4] * 5 + [10] * 5, [2] * 10 + [7] * 5
    charts = regressed(truth, predicted, weights=np.array([3.0, 1] * 5 + [1] * 5)).regression
    residuals = charts.models["0"].residuals
    assert (residuals.predicted, residuals.mean, residuals.share) == ((2, 7), (1, -3), (0.8, 0.2))
    assert residuals.high == pytest.approx((1 + 3**0.5, -3), 1e-4)
    assert charts.mean == pytest.approx(2.8)


def test_outliers_and_a_wild_model_fall_outside_and_are_counted():
    random = np.random.default_rng(0)
    truth = np.r_[random.normal(size=100_000), 1e9]
    charts = regressed(truth, truth + random.normal(size=len(truth)), truth + 1e6).regression
    good, wild = charts.models.values()
    assert charts.values.edges[-1] < 10
    assert 0 < good.density.outside < 0.02
    assert sum(good.density.share) + good.density.outside == pytest.approx(1, abs=0.01)
    assert sum(good.errors) + good.errors_outside == pytest.approx(1, abs=0.001)
    assert (wild.density.outside, wild.errors_outside) == (1, 1)
