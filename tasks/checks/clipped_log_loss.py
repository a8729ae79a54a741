"""`clipped-log-loss`: rows whose log loss would be infinite without clipping."""

from math import log

import numpy as np

from heldout.metrics.losses import EPSILON
from heldout.metrics.parallel import chunks, over
from heldout.metrics.sample import Array
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.subjects import Run

ADVICE = "Smooth or recalibrate its probabilities, or compare on brier, which needs no clipping."


def check(run: Run) -> list[Outcome]:
    judged = [
        _judge(model, run.splits.sample.truth, prediction.values)
        for model, prediction in run.compared.predictions.items()
        if prediction.kind == "probability"
    ]
    return judged or [Outcome("not_applicable", "No model gives probabilities.")]


def _judge(model: str, truth: Array, chances: Array) -> Outcome:
    def count(span: slice) -> int:
        given, classes = chances[span], truth[span]
        if given.ndim == 2:
            return int(np.count_nonzero(given[np.arange(len(given)), classes] < EPSILON))
        ruled_out = (given < EPSILON) & (classes == 1) | (given > 1 - EPSILON) & (classes == 0)
        return int(np.count_nonzero(ruled_out))

    clipped = sum(over(count, chunks(len(truth))))
    if not clipped:
        message = f"{model} gives every row's true class some chance."
        return Outcome("passed", message, "", {"clipped_rows": 0}, model)
    message = (
        f"{model} gives the true class no chance in {clipped:,} of {len(truth):,} test rows. "
        f"The log loss of each is clipped at {-log(EPSILON):.1f}."
    )
    return Outcome("warning", message, ADVICE, {"clipped_rows": clipped}, model)
