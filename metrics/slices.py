"""Cutting rows into named slices: by value, by quantile bin, by period, or by several at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl

from heldout.metrics.inputs import extremes
from heldout.metrics.parallel import chunks, fill
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, label_text

MISSING = "(missing)"
OTHER = "(other)"
CROSS = " × "

MANY_VALUES = 100
"""With more values than this, numbers are binned, and other columns pool their rare values."""
MOST_VALUES = 500
QUANTILE_BINS = 5
_LEAST_KEPT_ROWS = 20
_MOST_PERIODS = 16
_CALENDAR = (-719_150, 2_932_895)
"""The years 1 to 9999 in days from 1970, less room to start a week or shift a time zone."""
_PERIODS = (
    ("1d", 1, "%Y-%m-%d"),
    ("1w", 7, "week of %Y-%m-%d"),
    ("1mo", 30, "%Y-%m"),
    ("1q", 91, "%Y Q%q"),
    ("1y", 365, "%Y"),
)


@dataclass(frozen=True, eq=False)
class Slicing:
    column: str
    values: tuple[str, ...]
    codes: Array
    """Each row's position in `values`."""

    def is_by(self, groups: Array | None) -> bool:
        """Whether each slice lies within one group, but for the pooled and the missing values."""
        if groups is None:
            return False
        named = np.array([value not in (MISSING, OTHER) for value in self.values])
        group_of = np.zeros(len(named), groups.dtype)

        def agrees(span: slice) -> bool:
            codes = self.codes[span]
            return not ((group_of.take(codes) != groups[span]) & named.take(codes)).any()

        group_of[self.codes] = groups
        return all(map(agrees, chunks(len(groups))))


def slice_column(
    name: str,
    column: pl.Series,
    *,
    most_numbers: int = MANY_VALUES,
    most: int = MOST_VALUES,
    always_pool: bool = False,
) -> Slicing:
    """Slice by value, or in bins if the column holds more than `most_numbers` numbers or times."""
    column = column.rename("value")
    if column.dtype.is_nested():
        raise ValueError(f"The slice column {name!r} holds {column.dtype}, not plain values.")
    if column.dtype == pl.Duration:
        column = column.dt.total_seconds(fractional=True)
    if column.dtype == pl.Time:
        column = column.dt.strftime("%H:00 to %H:59")
    if column.dtype.is_decimal() or column.dtype.is_float():
        column = column.cast(pl.String if column.dtype == pl.Float32 else pl.Float64)
        # Adding 0 makes one value of −0.0 and 0.0.
        column = pl.Series("value", column.cast(pl.Float64).to_numpy() + 0.0, nan_to_null=True)
    dated = column.dtype in (pl.Date, pl.Datetime)
    if dated:  # A time that has no name in the calendar is a stand-in for a missing one.
        column = column.set(~column.dt.epoch("d").is_between(*_CALENDAR).fill_null(False), None)
    limit = min(most_numbers, _MOST_PERIODS) if dated else most_numbers
    if column.dtype.is_integer() and not column.has_nulls():
        numbers = column.to_numpy()
        lowest, highest = map(int, extremes(numbers))
        if highest - lowest < min(limit, most) and not always_pool:  # Small codes need no hashing.
            codes = fill(lambda span: (numbers[span] - lowest).astype(np.uint8), len(numbers))
            return _pooled(name, list(map(str, range(lowest, highest + 1))), codes)
    # The head settles most columns of many values without a count of them all.
    many = (dated or column.dtype.is_numeric()) and any(
        part.n_unique() - part.has_nulls() > limit for part in (column.head(20 * limit), column)
    )
    if many:
        return _periods(name, column, most) if dated else _quantile_bins(name, column)
    return _by_value(name, column, most, always_pool=always_pool)


def cross(parts: Sequence[Slicing]) -> Slicing:
    def pair(left: Slicing, right: Slicing) -> Slicing:
        width = len(right.values)
        codes = left.codes.astype(np.int32) * width + right.codes
        values = [f"{first}{CROSS}{second}" for first in left.values for second in right.values]
        return _pooled(f"{left.column}{CROSS}{right.column}", values, codes)

    return reduce(pair, parts)


