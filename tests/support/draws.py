"""Seeded random inputs for any metric."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from heldout import metrics
from heldout.metrics.catalogue import METRICS

EVERY_METRIC = pytest.mark.parametrize(
    ("metric", "task"),
    [pytest.param(m, task, id=f"{m.name}-{task}") for m in METRICS for task in m.tasks],
)


def draw(task, seed, rows=60, ties=False, models=1, classes=4):
    """The truth, and each model's probabilities or values."""
    random = np.random.default_rng(seed)
    width = {"binary": 2, "multiclass": classes}.get(task)
    truth = random.permutation(np.arange(rows) % width) if width else random.normal(9, 2, rows)

    def predict():
        if task == "regression":
            return truth + np.round(random.normal(0.2, 1, rows), 0 if ties else 12)
        signal = np.eye(width)[truth] if task == "multiclass" else truth - 0.5
        margin = np.round(signal + random.normal(size=signal.shape), 0 if ties else 12)
        return softmax(margin, axis=1) if task == "multiclass" else expit(margin)

    return truth, *(predict() for _ in range(models))


def as_needed(metric, predicted):
    if metric.needs != "label":
        return predicted
    return predicted.argmax(axis=1) if predicted.ndim == 2 else (predicted >= 0.5).astype(int)


def value(metric, truth, predicted, **options):
    """What the metric's public function gives for these probabilities or values."""
    return getattr(metrics, metric.name)(truth, as_needed(metric, predicted), **options)
