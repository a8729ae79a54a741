"""Sums over the rows of a sample, under its weights and groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from heldout.metrics.parallel import CHUNK, chunks, dot, over
from heldout.metrics.sample import Array, Floats, Sample

PerRow = Callable[[slice], Floats]
"""Gives a new array with one number for each row of a span."""


@dataclass(frozen=True)
class Squares:
    """Per-row values whose mean takes one pass less, as a dot product of their roots."""

    roots: PerRow

    def __call__(self, span: slice) -> Floats:
        values = self.roots(span)
        return np.square(values, out=values)


class Moments(NamedTuple):
    """Sums of powers of the rows' weighted influences on one number."""

    second: float
    """The number's variance if rows are independent."""
    third: float = 0.0
    fourth: float = 0.0
    group_second: float = 0.0
    """The same with each group's influences summed first."""
    group_fourth: float = 0.0

    @property
    def usable(self) -> bool:
        """Whether they stay within float64, which a model that has diverged can exceed."""
        return self.fourth + self.group_fourth < 1e250


class Rows:
    """A sample whose groups, if it has any, are each one run of rows."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.truth = sample.truth
        self.weights = sample.weights
        self.count = len(sample.truth)
        self.weight = self.count if self.weights is None else float(self.weights.sum())
        self.starts: Array | None = None
        """The first row of each group. None if no two rows share one."""
        self.spans = chunks(self.count)
        if sample.groups is not None:
            starts = np.concatenate(([True], sample.groups[1:] != sample.groups[:-1])).nonzero()[0]
            if len(starts) < self.count:
                self.starts = starts
                firsts = starts.searchsorted(np.arange(0, self.count, CHUNK), side="right") - 1
                edges = [*np.unique(starts[firsts]).tolist(), self.count]
                self.spans = [slice(*edge) for edge in pairwise(edges)]

    @property
    def units(self) -> int:
        """The number of independent rows or groups."""
        return self.count if self.starts is None else len(self.starts)

    @cached_property
    def effective(self) -> float:
        """Kish's count of the equally weighted rows that would be as informative."""
        return self.count if self.weights is None else _kish(self.weights)

    @cached_property
    def effective_groups(self) -> float:
        if self.starts is None:
            return inf
        if self.weights is None:
            return _kish(np.diff(self.starts, append=self.count).astype(np.float64))
        return _kish(np.add.reduceat(self.weights, self.starts))

    @cached_property
    def class_rows(self) -> Array:
        return self.by_class(None)

    @cached_property
    def class_weights(self) -> Array:
        return self.class_rows if self.weights is None else self.by_class(self.weights)

    @cached_property
    def class_squares(self) -> Array:
        return self.class_rows if self.weights is None else self.by_class(self.weights**2)

    def by_class(self, values: Floats | None) -> Array:
        """The sum of `values`, or the number of rows, in each class."""
        return bin_sums(self.truth, values, len(self.sample.classes))

    def weigh(self, values: Floats, span: slice) -> Floats:
        return values if self.weights is None else values * self.weights[span]

    def mean(self, values: PerRow) -> float:
        @np.errstate(all="ignore")
        def add(span: slice) -> float:
            if isinstance(values, Squares):
                roots = values.roots(span)
                return dot(roots, self.weigh(roots, span))
            if self.weights is None:
                return float(np.add.reduce(values(span)))
            return dot(values(span), self.weights[span])

        return sum(over(add, self.spans)) / self.weight

    def group_starts(self, span: slice) -> Array:
        """Where each group begins within one of `spans`."""
        assert self.starts is not None
        first, last = self.starts.searchsorted((span.start, span.stop))
        starts: Array = self.starts[first:last] - span.start
        return starts

    def moments(self, metrics: Sequence[Sequence[PerRow]], paired: Sequence[bool]) -> list[Moments]:
        """For each metric, the moments of each model's influences.

        Where `paired`, each later model's are followed by those of its difference from the first.
        """

        @np.errstate(over="ignore", invalid="ignore")
        def add(span: slice) -> list[tuple[float, ...]]:
            starts = None if self.starts is None else self.group_starts(span)
            sums = []
            for models, against_first in zip(metrics, paired, strict=True):
                first = self.weigh(models[0](span), span)
                sums.append(_powers(first, starts))
                for influence in models[1:]:
                    own = self.weigh(influence(span), span)
                    sums.append(_powers(own, starts))
                    if against_first:
                        own -= first
                        sums.append(_powers(own, starts))
            return sums

        return [Moments(*sums) for sums in np.add.reduce(over(add, self.spans)).tolist()]


def _powers(influences: Floats, starts: Array | None) -> tuple[float, ...]:
    squares = influences * influences
    sums = dot(influences, influences), dot(squares, influences), dot(squares, squares)
    if starts is None:
        return sums
    groups = np.add.reduceat(influences, starts)
    groups *= groups
    return *sums, float(groups.sum()), dot(groups, groups)


def _kish(weights: Floats) -> float:
    return float(weights.sum()) ** 2 / dot(weights, weights)


def bin_sums(codes: Array, values: Floats | None, bins: int) -> Array:
    """The sum of `values`, or the number of rows, for each code below `bins`."""

    def add(span: slice) -> Array:
        if values is not None:
            return np.bincount(codes[span], values[span], bins)
        if bins > 8:
            return np.bincount(codes[span], minlength=bins)
        return np.array([np.count_nonzero(codes[span] == code) for code in range(bins)])

    spans = chunks(len(codes)) if bins < CHUNK // 8 else [slice(None)]
    sums: Array = np.add.reduce(over(add, spans), dtype=np.float64)
    return sums
