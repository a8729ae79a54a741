"""`unstable-interval`: a few rows carry a metric's variance, so its interval is a guess."""

from math import isnan, sqrt

from pydantic import JsonValue

from heldout.metrics.comparison import Finding
from heldout.tasks.checks.outcome import Outcome, listed
from heldout.tasks.checks.subjects import Run

SQUARED = frozenset({"rmse", "mse", "r2"})
UNBOUNDED = SQUARED | {"mae", "mape", "bias", "log_loss"}
"""Metrics that one row can move without limit. The others' intervals allow for rare events."""
DECISIVE = 5
ADVICE = (
    "Look at the largest errors in predictions.parquet. Gate on a metric that they sway less, "
    "such as mae, median_ae or brier, or model the logarithm of a skewed target."
)


def carriers_needed(metric: str, rows: int, *, paired: bool) -> float:
    """Normal errors give their squares about rows / 15 carriers; heavy tails give a handful.

    A loss that is not squared keeps a finite variance under much heavier tails.
    """
    if metric in SQUARED:
        needed = min(rows / 25, 0.6 * sqrt(rows), 25)
        # A model's own error is skewed, and misleads most when the sample lacks its worst rows.
        return needed if paired else max(needed, min(rows / 30, 40))
    return min(rows / 25, 3) if metric in UNBOUNDED else 0


def is_unstable(found: Finding, metric: str, rows: int) -> bool:
    """Whether too few of the `rows` carry the variance of an estimate or a difference."""
    return found.carriers < carriers_needed(metric, rows, paired=not isnan(found.p_value))


def check(run: Run) -> list[Outcome]:
    metrics = sorted(run.rules.decisive & UNBOUNDED)
    if not metrics:
        message = "No single row can sway the metrics that the verdict rests on."
        return [Outcome("not_applicable", message)]
    return [_judge(run, model, metrics) for model in run.compared.predictions]


def _judge(run: Run, model: str, metrics: list[str]) -> Outcome:
    comparison, rules, rows = run.compared.comparison, run.rules, len(run.splits.sample)
    own = {metric: comparison.estimate(model, metric) for metric in metrics}
    deciding: dict[str, tuple[str, Finding]] = {}
    if model != run.compared.baseline:
        relative = {rules.metric, *(g.metric for g in rules.guardrails if g.tolerance is not None)}
        absolute = {g.metric for g in rules.guardrails if (g.min, g.max) != (None, None)}
        for metric in metrics:
            if metric in relative:
                deciding[f"the difference in {metric}"] = (
                    metric,
                    comparison.difference(model, metric),
                )
            if metric in absolute:
                deciding[metric] = metric, own[metric]

    def unstable(figures: dict[str, tuple[str, Finding]]) -> dict[str, float]:
        return {
            name: found.carriers
            for name, (metric, found) in figures.items()
            if is_unstable(found, metric, rows)
        }

    blocks = unstable({name: pair for name, pair in deciding.items() if not _beyond_doubt(*pair)})
    shown = blocks or unstable(deciding | {metric: (metric, own[metric]) for metric in metrics})
    if not shown:
        message = f"No handful of rows dominates {listed(metrics)} for {model}."
        return Outcome("passed", message, model=model)
    figures = "; ".join(f"{carriers:.1f} rows for {name}" for name, carriers in shown.items())
    message = (
        f"A few of the {rows:,} test rows carry the variance for {model} (in effect {figures}), "
        "so other test rows could give quite another result."
    )
    evidence: dict[str, JsonValue] = {"carriers": {**shown}}
    return Outcome("blocking" if blocks else "warning", message, ADVICE, evidence, model)


def _beyond_doubt(metric: str, found: Finding) -> bool:
    """Log loss is clipped, so a row that carries its variance is about the worst there can be.

    A gain of many standard errors would outlast several more such rows.
    """
    return metric == "log_loss" and found.value < -DECISIVE * found.se
