"""Validation at the edge of the core: users' columns of numbers become numpy arrays."""

from math import isfinite
from typing import Any

import numpy as np

from heldout.metrics.parallel import CHUNK, chunks, dot, over
from heldout.metrics.sample import Array, Floats

Column = Any
"""A list, a numpy array, or a polars, Arrow or pandas column."""


class MissingError(ValueError):
    def __init__(self, name: str, missing: int, rows: int) -> None:
        super().__init__(f"{name} has no value in {missing:,} of {rows:,} rows.")
        self.name = name


def plain_array(values: Column) -> Array:
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray):
        return np.array(values.tolist())
    array = np.asarray(values)
    if not array.ndim:
        raise ValueError(f"Expected a column with one value a row, not {values!r:.60}.")
    return array


def numbers(name: str, values: Column, rows: int | None = None, *, table: bool = False) -> Array:
    """A float32 or float64 array, in which a missing value is NaN."""
    array = plain_array(values)
    if array.dtype not in (np.float64, np.float32):
        if array.dtype.kind == "O" and array.ndim == 1 and len(array) and np.ndim(array[0]):
            array = np.stack(list(array))  # A column of lists.
        textual = array.dtype.kind == "O" and any(isinstance(item, str) for item in array.flat)
        if textual or array.dtype.kind not in "biufO":
            raise ValueError(f"{name} must hold numbers, not values like {array.flat[0]!r}.")
        try:
            array = array.astype(np.float64)
        except TypeError as error:
            raise ValueError(f"{name} has missing values or ones that are no numbers.") from error
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 and not (table and array.ndim == 2):
        raise ValueError(f"{name} must have one value a row, but its shape is {array.shape}.")
    check_length(name, len(array), rows)
    return array


def check_length(name: str, found: int, rows: int | None) -> None:
    if rows is not None and found != rows:
        raise ValueError(f"{name} has {found:,} rows, but y_true has {rows:,}.")
    if not found:
        raise ValueError(f"{name} is empty.")


def extremes(values: Array) -> tuple[Any, Any]:
    """The lowest and highest value; NaN if any is."""
    if len(values) <= CHUNK:
        return values.item(values.argmin()), values.item(values.argmax())
    return extremes(np.ravel(over(lambda span: extremes(values[span]), chunks(len(values)))))


def check_finite(name: str, values: Array) -> None:
    """A sum of squares is the quickest pass that a NaN or an infinity would spoil."""

    @np.errstate(all="ignore")
    def squares(span: slice) -> float:
        return dot(values[span], values[span])

    if not isfinite(sum(over(squares, chunks(len(values))))):
        finite_extremes(name, values)


def finite_extremes(name: str, values: Array) -> tuple[float, float]:
    lowest, highest = extremes(values)
    if not (isfinite(lowest) and isfinite(highest)):
        missing = np.isnan(values).reshape(len(values), -1).any(axis=1).sum()
        if missing:
            raise MissingError(name, missing, len(values))
        raise ValueError(f"{name} has {np.isinf(values).sum():,} infinite values.")
    return lowest, highest


def check_scores(name: str, values: Array, given: Column) -> None:
    lowest, highest = finite_extremes(name, values)
    if max(-lowest, highest) >= 2**53 and plain_array(given).dtype.kind in "iu":
        raise ValueError(f"{name} has integers too large to keep their order as floats. Rank them.")


def sum_tolerance(columns: int) -> float:
    """How far from 1 a row of probabilities may sum, each having been rounded to two decimals."""
    return min(0.005 * columns, 0.05) + 1e-6


def check_probabilities(name: str, values: Array, advice: str = "") -> None:
    lowest, highest = finite_extremes(name, values)
    if lowest < 0 or highest > 1:
        raise ValueError(
            f"{name} must hold probabilities from 0 to 1, "
            f"but runs from {lowest:.10g} to {highest:.10g}.{advice}"
        )
    if values.ndim == 2:
        sums = over(lambda span: extremes(np.einsum("ij->i", values[span])), chunks(len(values)))
        worst = max(np.ravel(sums), key=lambda total: abs(total - 1))
        if abs(worst - 1) > sum_tolerance(values.shape[1]):
            raise ValueError(f"Each row of {name} must sum to 1, but one sums to {worst:.4g}.")


def row_weights(values: Column) -> tuple[Floats | None, Array | None]:
    """The weights and, if some are 0, which are not."""
    if values is None:
        return None, None
    weights = numbers("sample_weight", values).astype(np.float64, copy=False)
    rows = len(weights)
    lowest, highest = finite_extremes("sample_weight", weights)
    if lowest < 0:
        raise ValueError(f"sample_weight is negative in {(weights < 0).sum():,} of {rows:,} rows.")
    if highest == 0:
        raise ValueError("sample_weight is 0 in every row.")
    return weights, weights > 0 if lowest == 0 else None
