"""The charts of a multiclass task, within a budget that the models and classes share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from heldout.metrics.curves import confusion
from heldout.metrics.diagrams.calibration import Calibration, calibration
from heldout.metrics.diagrams.confusion import Cells, fullest_cells
from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.roc import Line, roc_band, roc_curve
from heldout.metrics.diagrams.series import Series, series, shares, totals, within_memory
from heldout.metrics.diagrams.thinning import roc_rungs
from heldout.metrics.sample import Array, Floats, Prediction, Sample

FEW_CLASSES = 12
"""Up to here every class has a curve with a band, and every cell of the matrix is kept."""
MOST_DRAWN = 100
"""The most classes that have a curve, or a drawn confusion matrix."""
_CURVES = 200
_CELLS = 20_000
_PAIRS = 10


@dataclass(frozen=True)
class ClassRoc:
    """One class against the rest."""

    fpr: float
    """Where predicting the most likely class lands."""
    recall: float
    roc: Line | None
    band: Line | None


@dataclass(frozen=True)
class MulticlassModel:
    confusion: Cells | None
    """None with too many classes to draw."""
    confused: Cells
    """The commonest mistakes."""
    calibration: Calibration | None
    """Of the most likely class."""
    curves: tuple[ClassRoc, ...]
    """For each of `MulticlassCharts.traced`."""


@dataclass(frozen=True)
class MulticlassCharts:
    models: dict[str, MulticlassModel]
    support: Series
    """Rows, or their weight, by class."""
    traced: tuple[int, ...]
    """The classes that have curves. Of many, the hardest: lowest recall over the models first."""


@dataclass(frozen=True, eq=False)
class _Labelling:
    support: Floats
    fpr: Floats
    recall: Floats
    confusion: Cells | None
    confused: Cells
    calibration: Calibration | None


def multiclass_charts(
    sample: Sample, predictions: Mapping[str, Prediction], confidence: float
) -> MulticlassCharts:
    models = list(predictions.values())
    cells = max(_CELLS // len(models), 5 * MOST_DRAWN)
    labellings = within_memory(
        lambda prediction: _labelling(sample, prediction, cells, confidence), models, len(sample)
    )
    traced = _hardest(labellings, min(max(_CURVES // len(models), FEW_CLASSES), MOST_DRAWN))

    def trace(job: tuple[int, int]) -> ClassRoc:
        model, position = job
        labelling = labellings[model]
        fpr, recall = series(np.array([labelling.fpr[position], labelling.recall[position]]))
        return ClassRoc(fpr, recall, *_curve(sample, models[model], position, confidence))

    jobs = [(model, position) for model in range(len(models)) for position in traced]
    curves = iter(within_memory(trace, jobs, len(sample)))
    charts = {
        name: MulticlassModel(
            found.confusion, found.confused, found.calibration, tuple(next(curves) for _ in traced)
        )
        for name, found in zip(predictions, labellings, strict=True)
    }
    return MulticlassCharts(charts, totals(labellings[0].support), traced)


def _labelling(sample: Sample, prediction: Prediction, cells: int, confidence: float) -> _Labelling:
    labels: Array | None = prediction.labels
    assert labels is not None
    table = confusion(sample, prediction)
    support, hits = table.sum(axis=1), table.diagonal()
    calibrated = None
    if prediction.kind == "probability":
        top = np.take_along_axis(prediction.values, labels[:, np.newaxis], axis=1).ravel()
        calibrated = calibration(Ladder.of(sample, labels == sample.truth, top), confidence)
    return _Labelling(
        support,
        fpr=shares(table.sum(axis=0) - hits, support.sum() - support),
        recall=shares(hits, support),
        confusion=fullest_cells(table, cells) if len(table) <= MOST_DRAWN else None,
        confused=fullest_cells(table, _PAIRS, mistakes_only=True),
        calibration=calibrated,
    )


def _hardest(labellings: list[_Labelling], most: int) -> tuple[int, ...]:
    first = labellings[0]
    present = np.flatnonzero(np.isfinite(first.recall + first.fpr))
    if len(first.support) > FEW_CLASSES:
        recall = np.mean([labelling.recall[present] for labelling in labellings], axis=0)
        present = present[np.lexsort([-first.support[present], recall])[:most]]
    return tuple(present.tolist())


def _curve(
    sample: Sample, prediction: Prediction, position: int, confidence: float
) -> tuple[Line | None, Line | None]:
    if prediction.kind == "label":
        return None, None
    scores = np.ascontiguousarray(prediction.values[:, position])
    ladder = Ladder.of(sample, sample.truth == position, scores)
    roc, bends = roc_curve(ladder, roc_rungs(ladder))
    return roc, roc_band(ladder, bends, confidence) if len(sample.classes) <= FEW_CLASSES else None
