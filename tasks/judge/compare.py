"""Comparing a run's models on its test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from heldout.metrics.comparison import Comparison, Key, compare_predictions
from heldout.metrics.sample import Prediction, Sample
from heldout.metrics.slices import Slicing
from heldout.tasks.data.splits import Splits
from heldout.tasks.judge.rules import Rules
from heldout.tasks.judge.slicing import choose_slices
from heldout.tasks.models.scored import Scored

MOST_DETAILED = 1000
"""Past this many models × slices, slices get only the decisive metrics. Past this many models ×
slices × classes, they are not broken down by class."""


class SeedSpread(NamedTuple):
    variance: float
    dof: int


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    predictions: dict[str, Prediction]
    """Of the models that ran, the baseline first."""
    baseline: str
    slicings: Sequence[Slicing] = ()
    seeds: Mapping[Key, SeedSpread] = field(default_factory=dict)
    """How much each decisive metric of a repeated model varies from seed to seed."""

    @property
    def candidates(self) -> list[str]:
        return [name for name in self.predictions if name != self.baseline]


def predictions_of(models: Sequence[Scored]) -> dict[str, Prediction]:
    return {model.record.name: model.prediction for model in models if model.prediction}


def compare_models(splits: Splits, models: Sequence[Scored], rules: Rules) -> Compared:
    predictions, sample = predictions_of(models), splits.sample
    baseline = models[0].record.name
    slicings, passed_over = choose_slices(splits, predictions, rules)
    cells = len(predictions) * sum(len(slicing.values) for slicing in slicings)
    detailed = not rules.search and cells <= MOST_DETAILED
    by_class = any(guardrail.label and guardrail.slices for guardrail in rules.guardrails)
    comparison = compare_predictions(
        sample,
        predictions,
        baseline,
        custom=rules.custom,
        slicings=slicings,
        only_on_slices=None if detailed else rules.decisive,
        classes_on_slices=by_class or (detailed and cells * len(sample.classes) <= MOST_DETAILED),
        confidence=rules.confidence,
        beta=rules.beta,
        k=rules.k,
    )
    comparison = replace(comparison, passed_over=passed_over)
    return Compared(
        comparison, predictions, baseline, slicings, seed_spreads(sample, models, rules)
    )


def compare_decisive(
    sample: Sample, predictions: Mapping[str, Prediction], rules: Rules
) -> Comparison:
    """Only what the verdict rests on, over all of `sample`. The first model is the baseline."""
    return compare_predictions(
        sample,
        predictions,
        next(iter(predictions)),
        only=rules.decisive,
        custom=rules.custom,
        confidence=rules.confidence,
        beta=rules.beta,
        k=rules.k,
    )


def seed_spreads(sample: Sample, models: Sequence[Scored], rules: Rules) -> dict[Key, SeedSpread]:
    spreads = {}
    for model in models:
        if model.prediction is None or not model.repeats:
            continue
        seeds = {str(seed): p for seed, p in enumerate((model.prediction, *model.repeats))}
        own = compare_decisive(sample, seeds, rules).own
        for key in (key for key in own if key.model == "0"):
            values = [own[key._replace(model=seed)].value for seed in seeds]
            spread = SeedSpread(float(np.var(values, ddof=1)), len(values) - 1)
            spreads[key._replace(model=model.record.name)] = spread
    return spreads