def _by_value(
    name: str,
    column: pl.Series,
    most: int,
    pattern: str | None = None,
    *,
    always_pool: bool = False,
) -> Slicing:
    if column.dtype in (pl.Categorical, pl.Enum, pl.Binary, pl.Null):
        column = column.cast(pl.String)
    counts = column.drop_nulls().value_counts(name="rows")
    distinct = len(counts)
    if always_pool or distinct > min(most, MANY_VALUES):
        counts = counts.filter(pl.col("rows") >= _LEAST_KEPT_ROWS)
        counts = counts.top_k(most, by=["rows", "value"], reverse=[False, True])
    kept = counts["value"].sort()
    texts = list(kept.dt.strftime(pattern)) if pattern else [_text(value) for value in kept]
    narrow = pl.UInt8 if len(kept) < 254 else pl.UInt16
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(kept), strict=False).to_physical().cast(narrow)
        positions = codes.fill_null(len(kept)).to_numpy()
    else:
        numbers = pl.Series(range(len(kept)), dtype=narrow)
        positions = (
            column.to_physical()
            .replace_strict(kept.to_physical(), numbers, default=len(kept), return_dtype=narrow)
            .to_numpy()
        )
    return _with_missing(name, [*texts, *[OTHER] * (len(kept) < distinct)], positions, column)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return label_text(value) if isinstance(value, bool) else str(value)


def _with_missing(name: str, texts: list[str], codes: Array, column: pl.Series) -> Slicing:
    if column.has_nulls():
        codes = np.where(column.is_null().to_numpy(), len(texts), codes)
        # A value that is really spelled like a marker is quoted, to stay a slice of its own.
        texts = [*(f'"{text}"' if text == MISSING else text for text in texts), MISSING]
    if texts.count(OTHER) > 1:
        texts[texts.index(OTHER)] = f'"{OTHER}"'
    return Slicing(name, tuple(texts), codes)


def _periods(name: str, column: pl.Series, most: int) -> Slicing:
    days = column.dt.date()
    numbers = days.to_physical().drop_nulls().to_numpy()
    span = int(numbers.max()) - int(numbers.min())
    fitting = (period for period in _PERIODS if span < period[1] * _MOST_PERIODS)
    every, _, pattern = next(fitting, _PERIODS[-1])
    return _by_value(name, days.dt.truncate(every), most, pattern)


def _quantile_bins(name: str, column: pl.Series) -> Slicing:
    gapped = column.has_nulls()
    known = np.sort((column.drop_nulls() if gapped else column).to_numpy())
    cuts = np.unique(known[np.arange(1, QUANTILE_BINS) * len(known) // QUANTILE_BINS])
    # A value that fills the first bin by itself, as 0 often does, keeps it.
    if cuts[0] == known[0]:
        cuts = np.unique([known[known.searchsorted(cuts[0], side="right")], *cuts[1:]])
    if column.dtype.is_float():
        cuts = _rounded(cuts, known)
    edges = [_text(cut) for cut in cuts.tolist()]
    middle = [f"{low} to < {high}" for low, high in pairwise(edges)]
    values = (column.fill_null(0) if gapped else column).to_numpy()
    codes = fill(lambda span: (values[span] >= cuts[:, None]).sum(0, dtype=np.uint8), len(values))
    return _with_missing(name, [f"< {edges[0]}", *middle, f"≥ {edges[-1]}"], codes, column)


def _rounded(cuts: Array, known: Array) -> Array:
    """The cuts at the fewest digits that move under 1% of rows, so a label is its exact edge."""
    for digits in range(2, 17):
        short = np.array([float(f"{cut:.{digits}g}") for cut in cuts])
        moved = np.abs(known.searchsorted(short) - known.searchsorted(cuts)).max()
        if moved <= len(known) // 100 and len(set(short)) == len(cuts):
            return short
    return cuts


def _pooled(name: str, values: list[str], codes: Array) -> Slicing:
    sizes = bin_sums(codes, None, len(values))
    kept = sizes.nonzero()[0]
    if pooling := len(kept) > MANY_VALUES:
        largest = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
        kept = np.sort(largest[sizes[largest] >= _LEAST_KEPT_ROWS])
    if len(kept) == len(values):
        return Slicing(name, tuple(values), codes.astype(np.min_scalar_type(len(kept)), copy=False))
    positions = np.full(len(values), len(kept), np.min_scalar_type(len(kept)))
    positions[kept] = np.arange(len(kept))
    texts = [values[code] for code in kept] + [OTHER] * pooling
    return Slicing(name, tuple(texts), positions.take(codes))
