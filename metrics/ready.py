"""Recognising numpy arrays that need no preparing, which costs as much as a metric of few rows.

Whatever is not recognised goes through `prepare`, which converts it or says what is wrong.
"""

from sys import float_info

import numpy as np

from heldout.metrics.inputs import Column, extremes
from heldout.metrics.parallel import CHUNK
from heldout.metrics.sample import Array

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_WEIGHTS = (float_info.min, float_info.max)
FINITE = (-float_info.max, float_info.max)


def are_floats(first: Column, second: Column) -> bool:
    """Whether both are columns of floats of one length. They may hold any values."""
    return _is_column(first) and first.dtype in _FLOATS and _floats_beside(second, first)


def positives(
    y_true: Column, scores: Column, limits: tuple[float, float], weights: Column
) -> Array | None:
    """Which rows are positive, given 0/1 labels, scores within limits and any weights above 0."""
    if not (_is_column(y_true) and len(y_true) < 8 * CHUNK and _within(scores, y_true, limits)):
        return None
    if weights is not None and not (_within(weights, y_true, _WEIGHTS) and weights.itemsize == 8):
        return None
    positive: Array = y_true
    if positive.dtype.kind in "iu" and 0 <= np.bitwise_or.reduce(positive) <= 1:
        return positive.astype(np.bool_)
    return positive if positive.dtype.kind == "b" else None


def _is_column(values: Column) -> bool:
    return type(values) is np.ndarray and values.ndim == 1 and len(values) > 0


def _floats_beside(values: Column, column: Array) -> bool:
    return type(values) is np.ndarray and values.shape == column.shape and values.dtype in _FLOATS


def _within(values: Column, column: Array, limits: tuple[float, float]) -> bool:
    if not _floats_beside(values, column):
        return False
    lowest, highest = extremes(values)
    return limits[0] <= float(lowest) and float(highest) <= limits[1]
