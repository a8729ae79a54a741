"""Ranking is exact whatever the scores' bits, at sizes that reach every path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from heldout import metrics
from heldout.metrics.ordering import order_scores, stable_order

SHAPES = {
    "probabilities": lambda r, n: r.random(n),
    "float32": lambda r, n: r.random(n, np.float32),
    "float32 margins": lambda r, n: r.normal(size=n).astype(np.float32),
    "margins": lambda r, n: r.normal(0, 30, n),
    "negative": lambda r, n: -r.lognormal(size=n),
    "rounded": lambda r, n: r.normal(size=n).round(1),
    "whole": lambda r, n: r.integers(-5, 900, n).astype(float),
    "constant": lambda r, n: np.full(n, -0.3),
    "signed zeros": lambda r, n: r.choice([0.0, -0.0], n),
    "sorted": lambda r, n: np.sort(r.random(n)),
    "last bit apart": lambda r, n: np.append(0.5 + r.integers(n, size=n - 2) * 2.0**-53, [-9, 1e9]),
    "whole range": lambda r, n: r.choice([-1e308, -5e-324, 0, 5e-324, 1, 1 + 2.0**-52, 1e307], n),
    "mostly zero": lambda r, n: r.random(n) * (r.random(n) < 0.2),
    "rounded float32": lambda r, n: r.random(n, np.float32).round(3),
    "a level at each glance": lambda r, n: np.where(np.arange(n) % 5, r.random(n), 0.5),
    "probabilities a bit apart": lambda r, n: 0.5 + r.integers(n, size=n) * 2.0**-53,
    "strided": lambda r, n: r.random((n, 2))[:, 1],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("rows", "weighted"), [(300, 0), (9000, 0), (9000, 1), (270_000, 0), (270_000, 1)]
)
def test_the_curve_is_exact(shape, rows, weighted):
    assert_exact(shape, rows, weighted)


@pytest.mark.parametrize("shape", ["probabilities", "float32"])
def test_the_curve_is_exact_where_row_numbers_crowd_the_keys(shape):
    assert_exact(shape, 2**21 + 1, weighted=True)


def assert_exact(shape, rows, weighted):
    random = np.random.default_rng(rows)
    truth, scores = random.random(rows) < 0.3, SHAPES[shape](random, rows)
    weights = random.lognormal(size=rows) if weighted else None
    distinct, level = np.unique(-scores, return_inverse=True)
    tp, fp = (
        np.bincount(level, c * (1 if weights is None else weights)).cumsum()
        for c in (truth, ~truth)
    )
    curve = metrics.roc_curve(truth, scores, sample_weight=weights)
    assert np.array_equal(curve.thresholds[1:], -distinct)
    assert np.allclose(curve.tpr[1:], tp / tp[-1], rtol=1e-10, atol=0)
    assert np.allclose(curve.fpr[1:], fp / fp[-1], rtol=1e-10, atol=0)
    area = pytest.approx(np.trapezoid(curve.tpr, curve.fpr), rel=1e-10)
    assert metrics.roc_auc(truth, scores, sample_weight=weights) == area


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30))
def test_any_floats_are_ordered(values):
    scores = np.random.default_rng(0).choice(values, 5000)
    positive = np.arange(5000) % 3 == 0
    for with_rows in (False, True):
        order = order_scores(positive, scores, with_rows=with_rows)
        assert np.array_equal(order.scores(np.arange(5000)), np.sort(scores)[::-1])
    assert np.array_equal(order.positive, positive[order.rows])


def test_precision_recall_curve_matches_scikit_learn():
    random = np.random.default_rng(0)
    truth, scores = random.random(500) < 0.3, random.random(500).round(2)
    precision, recall, thresholds = sk.precision_recall_curve(truth, scores)
    expected = precision[-2::-1], recall[-2::-1], thresholds[::-1]
    assert np.allclose(metrics.precision_recall_curve(truth, scores), expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64])
def test_stable_order(dtype):
    codes = np.random.default_rng(0).integers(200, size=300_000).astype(dtype)
    assert np.array_equal(stable_order(codes), codes.argsort(kind="stable"))
