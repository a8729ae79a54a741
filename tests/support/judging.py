"""Verdicts straight from predictions, with no files or training."""

from heldout.metrics.comparison import compare_predictions
from heldout.tasks.judge.compare import Compared, seed_spreads
from heldout.tasks.judge.verdict import reach_verdict
from heldout.tasks.models.scored import Scored
from heldout.tasks.result import ModelRecord


def scored(name, prediction, repeats=(), error=None):
    record = ModelRecord(name=name, origin="stored", source=name, error=error)
    return Scored(record, prediction, repeats)


def compared_on(sample, predictions, rules, slicings=(), only=None, repeats=None):
    """The comparison and the models. The first is the baseline."""
    baseline = next(iter(predictions))
    models = [scored(n, p, (repeats or {}).get(n, ())) for n, p in predictions.items()]
    comparison = compare_predictions(
        sample, predictions, baseline, slicings=slicings, only=only, confidence=rules.confidence
    )
    seeds = seed_spreads(sample, models, rules)
    return Compared(comparison, predictions, baseline, slicings, seeds), models


def verdict_on(sample, predictions, rules, checks=(), failed=(), **options):
    compared, models = compared_on(sample, predictions, rules, **options)
    models += [scored(name, None, error="ValueError: no fit") for name in failed]
    return reach_verdict(compared, models, rules, checks)
