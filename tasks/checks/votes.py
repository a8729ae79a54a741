"""Guessing a class from many neighbours, whose noise cancels as that of a single one does not.

`known` is a column of training rows in ascending order, and `answers` are their classes.
"""

import numpy as np

from heldout.metrics.sample import Array

VOTERS = 15
ENOUGH_TWINS = 3

Spans = tuple[Array, Array]


def neighbours(known: Array, asked: Array) -> Spans:
    """For each value, a span of `known`: the equal values if there are enough, or those around."""
    first, last = known.searchsorted(asked), known.searchsorted(asked, "right")
    width = min(VOTERS, len(known))
    start = ((first + last - width) // 2).clip(0, len(known) - width)
    twins = last - first >= ENOUGH_TWINS
    return np.where(twins, first, start), np.where(twins, last, start + width)


def majority(answers: Array, spans: Spans) -> Array:
    """The commonest class among rows spread evenly over each span."""
    start, stop = spans
    votes = answers[start + (2 * np.arange(VOTERS)[:, None] + 1) * (stop - start) // (2 * VOTERS)]
    support = np.array([(votes == vote).sum(axis=0) for vote in votes])
    guesses: Array = votes[support.argmax(axis=0), np.arange(len(start))]
    return guesses


def separation(known: Array, answers: Array, asked: Array, truth: Array, spans: Spans) -> float:
    """2 × ROC AUC − 1 of two classes: by the neighbours' share of positives, or by the column.

    The column itself counts only as far as it ranks both splits the same way round.
    """
    start, stop = spans
    positives = np.concatenate([[0], np.cumsum(answers, dtype=np.int64)])
    by_share = _gini((positives[stop] - positives[start]) / (stop - start), truth)
    on_train, on_test = _gini(known, answers), _gini(asked, truth)
    return max(by_share, min(on_train, on_test), min(-on_train, -on_test))


def _gini(scores: Array, truth: Array) -> float:
    negatives, positives = np.sort(scores[truth == 0], kind="stable"), scores[truth == 1]
    twice_below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return float(twice_below.mean() / len(negatives) - 1)
