"""Which class is taken for which."""

from dataclasses import dataclass

import numpy as np

from heldout.metrics.diagrams.series import Series, series, totals
from heldout.metrics.sample import Floats


@dataclass(frozen=True)
class Cells:
    """Cells of a confusion matrix that have rows, the fullest first. Classes are positions."""

    actual: tuple[int, ...]
    predicted: tuple[int, ...]
    count: Series
    share: Series
    """Of the actual class."""
    left_off: int
    """How many emptier cells are not listed."""

    def by_position(self) -> dict[tuple[int, int], tuple[float, float]]:
        """Count and share by actual and predicted class."""
        positions = zip(self.actual, self.predicted, strict=True)
        return dict(zip(positions, zip(self.count, self.share, strict=True), strict=True))


def fullest_cells(table: Floats, most: int, *, mistakes_only: bool = False) -> Cells:
    filled = table > 0
    if mistakes_only:
        np.fill_diagonal(filled, False)
    actual, predicted = np.nonzero(filled)
    order = np.argsort(-table[actual, predicted], kind="stable")[:most]
    left_off = len(actual) - len(order)
    actual, predicted = actual[order], predicted[order]
    counts = table[actual, predicted]
    return Cells(
        tuple(actual.tolist()),
        tuple(predicted.tolist()),
        totals(counts),
        series(counts / table.sum(axis=1)[actual], 4),
        left_off,
    )
