"""One pass down a model's rows in order of falling score, with exact counts on the way.

The pass goes a stretch at a time, on every core. No stretch splits a run of tied scores.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from heldout.metrics.ordering import order_scores
from heldout.metrics.parallel import CHUNK, dot, over
from heldout.metrics.sample import Array, Floats

R = TypeVar("R")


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
    """Places count from the start of the stretch."""

    span: slice
    first: Array | None
    """The first place of each step. None if the stretch has no ties."""
    last: Array
    reached: Array | None
    """The number of positive rows down to the end of each step. None likewise."""


class _Weights(NamedTuple):
    """Those of one stretch, and the totals above it."""

    positive: Floats | None
    """The running total over its positive rows. None without weights."""
    negative: Floats | None
    """The running total of negative weight at each place."""
    tp: float
    fp: float


class Ranking:
    """For one class against the rest."""

    def __init__(self, positive: Array, scores: Array, *, with_rows: bool) -> None:
        self.order = order_scores(positive, scores, with_rows=with_rows)
        edges, tied = [0], self.order.tied
        while (edge := edges[-1] + CHUNK) < len(scores):
            if tied is not None:
                edge += int(tied[edge - 1 :].argmin())
                if tied[edge - 1]:  # The run of ties goes on to the last row.
                    break
            edges.append(edge)
        self.spans = [slice(*pair) for pair in pairwise([*edges, len(scores)])]

    def _ends(self, span: slice) -> Array | None:
        tied = None if self.order.tied is None else self.order.tied[span.start : span.stop - 1]
        if tied is None or not np.count_nonzero(tied):
            return None
        return np.concatenate((~tied, [True])).nonzero()[0]

    @cached_property
    def _stretches(self) -> list[_Stretch]:
        def mark(span: slice) -> _Stretch:
            positive, ends = self.order.positive[span], self._ends(span)
            if ends is None:
                return _Stretch(span, None, positive.nonzero()[0], None)
            reached = _running_count(positive).take(ends)
            rises = (_increments(reached) > 0).nonzero()[0]
            first = ends.take(rises - 1) + 1
            first[: np.count_nonzero(rises[:1] == 0)] = 0
            return _Stretch(span, first, ends.take(rises), reached.take(rises))

        return over(mark, self.spans, heavy=True)

    def _weigh(self, weights: Floats | None) -> tuple[list[_Weights], float, float]:
        """Each stretch's weights, and the positive and negative totals."""
        sums = np.empty(0 if weights is None else len(weights))

        def gather(span: slice) -> _Weights:
            positive = self.order.positive[span]
            if weights is None:
                count = int(np.count_nonzero(positive))
                return _Weights(None, None, count, len(positive) - count)
            assert self.order.rows is not None
            # With any mode but "raise", numpy writes to `out` without a copy.
            ranked = weights.take(self.order.rows[span], out=sums[span], mode="clip")
            places = positive.nonzero()[0]
            own = ranked.take(places)
            ranked[places] = 0
            own.cumsum(out=own)
            ranked.cumsum(out=ranked)
            return _Weights(own, ranked, float(own[-1]) if len(own) else 0.0, float(ranked[-1]))

        parts = over(gather, self.spans, heavy=weights is not None)
        *tps, positives = accumulate((part.tp for part in parts), initial=0.0)
        *fps, negatives = accumulate((part.fp for part in parts), initial=0.0)
        above = [_Weights(*part[:2], tp, fp) for part, tp, fp in zip(parts, tps, fps, strict=True)]
        return above, positives, negatives

    def counts(self, weights: Floats | None) -> ThresholdCounts:
        parts, positives, negatives = self._weigh(weights)
        tied = self.order.tied
        sizes = (
            span.stop - span.start - (0 if tied is None else int(np.count_nonzero(tied[span])))
            for span in self.spans
        )
        edges = list(accumulate(sizes, initial=0))
        thresholds, tp, fp = np.empty((3, edges[-1]))

        def count(index: int) -> None:
            span, part, out = self.spans[index], parts[index], slice(*edges[index : index + 2])
            reached, ends = _running_count(self.order.positive[span]), self._ends(span)
            if ends is None:
                ends = np.arange(len(reached))
            else:
                reached = reached.take(ends)
            thresholds[out] = self.order.scores(ends + span.start)
            tp[out], fp[out] = _down_to(part, ends, reached)
            tp[out] += part.tp
            fp[out] += part.fp

        over(count, range(len(self.spans)), heavy=True)
        return ThresholdCounts(thresholds, tp, fp, positives, negatives)

    def visit(self, weights: Floats | None, function: Callable[[Steps], R]) -> list[R]:
        """`function` of each stretch's steps."""
        parts, positives, negatives = self._weigh(weights)

        def climb(pair: tuple[_Stretch, _Weights]) -> R:
            (_, first, last, reached), part = pair
            tp, fp = _down_to(part, last, reached)
            gained = None if reached is None and weights is None else _increments(tp)
            tied = None
            if reached is not None:
                assert first is not None
                before = _down_to(part, first - 1, reached - _increments(reached))[1]
                tied = fp - before * (first > 0)
            return function(Steps(gained, tp + part.tp, fp + part.fp, tied, positives, negatives))

        return over(climb, list(zip(self._stretches, parts, strict=True)), heavy=True)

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
        *above, total = accumulate((len(each.last) for each in self._stretches), initial=0)
        slots, steps = np.empty(len(rows), counter), counter(total)

        def scatter(pair: tuple[_Stretch, int]) -> None:
            (span, first, last, _), offset = pair
            positive = begins = self.order.positive[span]
            ranked: Array = positive * steps
            if first is not None:
                begins, stops = np.zeros((2, len(positive)), np.bool_)
                begins[first] = stops[last] = True
                within = _running_count(begins) > _running_count(stops) - stops
                ranked += (within & ~positive) * (2 * steps)
            ranked += _running_count(begins)
            ranked += offset
            slots[rows[span]] = ranked

        over(scatter, list(zip(self._stretches, above, strict=True)), heavy=True)
        return slots


def _down_to(weights: _Weights, places: Array, reached: Array | None) -> tuple[Floats, Floats]:
    """The positive and negative weight in a stretch down to each place.

    `reached` counts the positive rows down to there. None stands for 1, 2, 3 and so on.
    """
    if weights.positive is None or weights.negative is None:
        tp = np.arange(1.0, len(places) + 1) if reached is None else reached.astype(np.float64)
        fp = places - tp
        fp += 1
        return tp, fp
    tp = weights.positive if reached is None else np.append(0.0, weights.positive).take(reached)
    return tp, weights.negative.take(places)


def _running_count(flags: Array) -> Array:
    return flags.cumsum(dtype=np.int32 if len(flags) < 2**31 else np.int64)


def _increments(sums: Array) -> Array:
    steps = sums.copy()
    steps[1:] -= sums[:-1]
    return steps


def threshold_counts(
    positive: Array, scores: Array, weights: Floats | None = None
) -> ThresholdCounts:
    """Exact counts at every distinct score. Tied rows move together."""
    return Ranking(positive, scores, with_rows=weights is not None).counts(weights)
