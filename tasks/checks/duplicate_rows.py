"""`duplicate-rows`: test rows are copies of each other, so they show less than they seem to."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl
from pydantic import JsonValue

from heldout.metrics.parallel import chunks
from heldout.metrics.sample import Array, Prediction
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.retrial import retried_on
from heldout.tasks.checks.subjects import Run, glance, is_id
from heldout.tasks.data.copies import SHARED_TARGETS, Likeness

MOST_MODELS = 4
LEAST_COPIES = 1.25
"""How often the average row must occur. Fewer copies narrow an interval by a tenth or less."""
ADVICE = "Look for a join that multiplied rows, and oversample only the training rows."


def check(run: Run) -> list[Outcome]:
    data, sample = run.config.data, run.splits.sample
    if data.group:
        return [Outcome("not_applicable", "The intervals already allow for groups.")]
    if sample.groups is not None:
        ids = int(sample.groups.max()) + 1
        message = (
            f"The {len(sample):,} test rows have only {ids:,} ids ({data.id!r}). The intervals "
            "take the rows of one id as a group, and the values count every row."
        )
        advice = f"{ADVICE} If the rows are meant to share it, name the column as data.group."
        return [Outcome("warning", message, advice, {"distinct_rows": ids})]
    if (hashes := _hashes_if_copied(run)) is None:
        return [Outcome("passed", "The test rows are not shown to be copies of each other.")]
    firsts = np.sort(np.unique(hashes, return_index=True)[1])
    message = f"Only {len(firsts):,} of {len(sample):,} test rows are distinct. The rest are copies"
    evidence: dict[str, JsonValue] = {"distinct_rows": len(firsts)}
    found = Outcome("warning", message, ADVICE, evidence)
    return [retried_on(firsts, run, found, "makes the intervals too narrow")]


def _hashes_if_copied(run: Run) -> Array | None:
    """Copies have equal predictions, which are at hand. Only then are the features read."""
    test, truth = run.splits.test, run.splits.sample.truth
    models = list(run.compared.predictions.values())[:MOST_MODELS]

    def predictions(rows: Array | slice) -> pl.DataFrame:
        columns = (model.values.reshape(len(truth), -1)[rows, 0] for model in models)
        return pl.DataFrame(list(map(pl.Series, columns)))

    def are_many(likeness: Likeness) -> bool:
        return 1 + likeness.pairs * (len(truth) - 1) >= LEAST_COPIES

    likeness = Likeness(predictions, len(models), truth)
    if not (are_many(likeness) and likeness.discord < SHARED_TARGETS):
        return None
    features = [name for name, head in glance(test, run.splits.features).items() if not is_id(head)]
    batches: Iterable[pl.DataFrame] = map(predictions, chunks(len(truth)))
    if len(features) > 1:
        likeness = Likeness(partial(test.take, features), len(features), truth)
        batches = test.batches(features)
    elif any(_spells_the_target(model, truth) for model in models):
        return None
    if not (are_many(likeness) and likeness.shows_copies()):
        return None
    return pl.concat(batch.hash_rows() for batch in batches).to_numpy()


def _spells_the_target(model: Prediction, truth: Array) -> bool:
    """Rows that it gets right are equal whenever their targets are, copies or not."""
    return model.kind == "label" or (model.kind == "value" and (model.values == truth).mean() > 0.1)
