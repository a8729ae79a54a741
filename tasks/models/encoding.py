"""Turning columns into what an estimator takes, by rules learnt from the training rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from heldout.metrics.parallel import each
from heldout.metrics.sample import Array, Floats

MOST_CODES = 254
"""Histogram learners have 255 bins for a category, and one is for the remaining values."""
MOST_DENSE_VALUES = 100
MOST_DENSE_CELLS = 2**27
MOST_SPARSE_VALUES = 10_000

# Trees work in float32, so anything larger is as good as infinite.
_HUGE = 1e37
_BLOCK_CELLS = 2**17
_MEDIAN_ROWS = 50_000


@dataclass(frozen=True)
class Recipe:
    """Models with equal recipes share one encoded copy of the data."""

    columns: tuple[str, ...]
    form: Literal["codes", "one-hot", "sparse", "array", "pandas", "pandas-categories", "polars"]
    impute: bool = False
    scale: bool = False

    @property
    def is_table(self) -> bool:
        return self.form.startswith(("array", "pandas", "polars"))


@dataclass(frozen=True)
class Number:
    """What the training rows say of one numeric input."""

    empty: bool
    has_missing: bool
    below: float
    """Stands for minus infinity: outside the range seen, so that the order is kept."""
    above: float
    median: float
    centre: float
    spread: float


@dataclass(frozen=True)
class Category:
    column: str
    values: tuple[str, ...]
    """The commonest first."""
    has_missing: bool

    def codes(self, frame: pl.DataFrame) -> Array:
        """A value's position; one past the last for a rare or new value; -1 for a missing one."""
        text = frame.get_column(self.column).cast(pl.String)
        known = text.cast(pl.Enum(self.values), strict=False).to_physical().cast(pl.Int32)
        return np.where(text.is_null().to_numpy(), -1, known.fill_null(len(self.values)).to_numpy())


@dataclass(frozen=True)
class Encoder:
    recipe: Recipe
    types: tuple[pl.DataType, ...]
    """Of the recipe's columns."""
    numbers: tuple[Number, ...] = ()
    categories: tuple[Category, ...] = ()

    @property
    def coded(self) -> list[int]:
        """The positions of the inputs that are category codes."""
        count = len(self.categories) if self.recipe.form == "codes" else 0
        return list(range(len(self.numbers), len(self.numbers) + count))

    @property
    def width(self) -> int:
        """About how many numbers a row takes once it is encoded."""
        dense = self.categories if self.recipe.form == "one-hot" else ()
        return len(self.types) + sum(len(category.values) for category in dense)

    def transform(self, frame: pl.DataFrame, threads: int = 1) -> Any:
        """Numbers in column order, then flags for missing ones, then categories."""
        if self.recipe.is_table:
            return self._table(frame)
        numbers = _numbers(frame, self.recipe.columns, self.types)
        flagged = [
            at for at, it in enumerate(self.numbers) if it.has_missing and self.recipe.impute
        ]
        start = len(numbers) + len(flagged)
        widths = np.array([len(it.values) + it.has_missing for it in self.categories], dtype=int)
        # Sparse storage pays only when most cells would be zero.
        sparse = self.recipe.form == "sparse" and widths.sum() > start + 2 * len(widths)
        compact = sparse or self.recipe.form == "codes"
        matrix = np.zeros((frame.height, start + (len(widths) if compact else widths.sum())))
        self._fill(matrix, numbers, flagged, threads)

        slots = np.tile(np.arange(matrix.shape[1], dtype=np.int32), (len(matrix) * sparse, 1))
        for at, category in enumerate(self.categories):
            codes = category.codes(frame)
            if self.recipe.form == "codes":
                matrix[:, start + at] = np.where(codes < 0, np.nan, codes)
                continue
            # A rare or new value has no column of its own: its row is all zeros.
            present = np.where(codes < 0, category.has_missing, codes < len(category.values))
            slot = start + widths[:at].sum() + np.where(present, codes + category.has_missing, 0)
            if sparse:
                matrix[:, start + at], slots[:, start + at] = present, slot
            else:
                matrix[np.arange(len(matrix)), slot] = present
        if not sparse:
            return matrix
        from scipy.sparse import csr_matrix

        starts = np.arange(0, matrix.size + 1, matrix.shape[1])
        shape = (len(matrix), start + widths.sum())
        return csr_matrix((matrix.ravel(), slots.ravel(), starts), shape=shape)

    def _fill(self, matrix: Floats, numbers: list[Array], flagged: list[int], threads: int) -> None:
        if not numbers:
            return
        rules = [(it.below, it.above, it.median, it.centre, it.spread) for it in self.numbers]
        below, above, median, centre, spread = np.array(rules).T[:, :, None]
        empty = [at for at, it in enumerate(self.numbers) if it.empty]
        # Odd, since transposing rows whose length is a power of two keeps evicting the cache.
        size = max(1000, _BLOCK_CELLS // len(numbers)) | 1

        # A block at a time stays in the processor's cache while it is cleaned and transposed.
        def fill_block(first: int) -> None:
            rows = slice(first, first + size)
            block = np.array([column[rows] for column in numbers], dtype=np.float64)
            matrix[rows, len(numbers) : len(numbers) + len(flagged)] = np.isnan(block[flagged]).T
            block[empty] = 0
            if not -_HUGE < block.min() <= block.max() < _HUGE:
                np.copyto(block, below, where=block <= -_HUGE)
                np.copyto(block, above, where=block >= _HUGE)
                if self.recipe.impute:
                    np.copyto(block, median, where=np.isnan(block))
            if self.recipe.scale:
                block -= centre
                block /= spread
            matrix[rows, : len(numbers)] = block.T

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(fill_block, range(0, len(matrix), size)))

    def _table(self, frame: pl.DataFrame) -> Any:
        columns = map(_like, map(frame.get_column, self.recipe.columns), self.types)
        table = pl.DataFrame(list(columns))
        if self.recipe.form == "polars":
            return table
        if self.recipe.form == "array":
            return table.to_numpy(writable=True)
        return table.to_pandas(strings_to_categorical=self.recipe.form == "pandas-categories")


