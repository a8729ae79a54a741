"""The charts of a binary task. All of a model's come from one sort of its scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from heldout.metrics.curves import confusion
from heldout.metrics.diagrams.bins import Bins
from heldout.metrics.diagrams.calibration import Calibration, calibration
from heldout.metrics.diagrams.cuts import Cuts, cuts_of_labels, cuts_of_scores
from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.retrieval import Gain, gain, precision_recall
from heldout.metrics.diagrams.roc import Line, convex_hull, roc_band, roc_curve
from heldout.metrics.diagrams.series import Series, series, shares, within_memory
from heldout.metrics.diagrams.thinning import roc_rungs
from heldout.metrics.sample import Array, Prediction, Sample


@dataclass(frozen=True)
class Distribution:
    """The share of each class in each bin of the score. The end bins take in any outliers."""

    edges: Series
    positive: Series
    negative: Series


@dataclass(frozen=True)
class BinaryModel:
    """Curves are None for hard labels, and where the test rows are all of one class."""

    cuts: Cuts
    roc: Line | None = None
    band: Line | None = None
    precision_recall: Line | None = None
    gain: Gain | None = None
    distribution: Distribution | None = None
    calibration: Calibration | None = None


@dataclass(frozen=True)
class BinaryCharts:
    models: dict[str, BinaryModel]
    prevalence: float
    hull: Line


def binary_charts(
    sample: Sample, predictions: Mapping[str, Prediction], confidence: float
) -> BinaryCharts:
    positive = sample.truth == 1

    def trace(prediction: Prediction) -> BinaryModel:
        if prediction.kind == "label":
            return BinaryModel(cuts_of_labels(confusion(sample, prediction)))
        return _trace(Ladder.of(sample, positive, prediction.values), prediction, confidence)

    models = within_memory(trace, list(predictions.values()), len(sample))
    cuts = models[0].cuts
    positives, negatives = cuts.tp[0] + cuts.fn[0], cuts.fp[0] + cuts.tn[0]
    return BinaryCharts(
        dict(zip(predictions, models, strict=True)),
        prevalence=positives / (positives + negatives),
        hull=convex_hull(model.roc or _point(model.cuts) for model in models),
    )


def _trace(ladder: Ladder, prediction: Prediction, confidence: float) -> BinaryModel:
    calibrated = calibration(ladder, confidence) if prediction.kind == "probability" else None
    if not (ladder.positives and ladder.negatives):
        rungs = np.unique(np.linspace(0, ladder.top, 100).astype(np.intp))
        cuts = cuts_of_scores(ladder, rungs, prediction.threshold)
        return BinaryModel(cuts, calibration=calibrated)
    rungs = roc_rungs(ladder)
    roc, bends = roc_curve(ladder, rungs)
    return BinaryModel(
        cuts_of_scores(ladder, rungs, prediction.threshold),
        roc,
        roc_band(ladder, bends, confidence),
        precision_recall(ladder, rungs),
        gain(ladder, rungs),
        _distribution(ladder, rungs, prediction),
        calibrated,
    )


def _distribution(ladder: Ladder, rungs: Array, prediction: Prediction) -> Distribution:
    if prediction.kind == "probability":
        # Few ranges, so that models mostly share their bins and rare events still show a shape.
        reach = next((top for top in (0.01, 0.1) if ladder.thresholds[0] <= top), 1.0)
        edges = np.array(series(np.linspace(0, reach, 41)))
    else:
        along = sum(ladder.rates(rungs))
        high, low = ladder.thresholds[rungs[np.searchsorted(along, [0.002, 1.998])] - 1]
        edges = Bins.over(float(low), float(high), 50).edges
    tp, fp = ladder.counts(np.r_[ladder.top, ladder.rungs_at(edges[1:-1]), 0])
    return Distribution(
        series(edges, 12),
        series(shares(tp[:-1] - tp[1:], ladder.positives), 4),
        series(shares(fp[:-1] - fp[1:], ladder.negatives), 4),
    )


def _point(cuts: Cuts) -> Line:
    fpr, recall = cuts.fpr[0], cuts.recall[0]
    return Line((), ()) if fpr is None or recall is None else Line((fpr,), (recall,))
