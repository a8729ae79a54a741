"""`correlated-rows`: rows of one period move together, which the intervals do not allow for."""

from dataclasses import replace
from math import isfinite, sqrt

import numpy as np
import polars as pl
from pydantic import JsonValue

from heldout.metrics.sample import Array
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.subjects import Run
from heldout.tasks.data.sampling import draw_rows
from heldout.tasks.judge.compare import compare_decisive

MOST_ROWS = 500_000
PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "hour": "1h", "minute": "1m"}
LEAST_PERIODS = 5
ROWS_A_PERIOD = 5
WIDENING = 1.25


def check(run: Run) -> list[Outcome]:
    data, splits, metric = run.config.data, run.splits, run.rules.metric
    if data.time is None or data.group is not None:
        why = (
            "The intervals already allow for groups." if data.group else "There is no time column."
        )
        return [Outcome("not_applicable", why)]
    rows = draw_rows(len(splits.sample), MOST_ROWS)
    grouping = _periods(splits.test.take([data.time], rows).to_series().alias(""))
    if grouping is None:
        return [Outcome("not_applicable", "The test rows span too few periods to tell.")]
    period, groups = grouping
    comparison = compare_decisive(
        replace(splits.sample.take(rows), groups=groups),
        {name: model.take(rows) for name, model in run.compared.predictions.items()},
        replace(run.rules, guardrails=()),
    )
    findings = [comparison.estimate(name, metric) for name in run.compared.predictions]
    findings += [comparison.difference(name, metric) for name in run.compared.candidates]
    effects = [f.design_effect for f in findings if f.se > 0 and isfinite(f.design_effect)]
    if not effects:
        return [Outcome("not_applicable", f"{metric} has no interval that could widen.")]

    count, widening = int(groups.max()) + 1, sqrt(max(effects))
    evidence: dict[str, JsonValue] = {"period": period, "periods": count, "widening": widening}
    message = (
        f"Grouping the test rows by {period} ({count:,} of them) would make the intervals of "
        f"{metric} up to {widening:.2f} times as wide."
    )
    # The second limit is three standard errors of the ratio, were the rows independent.
    if widening < max(WIDENING, 1 + 3 / sqrt(2 * (count - 1))):
        return [Outcome("passed", message, "", evidence)]
    advice = (
        f"The intervals and the verdict are too sure. Add a column that holds each row's {period}, "
        "and name it as data.group."
    )
    return [Outcome("warning", message, advice, evidence)]


def _periods(times: pl.Series) -> tuple[str, Array] | None:
    """The first kind of period that suits these times, and each row's code for it."""
    stamps = times.cast(pl.Datetime) if times.dtype == pl.Date else times
    # Wall-clock time has no hour that a change of the clocks makes ambiguous to truncate.
    stamps = stamps.dt.replace_time_zone(None)
    for period, length in PERIODS.items():
        starts = stamps.dt.truncate(length).to_physical().fill_null(strategy="min")
        if LEAST_PERIODS <= starts.n_unique() <= len(starts) / ROWS_A_PERIOD:
            return period, starts.rank("dense").to_numpy().astype(np.int32) - 1
    return None