def fit_encoder(recipe: Recipe, frame: pl.DataFrame) -> Encoder:
    columns = [frame.get_column(name) for name in recipe.columns]
    types = tuple(column.dtype for column in columns)
    if recipe.is_table:
        return Encoder(recipe, types)
    texts = [column for column in columns if column.dtype == pl.String]
    affordable = MOST_DENSE_CELLS // max(1, frame.height * len(texts))
    most = {"codes": MOST_CODES, "sparse": MOST_SPARSE_VALUES}.get(
        recipe.form, max(8, min(affordable, MOST_DENSE_VALUES))
    )
    numbers = each(lambda it: _describe(it, recipe), _numbers(frame, recipe.columns, types))
    return Encoder(recipe, types, tuple(numbers), tuple(_count(text, most) for text in texts))


def _like(column: pl.Series, trained_as: pl.DataType) -> pl.Series:
    """The column in the time zone that it had in training, and with a type if it is all null."""
    if trained_as == pl.Null:
        return column.clear(len(column)).cast(pl.Float64)
    if column.dtype == pl.Null or (trained_as == pl.Datetime and column.dtype != trained_as):
        return column.cast(trained_as)
    return column


def _numbers(
    frame: pl.DataFrame, names: tuple[str, ...], types: tuple[pl.DataType, ...]
) -> list[Array]:
    parts: list[pl.Series] = []
    for name, kind in zip(names, types, strict=True):
        column = _like(frame.get_column(name), kind)
        if kind in (pl.Date, pl.Datetime):
            parts += [column.dt.epoch("ms") / 86_400_000, column.dt.month(), column.dt.weekday()]
            if kind == pl.Datetime:
                parts.append(column.dt.hour())
        elif kind in (pl.Duration, pl.Time):
            parts.append(column.cast(pl.Duration("us")).dt.total_microseconds() / 1e6)
        elif kind != pl.String:
            parts.append(column)
    return [part.cast(pl.Float64).to_numpy() for part in parts]


def _describe(values: Floats, recipe: Recipe) -> Number:
    has_missing = False
    low, high = float(values.min()), float(values.max())
    if not -_HUGE < low <= high < _HUGE:
        missing = np.isnan(values)
        has_missing, values = bool(missing.any()), values[np.abs(values) < _HUGE]
        if not len(values):
            return Number(bool(missing.all()), has_missing, -1, 1, 0, 0, 1)
        low, high = float(values.min()), float(values.max())
    span = high - low or 1.0
    median = _median(values[:: len(values) // _MEDIAN_ROWS + 1]) if recipe.impute else 0.0
    centre, spread = (values.mean(), values.std()) if recipe.scale and high > low else (low, 1)
    return Number(
        False,
        has_missing,
        low - span,
        high + span,
        median,
        float(centre),
        float(spread) or 1,
    )


def _median(values: Floats) -> float:
    """`np.median` takes five times as long, since it partitions at several places."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(
        parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2
    )


def _count(text: pl.Series, most: int) -> Category:
    counts = text.drop_nulls().alias("value").value_counts()
    if counts.height > most:
        # In a long tail, values this rare would only crowd out the useful columns.
        counts = counts.filter(pl.col("count") > max(1, len(text) / (20 * most)))
    kept = counts.sort("count", "value", descending=[True, False]).head(most)
    return Category(text.name, tuple(kept["value"]), text.has_nulls() or kept.is_empty())
