"""`target-leak`: one feature alone all but gives away the target.

Each row's target is guessed from another row, the one nearest to it in the feature. That finds
a relation of any shape, and a column of unrelated ids guesses no better than chance. A class
is also put to the vote of several such rows.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import JsonValue

from heldout.metrics.parallel import each
from heldout.metrics.sample import Array, Sample
from heldout.tasks.checks.outcome import Outcome, listed
from heldout.tasks.checks.subjects import Inputs, Preview, on_one_axis, with_rare_classes
from heldout.tasks.checks.votes import majority, neighbours, separation
from heldout.tasks.data.sampling import draw_rows, generator
from heldout.tasks.data.table import Table
from heldout.tasks.result import Status

LEAST_PAIRS = 20
MOSTLY_SEEN = 0.75
SEPARATED = 0.98
"""2 × ROC AUC − 1 from which a feature leaks, however few of its alarms are right."""
MOST_SUSPECTS = 10
TRAIN_ROWS = 500_000
TEST_ROWS = 20_000
ADVICE = (
    "If the column is not known when the prediction is made, add it to data.ignore. "
    'If it is, and the task really is this easy, add "target-leak" to gate.accept.'
)


class Limits(NamedTuple):
    suspect: float
    warn: float
    block: float


FOR_CLASSES = Limits(0.6, 0.8, 0.9)
FOR_VALUES = Limits(0.85, 0.95, 0.98)

View = Callable[[pl.Series], pl.Series]
TEXT_VIEWS: tuple[View, ...] = (
    lambda text: text.str.reverse(),
    lambda text: text.str.replace_all("[0-9]+", ""),
)
"""Sorting brings text together by how it starts. These do so by its end, and by its words."""


class Suspect(NamedTuple):
    agreement: float
    """Among training rows."""
    column: str
    view: View | None
    sorted_by_class: bool
    """Whether it numbers rows that were sorted by class, so tells nothing across splits."""


def check(inputs: Inputs) -> list[Outcome]:
    splits = inputs.splits
    if not splits.features or (train := inputs.train) is None:
        return [Outcome("not_applicable", "There are no training rows with features.")]
    if len(train.truth) <= LEAST_PAIRS or np.ptp(train.truth) == 0:
        return [Outcome("not_applicable", "The training rows are too few, or share one target.")]
    regression = splits.sample.task == "regression"
    limits = FOR_VALUES if regression else FOR_CLASSES
    screened = sorted(_screen(train, regression), key=lambda suspect: -suspect.agreement)
    least = limits.suspect * (_flag_precision(train.truth) if splits.sample.task == "binary" else 1)
    suspects = [s for s in screened[:MOST_SUSPECTS] if s.agreement >= least]
    on_test = {suspect.column: _across_splits(inputs, suspect) for suspect in suspects}
    on_train = {suspect.column: suspect.agreement for suspect in suspects}

    leaks = {column: value for column, value in on_test.items() if value >= limits.block}
    leaks |= {
        s.column: s.agreement for s in suspects if s.sorted_by_class and s.agreement >= limits.block
    }
    if leaks:
        return [_found("blocking", "One feature alone all but gives away the target", leaks)]
    if strong := {column: value for column, value in on_test.items() if value >= limits.warn}:
        return [_found("warning", "One feature alone comes close to giving the target", strong)]
    if local := {column: value for column, value in on_train.items() if value >= limits.block}:
        what = "One feature gives away the target in the training rows, but not in the test rows"
        return [_found("warning", what, local)]
    best = screened[0].column
    agreement = on_test.get(best, screened[0].agreement)
    message = (
        f"No feature alone gives away the target. Guesses from the strongest, {best!r}, agree "
        f"with it to {agreement:.2f}, where chance is 0 and certainty is 1."
    )
    return [Outcome("passed", message, "", {"agreement": {best: agreement}})]


def _flag_precision(truth: Array) -> float:
    """The precision of a flag that only just leaks, which is about how well neighbours agree."""
    rare = min(truth.mean(), 1 - truth.mean())
    return float(rare / (rare + (1 - SEPARATED) * (1 - rare)))


def _found(status: Status, what: str, agreements: dict[str, float]) -> Outcome:
    ranked = dict(sorted(agreements.items(), key=lambda item: -item[1]))
    columns = listed([f"{column!r} ({value:.3f})" for column, value in ranked.items()])
    message = (
        f"{what}: {columns}. The figure is how well guesses from that column agree with the "
        "target out of sample, where chance is 0 and certainty is 1."
    )
    evidence: dict[str, JsonValue] = {"agreement": {**ranked}}
    return Outcome(status, message, ADVICE, evidence)


def _screen(train: Preview, regression: bool) -> list[Suspect]:
    """Each feature's best agreement between neighbours in a sample of the training rows."""
    hashes = pl.DataFrame(list(train.features.values())).hash_rows().to_numpy()
    # Shuffled, so that ties keep no trace of a table that is sorted by its target.
    order = np.lexsort((train.truth, hashes))[generator().permutation(len(hashes))]
    truth = _ranks(train.truth[order]) if regression else train.truth[order]
    identity = hashes[order] if len(train.features) > 1 else np.arange(len(order))

    # Pairs from the largest class agree too easily to count as evidence.
    telling = np.ones(len(truth), bool) if regression else truth != np.bincount(truth).argmax()

    def look(name: str, view: View | None) -> Suspect:
        column = train.features[name]
        axis = on_one_axis(view(column) if view else column)[0][order]
        rows = axis.argsort()
        first, second = rows[:-1], rows[1:]
        tied = axis[first] == axis[second]
        # A row and its copy agree whatever the column, as in an oversampled table.
        apart = identity[first] != identity[second]
        # Equal values alone show a column with so many that the sample has few of each.
        choices = [apart if apart.sum() >= LEAST_PAIRS else np.ones_like(apart)]
        if telling[first[apart & tied]].sum() >= LEAST_PAIRS:
            choices.append(apart & tied)
        agreement = max(
            _agreement(truth[first[pairs]], truth[second[pairs]], regression) for pairs in choices
        )
        numbering = column.dtype.is_integer() or column.dtype == pl.String
        return Suspect(agreement, name, view, numbering and not (regression or tied.any()))

    def best(name: str) -> Suspect:
        column = train.features[name]
        varied = column.dtype == pl.String and column.n_unique() > len(column) / 10
        views = (None, *TEXT_VIEWS) if varied else (None,)
        return max((look(name, view) for view in views), key=lambda suspect: suspect.agreement)

    return each(best, train.features)


