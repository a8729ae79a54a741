"""Samples of rows, for looks at the data that need not see all of it."""

import numpy as np

from heldout.metrics.sample import Array


def generator() -> np.random.Generator:
    """The same draws whatever the config's seed, so that no seed makes a finding go away."""
    return np.random.default_rng(0)


def draw_rows(rows: int, most: int) -> Array:
    """All positions below `rows`, or a sample of them, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(generator().choice(rows, most, replace=False, shuffle=False))
