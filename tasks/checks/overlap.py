"""`overlap`: the test rows are not new to the models."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from pydantic import JsonValue

from heldout.tasks.checks.matching import match
from heldout.tasks.checks.outcome import Outcome, listed, percent
from heldout.tasks.checks.repeats import find_repeats
from heldout.tasks.checks.retrial import retried_on
from heldout.tasks.checks.subjects import Run
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import moments

GRAVITY = ("passed", "warning", "blocking")


def check(run: Run) -> list[Outcome]:
    train, data = run.splits.train, run.config.data
    if train is None:
        return [Outcome("not_applicable", "There are no training rows to compare with.")]
    found = []
    if data.id:
        found.append(_of_ids(run, train, data.id))
    if data.group:
        found.append(_of_groups(run, train, data.group))
    if run.splits.features:
        found.append(_of_repeats(run))
    return [_together(found), *_of_fitted_models(run)]


def _together(found: list[Outcome]) -> Outcome:
    if not found:
        return Outcome("not_applicable", "There is no id, group or feature to match rows by.")
    found.sort(key=lambda outcome: -GRAVITY.index(outcome.status))
    return Outcome(
        found[0].status,
        " ".join(outcome.message for outcome in found),
        " ".join(outcome.advice for outcome in found if outcome.advice),
        {key: value for outcome in found for key, value in outcome.evidence.items()},
    )


def _of_ids(run: Run, train: Table, column: str) -> Outcome:
    shared = _rows_sharing(train, run.splits.test, column)
    evidence: dict[str, JsonValue] = {"rows_with_shared_id": shared}
    if not shared:
        return Outcome("passed", "No id is in both splits.", "", evidence)
    message = f"{_of_test_rows(run, shared)} have an id ({column!r}) that is in the training rows."
    advice = "Remove those rows from one split. If each split numbers its own rows, unset data.id."
    return Outcome("blocking", message, advice, evidence)


def _of_groups(run: Run, train: Table, column: str) -> Outcome:
    test, time = run.splits.test, run.config.data.time
    shared = _rows_sharing(train, test, column)
    evidence: dict[str, JsonValue] = {"rows_with_shared_group": shared}
    if not shared:
        return Outcome("passed", "No group is in both splits.", "", evidence)
    message = f"{_of_test_rows(run, shared)} are of a group ({column!r}) that training rows have"
    if time and _comes_later(train, test, time):
        advice = "The figures hold for groups that are already known, and may flatter new ones."
        return Outcome("warning", f"{message}, though they come later in time.", advice, evidence)
    advice = "Keep each group in one split. If the test rows come later, name data.time."
    return Outcome("blocking", f"{message}.", advice, evidence)


def _of_repeats(run: Run) -> Outcome:
    repeats = find_repeats(run.splits, (model.columns for model in run.models))
    if repeats is None:
        return Outcome("passed", "No test row repeats a training row.", "", {"repeated_rows": 0})
    count = int(repeats.repeated.sum())
    message = f"{_of_test_rows(run, count)} repeat the features of a training row"
    if repeats.apart_from:
        message += f", apart from {listed([*map(repr, repeats.apart_from)])}"
    evidence: dict[str, JsonValue] = {"repeated_rows": count, "expected_share": repeats.expected}
    if repeats.natural:
        message += f", which is natural here: {percent(repeats.expected)} of training rows do too."
        return Outcome("passed", message, "", evidence)
    advice = "Remove duplicates before splitting, and oversample only the training rows."
    if repeats.repeated.all():
        return Outcome("blocking", f"{message}, so nothing is held out.", advice, evidence)
    found = Outcome("warning", message, advice, evidence)
    return retried_on(np.flatnonzero(~repeats.repeated), run, found, "may flatter the metrics")


def _of_fitted_models(run: Run) -> Iterator[Outcome]:
    if not run.splits.random_split:
        return
    advice = "Give test rows that came after it was fitted, with data.test or data.test_last."
    for record in (model.record for model in run.models if model.prediction):
        if record.origin == "file":
            message = (
                f"{record.name} was fitted elsewhere, and the test rows were drawn at random "
                "from one table, so it may have been fitted on them."
            )
            yield Outcome("blocking", message, advice, model=record.name)
        elif record.origin == "stored":
            # Stored predictions are mostly logged before the answer was known.
            message = (
                f"The test rows were drawn at random from one table, so the stored predictions "
                f"of {record.name} are fair only if its model was not fitted on that table."
            )
            yield Outcome("warning", message, advice, model=record.name)


def _rows_sharing(train: Table, test: Table, column: str) -> int:
    """The test rows whose value is in a training row. A missing value matches nothing."""

    def hashes(table: Table) -> Iterator[pl.Series]:
        for batch in table.batches([column]):
            yield batch.to_series().alias("").drop_nulls().hash()

    return int(np.count_nonzero(match(train, test, hashes).copies))


def _comes_later(train: Table, test: Table, time: str) -> bool:
    def span(table: Table) -> pl.Series:
        parts = map(moments, table.batches([time]))
        ends = [end for part in parts for end in (part.min(), part.max())]
        return pl.Series(ends, dtype=pl.Int64).drop_nulls().sort()

    before, after = span(train), span(test)
    # The splits may share the day of the cut, but not be all of one day.
    return bool(len(before) and len(after) and before[0] < after[0] >= before[-1])


def _of_test_rows(run: Run, rows: int) -> str:
    total = len(run.splits.sample)
    return f"{rows:,} of {total:,} test rows ({percent(rows / total)})"
