"""Models that agree by construction, so that no other test rows could tell them apart."""

import numpy as np

from heldout.metrics.sample import Array, Prediction

_GLANCE = 64


def are_twins(first: Prediction, second: Prediction) -> bool:
    return first is second or (
        (first.kind, first.threshold) == (second.kind, second.threshold)
        and np.array_equal(first.values[:_GLANCE], second.values[:_GLANCE])
        and np.array_equal(first.values, second.values)
    )


def label_alike(first: Prediction, second: Prediction) -> bool:
    """Whether they give the same labels and reverse no two scores, as after recalibration."""
    return (
        first.values.shape == second.values.shape
        and _in_one_order(first.values[:_GLANCE], second.values[:_GLANCE])
        and first.labels is not None
        and second.labels is not None
        and np.array_equal(first.labels, second.labels)
        and _in_one_order(first.values, second.values)
    )


def _in_one_order(first: Array, second: Array) -> bool:
    """Of the rows or, with a column for each class, of each row's classes. Ties may differ."""
    order = first.argsort()
    ranked = np.take_along_axis(first, order, -1)
    rises = ranked[..., 1:] > ranked[..., :-1]
    ranked = np.take_along_axis(second, order, -1)
    least_above = np.minimum.accumulate(ranked[..., ::-1], -1)[..., ::-1]
    most_below = np.maximum.accumulate(ranked, -1, out=ranked)
    return not (rises & (most_below[..., :-1] > least_above[..., 1:])).any()
