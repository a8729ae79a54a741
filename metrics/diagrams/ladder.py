"""Reading one model's exact counts at a few of its thresholds, without copying them."""

from dataclasses import dataclass

import numpy as np

from heldout.metrics.parallel import chunks, dot
from heldout.metrics.sample import Array, Floats, Sample
from heldout.metrics.walk import threshold_counts


@dataclass(frozen=True, eq=False)
class Ladder:
    """Rung k flags the rows that have one of the k highest distinct scores. Rung 0 flags none."""

    sample: Sample
    positive: Array
    scores: Floats
    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def of(cls, sample: Sample, positive: Array, scores: Floats) -> "Ladder":
        counts = threshold_counts(positive, scores, sample.weights)
        return cls(sample, positive, scores, counts.thresholds, counts.tp, counts.fp)

    @property
    def top(self) -> int:
        """The rung that flags every row."""
        return len(self.thresholds)

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    def counts(self, rungs: Array) -> tuple[Floats, Floats]:
        """True and false positives."""
        flags = rungs > 0
        return self.tp[rungs - 1] * flags, self.fp[rungs - 1] * flags

    def rates(self, rungs: Array) -> tuple[Floats, Floats]:
        """False and true positive rates. Both classes must have rows."""
        tp, fp = self.counts(rungs)
        return fp / self.negatives, tp / self.positives

    def rungs_at(self, thresholds: Floats) -> Array:
        """The rungs that flag scores of at least these."""
        return self.top - np.searchsorted(self.thresholds[::-1], thresholds)

    def score_sum(self, start: int, stop: int) -> float:
        """The weighted sum of the scores that rung `stop` flags and rung `start` does not."""
        scores, tp, fp = (column[start:stop] for column in (self.thresholds, self.tp, self.fp))
        total, before = 0.0, np.add(*self.counts(np.array([start])))
        for span in chunks(len(scores)):
            flagged = tp[span] + fp[span]
            total += dot(scores[span], np.diff(flagged, prepend=before))
            before = flagged[-1:]
        return total
