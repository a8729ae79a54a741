"""Which rows a candidate fixed and which it broke."""

import numpy as np

from heldout.metrics.parallel import fill
from heldout.metrics.sample import Array, Prediction, Sample


def changed_rows(sample: Sample, baseline: Prediction, candidate: Prediction) -> Array | None:
    """For each row 0 if it is as wrong as before, 1 if fixed and 2 if broken.

    In regression any smaller error is a fix. None if either model gives no labels.
    """
    regression = sample.task == "regression"
    old, new = (model.values if regression else model.labels for model in (baseline, candidate))
    if old is None or new is None:
        return None

    def change(span: slice) -> Array:
        truth = sample.truth[span]
        before, after = (
            np.abs(values[span] - truth) if regression else values[span] != truth
            for values in (old, new)
        )
        codes: Array = (after < before).view(np.uint8) + 2 * (after > before).view(np.uint8)
        return codes

    return fill(change, len(sample))
