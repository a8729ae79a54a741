"""One pass down a model's rows in order of falling score, with exact counts on the way.

The pass goes a stretch at a time, on every core. No stretch splits a run of tied scores.
"""

from collections.abc import Callable
from itertools import accumulate
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from heldout.metrics.levels import condense
from heldout.metrics.ordering import order_scores
from heldout.metrics.parallel import CHUNK, dot, over
from heldout.metrics.sample import Array, Floats

R = TypeVar("R")

_BEFORE_FIRST = np.array([-1])


class ThresholdCounts(NamedTuple):
    """For each distinct score, highest first, the weight of rows that score at least that."""

    thresholds: Floats
    tp: Floats
    fp: Floats
    positives: float
    negatives: float


class Steps(NamedTuple):
    """The same counts at only the scores that some positive row has, where the curves rise.

    They may be those of one stretch, but the totals are always of all rows.
    """

    gained: Floats | None
    """The positive weight at each score. None if it is 1 everywhere."""
    tp: Floats
    fp: Floats
    tied: Floats | None
    """The negative weight at each score. None if there are no ties."""
    positives: float
    negatives: float

    def mean(self, values: Floats) -> float:
        """These steps' part of the mean, over all positive rows, of a value at each step."""
        total = float(np.add.reduce(values)) if self.gained is None else dot(values, self.gained)
        return total / self.positives


class _Stretch(NamedTuple):
    """Where the steps of one stretch lie. Places count from its start."""

    last: Array
    """The last place of each step."""
    first: Array | None = None
    """None if the stretch has no ties."""
    reached: Array | None = None
    """The number of positive rows down to the end of each step. None likewise."""


class _Weights(NamedTuple):
    """Those of one stretch. The arrays are None if every row weighs 1."""

    positives: float
    negatives: float
    own: Floats | None = None
    """The weight of each positive row."""
    tp: Floats | None = None
    """The running total of those."""
    fp: Floats | None = None
    """The running total of negative weight at each place."""


