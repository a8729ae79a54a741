"""Choosing a threshold on training rows that the model was not fitted on."""

from dataclasses import replace

import numpy as np
import polars as pl

from heldout.configs.errors import InputError
from heldout.configs.models import Aim
from heldout.metrics import thresholds
from heldout.metrics.sample import Array, Sample
from heldout.metrics.walk import threshold_counts
from heldout.tasks.data.copies import Likeness
from heldout.tasks.models.failure import ModelError

ONE_IN = 5


def split_for_tuning(train: Sample, features: pl.DataFrame, seed: int) -> tuple[Array, Array]:
    """The positions of the rows to fit on, and of those to tune on.

    Copies stay on one side, or the model would know the rows it is tuned on. There they count
    once, which gives an oversampled class its true share again.
    """
    width = features.width
    if not (width and Likeness(lambda rows: features[rows], width, train.truth).shows_copies()):
        held = tuning_rows(train, seed)
        return np.flatnonzero(~held), np.flatnonzero(held)
    hashes = features.hash_rows().to_numpy()
    _, places, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = places.take(kinds)
    held = tuning_rows(replace(train, groups=firsts) if train.groups is None else train, seed)
    return np.flatnonzero(~held), np.flatnonzero(held & (firsts == np.arange(len(train))))


def tuning_rows(train: Sample, seed: int) -> Array:
    """Marks a fifth of the rows: whole groups, with both classes on both sides."""
    units = np.arange(len(train)) if train.groups is None else train.groups.astype(np.intp)
    # 1: a unit of negatives only; 2: of positives only; 3: of both.
    strata = np.zeros(units.max() + 1, dtype=np.uint8)
    strata[units[train.truth == 0]] = 1
    strata[units[train.truth == 1]] |= 2
    random = np.random.default_rng(seed % 2**32)
    chosen = np.zeros(len(strata), dtype=bool)
    for stratum in (1, 2, 3):
        members = random.permutation(np.flatnonzero(strata == stratum))
        chosen[members[1::ONE_IN]] = True
    held: Array = chosen[units]
    if not (has_both_classes(train.truth[held]) and has_both_classes(train.truth[~held])):
        unit = "rows" if train.groups is None else "groups"
        raise InputError(
            f"there are too few training {unit} of each class to set some aside for tuning the "
            "threshold. Give threshold as a number."
        )
    return held


def has_both_classes(truth: Array) -> bool:
    return 0 < int(np.count_nonzero(truth)) < len(truth)


def tune(aim: Aim, rows: Sample, scores: Array) -> float:
    counts = threshold_counts(rows.truth == 1, scores, rows.weights)
    try:
        if aim.recall is not None:
            return thresholds.for_recall(counts, aim.recall)
        if aim.precision is not None:
            return thresholds.for_precision(counts, aim.precision)
        if aim.fpr is not None:
            return thresholds.for_fpr(counts, aim.fpr)
    except ValueError as error:
        raise ModelError(f"On {len(rows):,} training rows, {error}. Ask for less.") from None
    if aim.cost_fp is not None and aim.cost_fn is not None:
        return thresholds.for_costs(counts, aim.cost_fp, aim.cost_fn)
    return thresholds.for_f1(counts) if aim.best == "f1" else thresholds.for_youden_j(counts)


def describe(aim: Aim, rows: str) -> dict[str, str | float | None]:
    """The fields of a `ModelRecord` that say how its threshold was chosen."""
    metric: str | None = aim.best
    target = None
    if aim.recall is not None:
        metric, target, words = "recall", aim.recall, f"recall of at least {aim.recall:g}"
    elif aim.precision is not None:
        metric, target = "precision", aim.precision
        words = f"precision of at least {aim.precision:g}"
    elif aim.fpr is not None:
        metric, target, words = "fpr", aim.fpr, f"false positive rate of at most {aim.fpr:g}"
    elif aim.best is not None:
        words = "best F1" if aim.best == "f1" else "best Youden’s J"
    else:
        words = f"least cost, at {aim.cost_fp:g} a false positive and {aim.cost_fn:g} a miss"
    return {
        "threshold_rule": f"{words}, on {rows}",
        "threshold_metric": metric,
        "threshold_target": target,
    }
