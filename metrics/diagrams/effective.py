"""How many independent, equally weighted rows a share is worth, for Wilson's interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.parallel import chunks
from heldout.metrics.sample import Floats

# Unions of independent groups are independent, and this many give a variance to about 2%.
_MOST_GROUPS = 4096


@dataclass(frozen=True, eq=False)
class Tally:
    """Weights by class (negative, positive) and by bin of the score, the lowest bin first."""

    sums: Floats
    """By group, class and bin."""
    squares: Floats
    """By class and bin."""
    grouped: bool

    @classmethod
    def of(cls, ladder: Ladder, edges: Floats) -> "Tally":
        """A score that equals an edge is in the bin above it."""
        weights, groups = ladder.sample.weights, ladder.sample.groups
        if weights is None and groups is None:
            tp, fp = ladder.counts(np.r_[ladder.top, ladder.rungs_at(edges), 0])
            counts = -np.diff([fp, tp])
            return cls(counts[np.newaxis], counts, grouped=False)
        bins = len(edges) + 1
        pools = 1 if groups is None else min(int(groups.max()) + 1, _MOST_GROUPS)
        heaviest = 1.0 if weights is None else weights.max()
        sums, squares = np.zeros(pools * 2 * bins), np.zeros(2 * bins)
        for rows in chunks(len(ladder.scores)):
            cells = np.searchsorted(edges, ladder.scores[rows], side="right")
            cells += bins * ladder.positive[rows]
            scaled = 1.0 if weights is None else weights[rows] / heaviest
            np.add.at(squares, cells, scaled**2)
            if groups is not None:
                cells += 2 * bins * (groups[rows].astype(np.intp) % pools)
            np.add.at(sums, cells, scaled)
        return cls(sums.reshape(pools, 2, bins), squares.reshape(2, bins), groups is not None)

    def rows_behind_rates(self, side: int, confidence: float) -> Floats:
        """For the share of one class that lies below each edge, and so also at or above it."""
        sums, squares = self.sums[:, side].cumsum(axis=1), self.squares[side].cumsum()
        return self._rows(sums[:, :-1], sums[:, -1:], squares[:-1], squares[-1:], confidence)

    def rows_behind_bins(self, confidence: float) -> Floats:
        """For the share of each bin that is positive."""
        sums, squares = self.sums, self.squares
        return self._rows(sums[:, 1], sums.sum(axis=1), squares[1], squares.sum(axis=0), confidence)

    def _rows(
        self, hits: Floats, trials: Floats, hit_squares: Floats, squares: Floats, confidence: float
    ) -> Floats:
        """The n at which p(1 − p)/n is the share's variance; never above Kish's for its weights."""
        total = trials.sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = hits.sum(axis=0) / total
            binomial = share * (1 - share) * total**2
            spread = hit_squares * (1 - share) ** 2 + (squares - hit_squares) * share**2
            rows = np.fmin(total**2 / squares, binomial / spread)
            if self.grouped:
                groups = total**2 / (trials**2).sum(axis=0)
                spread = ((hits - share * trials) ** 2).sum(axis=0) * groups / (groups - 1)
                tail = (1 + confidence) / 2
                student = (ndtri(tail) / stdtrit(groups - 1, tail)) ** 2
                # With no variation to go by, a group's rows may all be copies of one.
                seen = (binomial > 0) & (groups >= 2)
                rows = np.fmin(rows, np.where(seen, student * binomial / spread, groups))
        at_least_one: Floats = np.fmax(rows, 1.0)
        return at_least_one
