"""Telling rows that were copied, by oversampling or a join, from rows that happen to be equal."""

from collections.abc import Callable
from functools import cached_property
from math import nan

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.data.hashing import mix
from heldout.tasks.data.sampling import draw_rows, generator

LEAST_ROWS = 2000
CELLS = 200_000
BEYOND_CHANCE = 20
"""Rows are copies if they are equal this many times as often as their parts suggest."""
SHARED_TARGETS = 0.1
DEFAULT_ROWS = 10
"""This many of the commonest rows may be defaults, such as all zeros for an idle customer."""


class Likeness:
    """How often the rows of a sample are equal, in all their columns and in some."""

    def __init__(self, take: Callable[[Array], pl.DataFrame], width: int, truth: Array) -> None:
        """`take` gives the `width` columns of the rows at some positions."""
        rows = draw_rows(len(truth), max(LEAST_ROWS, CELLS // width))
        columns = [column.alias("").hash().to_numpy() for column in take(rows)]
        self._cells = [mix(column + np.uint64(at)) for at, column in enumerate(columns)]
        self._hashes, self._truth = np.add.reduce(self._cells), truth[rows]

    @cached_property
    def pairs(self) -> float:
        """The share of pairs of rows that are equal, leaving out the defaults."""
        return share_of_pairs(np.sort(_sizes(self._hashes))[:-DEFAULT_ROWS], len(self._hashes))

    def shows_copies(self) -> bool:
        return (
            self.pairs > 0 and self.discord < SHARED_TARGETS and self.is_beyond_chance(self.pairs)
        )

    def is_beyond_chance(self, pairs: float) -> bool:
        """Rows that are equal by chance come with many more that are equal only in part.

        Each cut of the columns in two gives an estimate. The largest counts, since a cut between
        columns that depend on each other gives too little. One column allows no cut.
        """

        def equal(hashes: Array) -> float:
            return share_of_pairs(_sizes(hashes), len(hashes))

        whole = equal(self._hashes)
        parts = np.cumsum(sorted(self._cells, key=equal, reverse=True), axis=0)[:-1]
        by_chance = ((equal(it) - whole) * (equal(self._hashes - it) - whole) for it in parts)
        return pairs > BEYOND_CHANCE * max(by_chance, default=1)

    @cached_property
    def discord(self) -> float:
        """How often equal rows differ in their targets, where shuffled targets would give 1.

        It is near 0 for copies, and not for one product's orders. NaN if the sample cannot tell.
        """

        def disagreements(targets: Array) -> int:
            rows = pl.DataFrame({"hash": self._hashes, "target": targets})
            return rows.n_unique() - rows.n_unique("hash")

        shuffled = disagreements(generator().permutation(self._truth))
        return disagreements(self._truth) / shuffled if shuffled else nan


def share_of_pairs(sizes: Array, rows: int, kinds: Array | int = 1) -> float:
    """The share of pairs of rows that are equal, with `kinds` sets of equal rows of each size."""
    return float((kinds * sizes * (sizes - 1)).sum()) / max(1, rows * (rows - 1))


def _sizes(hashes: Array) -> Array:
    return np.unique(hashes, return_counts=True)[1]
