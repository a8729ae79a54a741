"""The confusion matrix, and the exact ROC and precision-recall curves."""

from typing import NamedTuple

import numpy as np

from heldout.metrics.inputs import Column
from heldout.metrics.parallel import fill
from heldout.metrics.prepare import Given, prepare
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, Floats, Label, Prediction, Sample
from heldout.metrics.walk import ThresholdCounts, threshold_counts


class RocCurve(NamedTuple):
    fpr: Floats
    tpr: Floats
    thresholds: Floats


class PrecisionRecallCurve(NamedTuple):
    precision: Floats
    recall: Floats
    thresholds: Floats


def confusion(sample: Sample, prediction: Prediction) -> Floats:
    """The weight of rows by true class (down) and predicted class (across)."""
    classes, labels = len(sample.classes), prediction.labels
    assert labels is not None
    narrow = np.min_scalar_type(classes**2)

    def cell(span: slice) -> Array:
        code = sample.truth[span].astype(narrow)
        code *= classes
        code += labels[span].astype(narrow, copy=False)
        return code

    sums = bin_sums(fill(cell, len(sample)), sample.weights, classes**2)
    return sums.reshape(classes, classes)


def confusion_matrix(
    y_true: Column,
    y_pred: Column,
    pos_label: Label | None = None,
    sample_weight: Column = None,
    *,
    labels: Column = None,
    threshold: float | None = None,
) -> Array:
    """Counts by true class (rows) and predicted class (columns): integers unless weighted.

    Classes come in the order of `labels`. Without it they are sorted, with `pos_label` last of two.

    >>> confusion_matrix([1, 1, 0, 0], [0.5, 0.9, 0.5, 0.1], threshold=0.5).tolist()
    [[1, 1], [0, 2]]
    """
    given = Given("label" if threshold is None else "score", y_pred, threshold)
    prepared = prepare(
        y_true,
        {"y_pred": given},
        "multiclass" if labels is not None and threshold is None else None,
        pos_label=pos_label,
        labels=labels,
        sample_weight=sample_weight,
        sided=False,
    )
    matrix = confusion(*prepared.alone())
    return matrix.astype(np.int64) if sample_weight is None else matrix


def _counts(
    y_true: Column, y_score: Column, pos_label: Label | None, sample_weight: Column
) -> ThresholdCounts:
    given = {"y_score": Given("score", y_score)}
    sample, prediction = prepare(
        y_true, given, "binary", pos_label=pos_label, sample_weight=sample_weight
    ).alone()
    return threshold_counts(sample.truth == 1, prediction.values, sample.weights)


def roc_curve(
    y_true: Column, y_score: Column, pos_label: Label | None = None, sample_weight: Column = None
) -> RocCurve:
    """The origin, at an infinite threshold, and then one point for each distinct score.

    >>> roc_curve([1, 0, 1, 0], [0.8, 0.8, 0.4, 0.1]).tpr.tolist()
    [0.0, 0.5, 1.0, 1.0]
    """
    counts = _counts(y_true, y_score, pos_label, sample_weight)
    with np.errstate(invalid="ignore"):
        return RocCurve(
            np.append(0.0, counts.fp) / counts.negatives,
            np.append(0.0, counts.tp) / counts.positives,
            np.append(np.inf, counts.thresholds),
        )


def precision_recall_curve(
    y_true: Column, y_score: Column, pos_label: Label | None = None, sample_weight: Column = None
) -> PrecisionRecallCurve:
    """One point for each distinct score, highest first.

    >>> precision_recall_curve([1, 0, 1, 0], [0.8, 0.8, 0.4, 0.1]).recall.tolist()
    [0.5, 1.0, 1.0]
    """
    counts = _counts(y_true, y_score, pos_label, sample_weight)
    with np.errstate(invalid="ignore"):
        precision, recall = counts.tp / (counts.tp + counts.fp), counts.tp / counts.positives
    return PrecisionRecallCurve(precision, recall, counts.thresholds)
