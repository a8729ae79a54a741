"""Finding the test rows that repeat training rows, by 64-bit hashes of their columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import sqrt

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.checks.matching import COMMON, Matches, match
from heldout.tasks.checks.subjects import draw_rows, nameless
from heldout.tasks.data.hashing import mix
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table

GLANCE_ROWS = 2000
CHANCE_CELLS = 200_000
FIRST_COLUMNS = 3
BEYOND_CHANCE = 20
"""Rows are copies if they are equal this many times as often as their parts suggest."""


@dataclass(frozen=True)
class Repeats:
    repeated: Array
    """For each test row, whether a training row has the same features."""
    expected: float
    """The share of training rows that repeat another one, which fresh rows would match."""
    natural: bool


def find_repeats(splits: Splits, subsets: Iterable[Sequence[str]]) -> Repeats | None:
    """Repeats in all the features, or in a subset that a model takes. None if there are none."""
    train, test, features = splits.train, splits.test, splits.features
    assert train is not None
    known, asked = (nameless(next(it.batches(features)).head(GLANCE_ROWS)) for it in (train, test))
    variety = {name: column.n_unique() for name, column in known.items()}
    rounded = {name for name in features if _is_rounded(known[name]) != _is_rounded(asked[name])}

    def hashes(table: Table, columns: Sequence[str]) -> Iterator[pl.Series]:
        for batch in table.batches(columns):
            cells = {
                name: column.cast(pl.Float32) if name in rounded else column
                for name, column in nameless(batch).items()
            }
            yield pl.DataFrame(cells).hash_rows()

    @cache
    def any_match(columns: tuple[str, ...]) -> bool:
        return bool(match(train, test, partial(hashes, columns=columns)).copies.any())

    ordered = sorted(features, key=variety.__getitem__)
    found = []
    for subset in dict.fromkeys(map(frozenset, (features, *subsets))):
        columns = tuple(name for name in ordered if name in subset)
        # Most tables are cleared by their most varied columns, without hashing the rest.
        if columns and (len(columns) <= FIRST_COLUMNS or any_match(columns[-FIRST_COLUMNS:])):
            matches = match(train, test, partial(hashes, columns=columns))
            if repeats := _judge(matches, train, columns):
                found.append(repeats)
    if copies := [repeats for repeats in found if not repeats.natural]:
        return Repeats(np.any([it.repeated for it in copies], axis=0), copies[0].expected, False)
    return found[0] if found else None


def _is_rounded(column: pl.Series) -> bool:
    """Whether these are 64-bit floats that 32 bits would hold, as after being stored in 32."""
    return column.dtype == pl.Float64 and column.cast(pl.Float32).cast(pl.Float64).equals(column)


def _judge(matches: Matches, train: Table, columns: Sequence[str]) -> Repeats | None:
    repeated = matches.copies > 0
    if not (count := int(repeated.sum())):
        return None
    expected = 1 - float(matches.kinds[0]) / train.rows
    noise = sqrt(2 * expected * (1 - expected) * (1 / len(repeated) + 1 / train.rows))
    if (count - 1) / len(repeated) > expected + 3 * noise:
        return Repeats(repeated, expected, False)
    # A table that was duplicated and then split has no excess either. But its rows are of many
    # kinds, and rows that are equal by chance come with many more that are equal only in part.
    natural = (
        len(columns) == 1
        or 2 * np.count_nonzero(matches.copies == COMMON) >= count
        or _share_of_pairs(np.arange(1, COMMON), train.rows, matches.kinds)
        <= BEYOND_CHANCE * _equal_by_chance(train, columns)
    )
    return Repeats(repeated, expected, bool(natural))


def _equal_by_chance(train: Table, columns: Sequence[str]) -> float:
    """The share of pairs of rows that would be equal, going by the pairs that are so in part.

    Each cut of the columns in two gives an estimate. The largest counts, since a cut between
    columns that depend on each other gives too little.
    """
    rows = draw_rows(train.rows, max(GLANCE_ROWS, CHANCE_CELLS // len(columns)))
    sample = nameless(train.take(columns, rows)).values()
    cells = [mix(it.hash().to_numpy() + np.uint64(at)) for at, it in enumerate(sample)]
    leading = np.cumsum(cells, axis=0)

    def equal(hashes: Array) -> float:
        return _share_of_pairs(np.unique(hashes, return_counts=True)[1], len(hashes))

    whole = equal(leading[-1])
    return max((equal(part) - whole) * (equal(leading[-1] - part) - whole) for part in leading[:-1])


def _share_of_pairs(sizes: Array, rows: int, kinds: Array | int = 1) -> float:
    """The share of pairs of rows that are equal, with `kinds` sets of equal rows of each size."""
    return float((kinds * sizes * (sizes - 1)).sum()) / max(1, rows * (rows - 1))
