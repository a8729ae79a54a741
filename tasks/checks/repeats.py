"""Finding the test rows that repeat training rows, by 64-bit hashes of their columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import sqrt

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.checks.matching import COMMON, Matches, match
from heldout.tasks.checks.subjects import draw_rows, generator, nameless
from heldout.tasks.data.hashing import mix
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table

GLANCE_ROWS = 2000
CHANCE_CELLS = 200_000
FIRST_COLUMNS = 3
BEYOND_CHANCE = 20
"""Rows are copies if they are equal this many times as often as their parts suggest."""
DEFAULT_ROWS = 10
"""This many of the commonest rows may be defaults, such as all zeros for an idle customer."""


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
    assert splits.train_sample is not None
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
            if repeats := _judge(matches, train, splits.train_sample.truth, columns):
                found.append(repeats)
    if copies := [repeats for repeats in found if not repeats.natural]:
        return Repeats(np.any([it.repeated for it in copies], axis=0), copies[0].expected, False)
    return found[0] if found else None


def _is_rounded(column: pl.Series) -> bool:
    """Whether these are 64-bit floats that 32 bits would hold, as after being stored in 32."""
    return column.dtype == pl.Float64 and column.cast(pl.Float32).cast(pl.Float64).equals(column)


def _judge(matches: Matches, train: Table, truth: Array, columns: Sequence[str]) -> Repeats | None:
    repeated = matches.copies > 0
    if not (count := int(repeated.sum())):
        return None
    expected = 1 - float(matches.kinds[0]) / train.rows
    noise = sqrt(2 * expected * (1 - expected) * (1 / len(repeated) + 1 / train.rows))
    if (count - 1) / len(repeated) > expected + 3 * noise:
        return Repeats(repeated, expected, False)
    return Repeats(
        repeated, expected, len(columns) == 1 or _are_few(matches, train, truth, columns)
    )


def _are_few(matches: Matches, train: Table, truth: Array, columns: Sequence[str]) -> bool:
    """Whether the data has few distinct rows, as opposed to rows copied before the split.

    Copies are of many kinds, and rows that are equal by chance come with many more that are equal
    only in part.
    """
    rows = draw_rows(train.rows, max(GLANCE_ROWS, CHANCE_CELLS // len(columns)))
    sample = nameless(train.take(columns, rows)).values()
    cells = [mix(it.hash().to_numpy() + np.uint64(at)) for at, it in enumerate(sample)]
    leading = np.cumsum(cells, axis=0)
    if 2 * np.count_nonzero(matches.copies == COMMON) < np.count_nonzero(matches.copies):
        pairs = _share_of_pairs(np.arange(1, COMMON), train.rows, matches.kinds)
    elif _share_targets(leading[-1], truth[rows]):
        pairs = _share_of_pairs(np.sort(_sizes(leading[-1]))[:-DEFAULT_ROWS], len(rows))
    else:
        return True
    return pairs <= BEYOND_CHANCE * _equal_by_chance(leading)


def _share_targets(hashes: Array, truth: Array) -> bool:
    """Whether equal rows have one target, as copies do and one product's orders do not."""

    def disagreements(targets: Array) -> int:
        rows = pl.DataFrame({"hash": hashes, "target": targets})
        return rows.n_unique() - rows.n_unique("hash")

    return 10 * disagreements(truth) < disagreements(generator().permutation(truth))


def _equal_by_chance(leading: Array) -> float:
    """The share of pairs of rows that would be equal, going by the pairs that are so in part.

    `leading` hashes the first column, the first two, and so on. Each cut of the columns in two
    gives an estimate. The largest counts, since one between dependent columns gives too little.
    """

    def equal(hashes: Array) -> float:
        return _share_of_pairs(_sizes(hashes), len(hashes))

    whole = equal(leading[-1])
    return max((equal(part) - whole) * (equal(leading[-1] - part) - whole) for part in leading[:-1])


def _sizes(hashes: Array) -> Array:
    return np.unique(hashes, return_counts=True)[1]


def _share_of_pairs(sizes: Array, rows: int, kinds: Array | int = 1) -> float:
    """The share of pairs of rows that are equal, with `kinds` sets of equal rows of each size."""
    return float((kinds * sizes * (sizes - 1)).sum()) / max(1, rows * (rows - 1))
