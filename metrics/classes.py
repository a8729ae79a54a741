"""From users' labels to a class list, a positive class, and each row's position in the list."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from heldout.metrics.inputs import Column, MissingError, check_length, extremes, plain_array
from heldout.metrics.parallel import CHUNK, chunks, fill, over
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, Label

if TYPE_CHECKING:
    import polars as pl

MOST_CLASSES = 1000


class Coded(NamedTuple):
    """A column as its distinct values, in order, and each row's position among them."""

    values: Sequence[Label]
    codes: Array

    def positions(self, classes: Sequence[Label]) -> Array:
        """Each row's position in `classes`, which must hold every value."""
        place = {label: position for position, label in enumerate(classes)}
        moves = [place[value] for value in self.values]
        if moves == list(range(len(moves))):
            return self.codes
        lookup = np.array(moves, np.min_scalar_type(len(classes)))
        return fill(lambda span: lookup.take(self.codes[span]), len(self.codes))


def as_series(name: str, values: Column) -> "pl.Series":
    """Any column in polars, with NaN as null."""
    from uuid import UUID

    import polars as pl

    if not isinstance(values, pl.Series):
        if hasattr(values, "isna"):  # Of pandas' kinds of column, polars reads only a Series.
            column = sys.modules["pandas"].Series(values)
            # polars would take a period for its ordinal, and knows no UUID.
            first = next(iter(column), None)
            spelled = column.dtype.name.startswith("period") or isinstance(first, UUID)
            values = pl.from_pandas(column.astype("string") if spelled else column)
        elif isinstance(values, np.ndarray) and values.dtype.kind in "OS":
            values = values.tolist()
        if isinstance(values, list | tuple):
            values = [None if item != item else item for item in values]
        try:
            values = pl.Series(values)
        except TypeError as error:
            if not isinstance(values, list):
                raise ValueError(f"{name} must be a column, not {values!r:.60}.") from error
            if not all(isinstance(item, int | float | None) for item in values):
                raise ValueError(f"{name} mixes values of different types.") from error
            values = pl.Series(values, dtype=pl.Float64)
    series: pl.Series = values
    if series.dtype == pl.Object:
        series = pl.Series([None if item is None else str(item) for item in series])
    return series.fill_nan(None) if series.dtype.is_float() else series


def code_labels(name: str, values: Column, rows: int | None = None) -> Coded:
    array = plain_array(values) if isinstance(values, list | tuple | np.ndarray) else None
    if array is not None:
        if array.ndim == 2 and array.shape[1] == 1:
            values = array = array[:, 0]
        if array.ndim != 1:
            raise ValueError(f"{name} must have one label a row, but its shape is {array.shape}.")
        check_length(name, len(array), rows)
        if array.dtype.kind in "biuf":
            return _code_numbers(name, array)
    import polars as pl

    series = as_series(name, values)
    check_length(name, len(series), rows)
    if series.has_nulls():
        raise MissingError(name, series.null_count(), len(series))
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        return _code_numbers(
            name, (series * 1.0 if series.dtype.is_decimal() else series).to_numpy()
        )
    if series.dtype.is_nested():
        raise ValueError(f"{name} must have one label a row, but holds {series.dtype}.")
    series = series.cast(pl.String)
    distinct = series.unique().sort()
    _check_class_count(name, len(distinct))
    return Coded(distinct.to_list(), series.cast(pl.Enum(distinct)).to_physical().to_numpy())


def _code_numbers(name: str, array: Array) -> Coded:
    if array.dtype.kind == "b":
        return _code_bits(array.view(np.uint8), [False, True])
    if array.dtype.kind != "f":  # One pass tells the commonest labels, 0 and 1, from all others.
        used = over(lambda span: int(np.bitwise_or.reduce(array[span])), chunks(len(array)))
        if set(used) <= {0, 1}:
            return _code_bits(fill(lambda at: array[at].astype(np.uint8), len(array)), [0, 1])
    lowest, highest = extremes(array)
    if lowest != lowest:
        raise MissingError(name, int(np.isnan(array).sum()), len(array))
    if lowest > -CHUNK and highest < CHUNK // 2:
        base, width = int(lowest), int(highest) - int(lowest) + 1
        narrow = np.min_scalar_type(width)
        codes = fill(
            lambda at: (np.subtract(array[at], base, dtype=float) if base else array[at]).astype(
                narrow
            ),
            len(array),
        )
        if array.dtype.kind != "f" or np.array_equal(codes, array - base if base else array):
            if width <= 2:
                return Coded(range(base, base + width), codes)
            present = bin_sums(codes, None, width) > 0
            _check_class_count(name, int(present.sum()))
            if not present.all():
                codes = (present.cumsum() - 1).astype(narrow).take(codes)
            return Coded((present.nonzero()[0] + base).tolist(), codes)
    distinct = np.unique(array)
    _check_class_count(name, len(distinct))
    return Coded(distinct.tolist(), distinct.searchsorted(array).astype(np.uint16))


def _code_bits(codes: Array, values: list[Label]) -> Coded:
    ones = np.count_nonzero(codes)
    if ones == len(codes):
        return Coded(values[1:], np.zeros_like(codes))
    return Coded(values if ones else values[:1], codes)


def _check_class_count(name: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise ValueError(
            f"{name} has {count:,} distinct values, and the limit is {MOST_CLASSES:,} classes. "
            'For scores, give a threshold; for amounts, use task="regression".'
        )


def listed(labels: Column) -> list[Label]:
    """The `labels` argument as plain Python values."""
    names = [getattr(label, "as_py", lambda label=label: label)() for label in labels]
    names = [label.item() if isinstance(label, np.generic) else label for label in names]
    if len(set(names)) < len(names):
        raise ValueError(f"labels names a class twice: {_shown(names)}.")
    return names


def union(*lists: Iterable[Label]) -> list[Label]:
    """All the classes, in order of first appearance."""
    classes = list(dict.fromkeys(label for labels in lists for label in labels))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"The labels mix text and numbers: {_shown(classes)}.")
    return classes


def negative_then_positive(
    classes: Sequence[Label], pos_label: Label | None, *, either: bool = False
) -> tuple[Label, ...]:
    """Only 0/1, -1/1 and booleans have a default positive class, unless `either` will do."""
    if len(classes) > 2:
        raise ValueError(f"A binary task has two classes, but these are {_shown(classes)}.")
    if pos_label is None:
        if set(classes) <= {0, 1} or set(classes) <= {-1, 1}:
            pos_label = True if isinstance(classes[0], bool) else 1
        elif either:
            pos_label = classes[-1]
        else:
            raise ValueError(f"Say which of {_shown(classes)} is positive, with pos_label.")
    others = [label for label in classes if label != pos_label]
    if len(others) == 2 or (others and isinstance(others[0], str) != isinstance(pos_label, str)):
        raise ValueError(f"pos_label is {pos_label!r}, but the classes are {_shown(classes)}.")
    return others[0] if others else f"not {pos_label}", pos_label


def _shown(labels: Sequence[Label]) -> str:
    return ", ".join(map(repr, labels[:10])) + (", …" if len(labels) > 10 else "")
