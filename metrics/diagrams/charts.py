"""Every number that the charts of a run draw. Its size does not grow with the rows."""

from collections.abc import Mapping
from dataclasses import dataclass

from heldout.metrics.diagrams.binary import BinaryCharts, binary_charts
from heldout.metrics.diagrams.multiclass import MulticlassCharts, multiclass_charts
from heldout.metrics.diagrams.regression import RegressionCharts, regression_charts
from heldout.metrics.sample import Prediction, Sample


@dataclass(frozen=True)
class Charts:
    """The one that fits the task is set."""

    binary: BinaryCharts | None = None
    multiclass: MulticlassCharts | None = None
    regression: RegressionCharts | None = None


def chart_data(sample: Sample, predictions: Mapping[str, Prediction], confidence: float) -> Charts:
    match sample.task:
        case "binary":
            return Charts(binary=binary_charts(sample, predictions, confidence))
        case "multiclass":
            return Charts(multiclass=multiclass_charts(sample, predictions, confidence))
        case "regression":
            return Charts(regression=regression_charts(sample, predictions))
