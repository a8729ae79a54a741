"""`time-order`: the models are tested on times that they were trained on, or on earlier ones."""

from collections.abc import Iterator

import polars as pl

from heldout.tasks.checks.outcome import Outcome, percent
from heldout.tasks.checks.subjects import Inputs
from heldout.tasks.data.table import Table

LATE_ARRIVALS = 0.05
"""The share of test rows that may date from before the cut."""
ADVICE = (
    "A model in use knows only the past. Test on the latest rows, with data.test_last or with "
    "tables that are cut by time."
)


def check(inputs: Inputs) -> list[Outcome]:
    train, test, time = inputs.splits.train, inputs.splits.test, inputs.config.data.time
    if time is None or train is None or not len(trained := span(train, time)):
        return [Outcome("not_applicable", "There are no training rows with a time.")]
    share = sum(int((stamps < trained[-1]).sum()) for stamps in _stamps(test, time)) / test.rows
    message = f"{percent(share)} of the test rows have a {time!r} before the last training row's"
    if share <= LATE_ARRIVALS:
        return [Outcome("passed", f"{message}.", "", {"earlier_share": share})]
    message += ", so the models may profit from knowing what came later."
    return [Outcome("warning", message, ADVICE, {"earlier_share": share})]


def span(table: Table, time: str) -> pl.Series:
    """Some times in order, from the table's first to its last. Empty if it has none."""
    ends = [end for stamps in _stamps(table, time) for end in (stamps.min(), stamps.max())]
    return pl.Series(ends, dtype=pl.Int64).drop_nulls().sort()


def _stamps(table: Table, time: str) -> Iterator[pl.Series]:
    return (batch.to_series().alias("").dt.epoch("us") for batch in table.batches([time]))
