"""The stored chart numbers, laid out as the named datasets that the specs draw."""

import math
from collections import defaultdict
from collections.abc import Sequence

from heldout.metrics.diagrams.binary import BinaryCharts
from heldout.metrics.diagrams.multiclass import MulticlassCharts
from heldout.metrics.diagrams.regression import RegressionCharts
from heldout.metrics.diagrams.roc import LOWEST_FPR
from heldout.metrics.sample import label_text
from heldout.tasks.report.lineup import Entrant, Lineup
from heldout.tasks.report.numbers import estimate_text, moment
from heldout.tasks.result import Result
from heldout.tasks.store.trend import History

Record = dict[str, object]


class Datasets:
    """What the page hands to Vega: records by dataset, and the values of parameters."""

    def __init__(self, result: Result, lineup: Lineup) -> None:
        self.records: defaultdict[str, list[Record]] = defaultdict(list)
        self.parameters: Record = {
            "picked": [model.index for model in lineup.models if model.picked],
            "classes": [label_text(label) for label in result.classes],
        }
        # Later records are drawn on top.
        self._models = sorted(lineup.models, key=lambda it: (it.picked, it is lineup.featured))
        if result.charts.binary:
            self._binary(result.charts.binary)
        if result.charts.multiclass:
            self._multiclass(result.charts.multiclass)
        if result.charts.regression:
            self._regression(result.charts.regression)
        if result.history:
            self._trend(result.history)

    def _add(self, dataset: str, model: Entrant, **fields: object) -> None:
        identity = {"m": model.index, "model": model.name, "colour": f"var(--m{model.index})"}
        self.records[dataset].append(identity | fields)

    def _add_parts(self, model: Entrant, focus: int | None = None, **parts: object) -> None:
        """Each part that exists goes, field by field, into the dataset of its name."""
        for dataset, part in parts.items():
            if part is not None:
                self._add(dataset, model, focus=focus, **vars(part))

    def _binary(self, charts: BinaryCharts) -> None:
        for model in self._models:
            drawn = charts.models[model.name]
            self._add_parts(
                model,
                cuts=drawn.cuts,
                roc=drawn.roc,
                band=drawn.band,
                precision_recall=drawn.precision_recall,
                gain=drawn.gain,
                calibration=drawn.calibration,
            )
            if (own := drawn.cuts.own) is not None:
                columns = ("threshold", "fpr", "recall", "precision")
                point = {column: getattr(drawn.cuts, column)[own] for column in columns}
                self._add("operating", model, **point)
            if shape := drawn.distribution:
                steps = _steps(shape.edges, positive=shape.positive, negative=shape.negative)
                self._add("distribution", model, focus=model.kind, **steps)
        self.records["reference"].append({"y": charts.prevalence})
        if len(self._models) > 2 or any(it.kind == "label" for it in self._models):
            self.records["hull"].append(vars(charts.hull))
        rates = [rate for drawn in charts.models.values() if drawn.roc for rate in drawn.roc.x]
        least = max(min([0.01, *filter(None, rates)]), LOWEST_FPR)
        self.parameters["floor"] = 10.0 ** math.floor(math.log10(least))

    def _multiclass(self, charts: MulticlassCharts) -> None:
        for model in self._models:
            drawn = charts.models[model.name]
            self._add_parts(
                model, model.index, confusion=drawn.confusion, calibration=drawn.calibration
            )
            for position, curve in zip(charts.traced, drawn.curves, strict=True):
                self._add_parts(model, position, roc=curve.roc, band=curve.band)
                self._add("operating", model, focus=position, x=curve.fpr, y=curve.recall)

    def _regression(self, charts: RegressionCharts) -> None:
        edges = charts.errors.edges.tolist()
        for model in self._models:
            drawn = charts.models[model.name]
            cells = vars(drawn.density)
            self._add("density", model, focus=model.index, width=charts.values.width, **cells)
            self._add_parts(model, residuals=drawn.residuals)
            self._add("errors", model, **_steps(edges, share=drawn.errors))
        self.records["reference"].append({"y": charts.mean})
        self.parameters["span"] = charts.values.edges[[0, -1]].tolist()

    def _trend(self, history: History) -> None:
        for model in self._models:
            points = [point for point in history.trend if point.model == model.name]
            self._add(
                "trend",
                model,
                time=[point.started.timestamp() * 1000 for point in points],
                when=[moment(point.started) for point in points],
                value=[point.value for point in points],
                low=[point.low for point in points],
                high=[point.high for point in points],
                text=[estimate_text(point) for point in points],
            )


def _steps(edges: Sequence[float], **heights: Sequence[float]) -> Record:
    """Bins for a stepped line, which needs its last height again at the last edge."""
    ends = {"start": edges, "end": [*edges[1:], edges[-1]]}
    return {**ends, **{name: [*values, values[-1]] for name, values in heights.items()}}