class Ranking:
    """For one class against the rest."""

    def __init__(self, positive: Array, scores: Array, *, with_rows: bool) -> None:
        self.order = order_scores(positive, scores, with_rows=with_rows)
        self.spans = []
        start, tied = 0, self.order.tied
        even = ceil(len(scores) / ceil(len(scores) / CHUNK))
        while (stop := start + even) < len(scores):
            if tied is not None:
                stop += int(tied[stop - 1 :].argmin())
                if tied[stop - 1]:  # The run of ties goes on to the last row.
                    break
            self.spans.append(slice(start, stop))
            start = stop
        self.spans.append(slice(start, len(scores)))
        self._marked: dict[int, _Stretch] = {}

    def _ends(self, span: slice) -> Array | None:
        tied = None if self.order.tied is None else self.order.tied[span.start : span.stop - 1]
        if tied is None or not np.count_nonzero(tied):
            return None
        ends = np.empty(len(tied) + 1, np.bool_)
        np.logical_not(tied, out=ends[:-1])
        ends[-1] = True
        return ends.nonzero()[0]

    def _mark(self, span: slice) -> _Stretch:
        positive, ends = self.order.positive[span], self._ends(span)
        if ends is None:
            return _Stretch(positive.nonzero()[0])
        reached = _running_count(positive).take(ends)
        rises = _increments(reached).astype(np.bool_).nonzero()[0]
        first = np.concatenate((_BEFORE_FIRST, ends)).take(rises)
        first += 1
        return _Stretch(ends.take(rises), first, reached.take(rises))

    def _stretch(self, span: slice) -> _Stretch:
        """Kept where rows are, since influences go over the steps more than once."""
        if self.order.rows is None:
            return self._mark(span)
        if span.start not in self._marked:
            self._marked[span.start] = self._mark(span)
        return self._marked[span.start]

    def _gather(self, span: slice, weights: Floats | None, out: Floats | None = None) -> _Weights:
        positive = self.order.positive[span]
        if weights is None:
            count = int(np.count_nonzero(positive))
            return _Weights(float(count), float(len(positive) - count))
        assert self.order.rows is not None
        ranked = weights.take(self.order.rows[span])
        places = positive.nonzero()[0] if self.order.tied is not None else self._stretch(span).last
        own = ranked.take(places)
        ranked[places] = 0
        # A running total that is made in place, or casts as it goes, holds the GIL.
        tp, fp = np.add.accumulate(own), np.add.accumulate(ranked, out=out)
        return _Weights(tp.item(-1) if len(tp) else 0.0, fp.item(-1), own, tp, fp)

    def _weigh(self, weights: Floats | None) -> tuple[list[_Weights], list[float], list[float]]:
        """Each stretch's weights, and the positive and negative totals above it and of all."""
        sums = np.empty(0 if weights is None else len(weights))
        parts = over(
            lambda span: self._gather(span, weights, sums[span]),
            self.spans,
            heavy=weights is not None,
        )
        tps = list(accumulate((part.positives for part in parts), initial=0.0))
        return parts, tps, list(accumulate((part.negatives for part in parts), initial=0.0))

    def counts(self, weights: Floats | None) -> ThresholdCounts:
        parts, tps, fps = self._weigh(weights)
        tied = self.order.tied
        sizes = (
            span.stop - span.start - (0 if tied is None else int(np.count_nonzero(tied[span])))
            for span in self.spans
        )
        edges = list(accumulate(sizes, initial=0))
        thresholds, tp, fp = np.empty((3, edges[-1]))

        def count(index: int) -> None:
            span, out = self.spans[index], slice(*edges[index : index + 2])
            reached, ends = _running_count(self.order.positive[span]), self._ends(span)
            if ends is None:
                ends = np.arange(len(reached))
            else:
                reached = reached.take(ends)
            thresholds[out] = self.order.scores(ends + span.start)
            tp[out], fp[out] = _down_to(parts[index], ends, reached)
            tp[out] += tps[index]
            fp[out] += fps[index]

        over(count, range(len(self.spans)), heavy=True)
        return ThresholdCounts(thresholds, tp, fp, tps[-1], fps[-1])

    def visit(self, weights: Floats | None, function: Callable[[Steps], R]) -> list[R]:
        """`function` of each stretch's steps."""
        if len(self.spans) == 1:
            (span,) = self.spans
            return [function(_climb(self._stretch(span), self._gather(span, weights)))]
        parts, tps, fps = self._weigh(weights)

        def climb(index: int) -> R:
            gained, tp, fp, tied, *_ = _climb(self._stretch(self.spans[index]), parts[index])
            tp += tps[index]
            fp += fps[index]
            return function(Steps(gained, tp, fp, tied, tps[-1], fps[-1]))

        return over(climb, range(len(self.spans)), heavy=True)

    def steps(self, weights: Floats | None) -> Steps:
        """The steps of all the stretches."""
        pieces = self.visit(weights, lambda steps: steps)
        if len(pieces) == 1:
            return pieces[0]

        def joined(field: int, default: float) -> Floats | None:
            if all(piece[field] is None for piece in pieces):
                return None
            return np.concatenate(
                [np.full(len(p.tp), default) if p[field] is None else p[field] for p in pieces]
            )

        tp, fp = (np.concatenate(column) for column in zip(*(p[1:3] for p in pieces), strict=True))
        return Steps(joined(0, 1.0), tp, fp, joined(3, 0.0), *pieces[0][4:])

    def slots(self) -> Array:
        """Each row's place in a table of influences.

        With m steps, a table holds m + 1 entries for negatives by the number of steps above them,
        m for the positives at each step, and under ties m for the negatives at each step.
        """
        rows = self.order.rows
        assert rows is not None
        counter = np.int32 if 3 * len(rows) < 2**31 else np.int64
        stretches = over(self._stretch, self.spans, heavy=True)
        *above, total = accumulate((len(stretch.last) for stretch in stretches), initial=0)
        slots, steps = np.empty(len(rows), counter), counter(total)

        def scatter(index: int) -> None:
            span, (last, first, _) = self.spans[index], stretches[index]
            positive = begins = self.order.positive[span]
            ranked: Array = positive * steps
            if first is not None:
                begins, stops = np.zeros((2, len(positive)), np.bool_)
                begins[first] = stops[last] = True
                within = _running_count(begins) > _running_count(stops) - stops
                ranked += (within & ~positive) * (2 * steps)
            ranked += _running_count(begins)
            ranked += above[index]
            slots[rows[span]] = ranked

        over(scatter, range(len(self.spans)), heavy=True)
        return slots


def _climb(stretch: _Stretch, weights: _Weights) -> Steps:
    """The steps of a stretch, as if it were the only one."""
    last, first, reached = stretch
    tp, fp = _down_to(weights, last, reached)
    if first is None or reached is None:
        return Steps(weights.own, tp, fp, None, weights.positives, weights.negatives)
    gained = _increments(tp)
    if weights.fp is None:
        tied = last - first + 1.0 - gained
    else:
        tied = fp - weights.fp.take(first - 1) * (first > 0)
    return Steps(gained, tp, fp, tied, weights.positives, weights.negatives)


def _down_to(weights: _Weights, places: Array, reached: Array | None) -> tuple[Floats, Floats]:
    """The positive and negative weight in a stretch down to each place.

    `reached` counts the positive rows down to there. None stands for 1, 2, 3 and so on.
    """
    if weights.tp is None or weights.fp is None:
        tp = np.arange(1.0, len(places) + 1) if reached is None else reached.astype(np.float64)
        fp = places.astype(np.float64)
        fp -= tp
        fp += 1.0
        return tp, fp
    tp = weights.tp if reached is None else np.append(0.0, weights.tp).take(reached)
    return tp, weights.fp.take(places)


def _running_count(flags: Array) -> Array:
    counter = np.int32 if len(flags) < 2**31 else np.int64
    return np.add.accumulate(flags.astype(counter), dtype=counter)


def _increments(sums: Array) -> Array:
    steps = sums.copy()
    steps[1:] -= sums[:-1]
    return steps


def threshold_counts(
    positive: Array, scores: Array, weights: Floats | None = None
) -> ThresholdCounts:
    """Exact counts at every distinct score. Tied rows move together."""
    positive, scores, weights = condense(positive, scores, weights)
    return Ranking(positive, scores, with_rows=weights is not None).counts(weights)