def _across_splits(inputs: Inputs, suspect: Suspect) -> float:
    """The agreement of test rows with the training rows nearest to them in this column."""
    splits = inputs.splits
    assert splits.train is not None
    assert splits.train_sample is not None

    def read(table: Table, sample: Sample, most: int) -> tuple[pl.Series, Array]:
        rows = with_rare_classes(draw_rows(len(sample), most), sample)
        column = table.take([suspect.column], rows).to_series().alias("")
        return suspect.view(column) if suspect.view else column, sample.truth[rows]

    train_column, answers = read(splits.train, splits.train_sample, TRAIN_ROWS)
    test_column, truth = read(splits.test, splits.sample, TEST_ROWS)
    known, asked = on_one_axis(train_column, test_column)
    (known, answers), (asked, truth) = _in_order(known, answers), _in_order(asked, truth)

    above = known.searchsorted(asked).clip(max=len(known) - 1)
    below = (above - 1).clip(min=0)
    nearest = known[np.where(asked - known[below] < known[above] - asked, below, above)]
    twins = generator().integers(known.searchsorted(nearest), known.searchsorted(nearest, "right"))
    guesses, regression = answers[twins], splits.sample.task == "regression"
    if regression:
        guesses, truth = np.split(_ranks(np.concatenate([guesses, truth])), 2)
    agreement, seen = _agreement(guesses, truth, regression), nearest == asked
    if not regression:
        agreement = max(agreement, _by_vote(known, answers, asked, truth))
    if seen.mean() < MOSTLY_SEEN:
        return agreement
    # An id gives the target away even if a few test rows have new ones.
    return max(agreement, _agreement(guesses[seen], truth[seen], regression))


def _by_vote(known: Array, answers: Array, asked: Array, truth: Array) -> float:
    spans = neighbours(known, asked)
    guesses = majority(answers, spans)
    agreement = _agreement(guesses, truth, False)
    # Less a standard error, so that a strong feature does not block by the luck of a few rows.
    agreement -= (1 - agreement) / sqrt(max(1, int(np.count_nonzero(guesses != truth))))
    sizes = np.bincount(truth)
    if len(sizes) == 2 and sizes.min() >= LEAST_PAIRS and set(np.unique(answers)) == {0, 1}:
        apart = separation(known, answers, asked, truth, spans)
        return max(agreement, apart) if apart >= SEPARATED else agreement
    return agreement


def _in_order(axis: Array, truth: Array) -> tuple[Array, Array]:
    rows = pl.DataFrame({"axis": axis, "truth": truth}).sort("axis", "truth")
    return rows["axis"].to_numpy(), rows["truth"].to_numpy()


def _ranks(values: Array) -> Array:
    """Ranks, so that a few huge targets decide nothing."""
    return pl.Series(values).rank().to_numpy()


def _agreement(guesses: Array, truth: Array, regression: bool) -> float:
    """1 − error / the error of the same guesses shuffled: Cohen's kappa, or Lin's concordance."""
    if regression:
        error = np.mean((guesses - truth) ** 2)
        by_chance = guesses.var() + truth.var() + (guesses.mean() - truth.mean()) ** 2
    else:
        error = np.mean(guesses != truth)
        by_chance = 1 - np.bincount(guesses, minlength=int(truth.max()) + 1)[truth].mean() / len(
            truth
        )
    return float(1 - error / by_chance) if by_chance > 0 else 0.0
