"""Two models' labels as joint counts: all that count metrics and their errors need of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from heldout.metrics.parallel import CHUNK, chunks, fill, over
from heldout.metrics.rows import Rows, bin_sums
from heldout.metrics.sample import Array, Floats

FEW = 25
"""With fewer disagreeing rows or groups than this, count metrics take an exact test."""

_TWO_CLASS_CELLS = np.arange(8) // 4, np.arange(8) // 2 % 2, np.arange(8) % 2


class Disagreements(NamedTuple):
    """The rows of each disagreeing cell that has `FEW` units or fewer."""

    cells: Array
    units: Array
    weights: Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """One entry for each cell: a true class with the first and the second model's label."""

    classes: int
    truth: Array
    first: Array
    second: Array
    weights: Floats
    squares: Floats
    """The sum of squared weights."""
    units: Array
    """The number of rows in the cell, or of groups that reach it."""
    by_group: Any
    """A sparse matrix of weights, groups by cells. None without groups."""
    rare: Callable[[], Disagreements]
    """Found only if an exact test asks for them."""

    @cached_property
    def _totals(self) -> Floats:
        return np.array([values.sum() for values in (self.weights, self.squares, self.units)])

    def one_against_rest(self, label: int) -> "Tally":
        cell = np.zeros(len(self.truth), np.uint8)
        for labels in (self.truth, self.first, self.second):
            cell += cell
            cell += labels == label
        # Among many classes, few cells involve this one. The others are what is left of the totals.
        involved = (cell > 0).nonzero()[0]
        codes, columns = cell.take(involved), (self.weights, self.squares, self.units)
        sums = np.array([np.bincount(codes, c.take(involved), 8) for c in columns], np.float64)
        left = self._totals - sums.sum(axis=1)
        if (left > 1e-4 * self._totals).all():
            sums[:, 0] = left
        else:  # So little is left that rounding would show.
            sums[:, 0] = [values[cell == 0].sum() for values in columns]
        weights, squares, units = sums
        by_group = None
        if self.by_group is not None:
            by_group = _sparse(
                self.by_group.data, cell.take(self.by_group.indices), self.by_group.indptr, 8
            )
            units = np.bincount(by_group.indices, minlength=8).astype(np.float64)

        def rare() -> Disagreements:
            return self.rare()._replace(cells=cell.take(self.rare().cells))

        return Tally(2, *_TWO_CLASS_CELLS, weights, squares, units, by_group, rare)

    def group_variances(self, influences: Floats) -> Floats:
        """For each row of `influences` (one column a cell), the sum of squared group totals."""
        if self.by_group is None:
            return np.zeros(len(influences))
        if len(self.truth) <= 8:
            blocks = over(
                lambda span: _gram(self.by_group[span].toarray()), chunks(self.by_group.shape[0])
            )
            variances: Floats = ((influences @ np.add.reduce(blocks)) * influences).sum(axis=1)
            return variances.clip(min=0)
        columns = np.ascontiguousarray(influences.T)
        totals: Floats = np.add.reduce(
            over(
                lambda span: np.square(self.by_group[span] @ columns).sum(axis=0),
                chunks(self.by_group.shape[0]),
            )
        )
        return totals


def _gram(matrix: Floats) -> Floats:
    return matrix.T @ matrix


def _sparse(weights: Floats, cells: Array, edges: Array, width: int) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array((weights, cells, edges), shape=(len(edges) - 1, width), copy=True)
    matrix.sum_duplicates()
    return matrix


def tally(rows: Rows, first: Array, second: Array) -> Tally:
    classes = len(rows.sample.classes)
    width = classes**3
    narrow = np.min_scalar_type(width) if width < 2**32 else np.dtype(np.int64)

    def joint(span: slice) -> Array:
        code = rows.truth[span].astype(narrow)
        for labels in (first, second):
            code *= classes
            code += labels[span].astype(narrow, copy=False)
        return code

    cell = fill(joint, rows.count)
    if classes == 2:
        codes = np.arange(width)
    elif width <= max(rows.count, CHUNK):
        reached = bin_sums(cell, None, width) > 0
        codes, cell = reached.nonzero()[0], (reached.cumsum() - 1).take(cell)
    else:
        codes, cell = np.unique(cell, return_inverse=True)
    places = np.unravel_index(codes.astype(np.intp), (classes,) * 3)
    truth, firsts, seconds = (labels.astype(np.min_scalar_type(classes)) for labels in places)

    weights = squares = units = bin_sums(cell, None, len(codes))
    if rows.weights is not None:
        weights = bin_sums(cell, rows.weights, len(codes))
        squares = bin_sums(cell, rows.weights**2, len(codes))
    by_group = None
    if rows.starts is not None:
        each_row = np.ones(rows.count) if rows.weights is None else rows.weights
        by_group = _sparse(each_row, cell, np.append(rows.starts, rows.count), len(codes))
        units = np.bincount(by_group.indices, minlength=len(codes))

    def rare() -> Disagreements:
        wanted = (firsts != seconds) & (units > 0) & (units < FEW)
        places = fill(lambda span: wanted.take(cell[span]), rows.count).nonzero()[0]
        return Disagreements(
            cell.take(places),
            places if rows.starts is None else rows.starts.searchsorted(places, side="right"),
            np.ones(len(places)) if rows.weights is None else rows.weights.take(places),
        )

    return Tally(classes, truth, firsts, seconds, weights, squares, units, by_group, cache(rare))
