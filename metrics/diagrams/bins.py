"""Equal bins with round edges."""

import math
from dataclasses import dataclass

import numpy as np

from heldout.metrics.sample import Array, Floats


@dataclass(frozen=True)
class Bins:
    start: float
    width: float
    count: int

    @classmethod
    def over(cls, low: float, high: float, most: int) -> "Bins":
        """Round widths keep whole-numbered values from falling into alternate bins."""
        # The floor is for constant values, and for those that differ only in their last digits.
        least = max((high / most - low / most), 1e-9 * max(abs(low), abs(high))) or 1 / most
        power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
        width = next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)
        first, last = math.floor(low / width), math.floor(high / width)
        return cls(first * width, width, last - first + 1)

    @property
    def edges(self) -> Floats:
        return self.start + self.width * np.arange(self.count + 1.0)

    def places(self, values: Floats) -> Array:
        """From 1 to `count`; 0 below the first bin and `count + 1` above the last."""
        # The nudge keeps a value on an edge, such as 0.3, from being rounded into the bin below.
        scaled = (values - self.start) / self.width + (1 + 1e-9)
        return scaled.clip(0, self.count + 1, out=scaled).astype(np.intp)
