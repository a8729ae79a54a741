"""Every metric of every model on one set of rows, with each difference from the baseline."""

from collections.abc import Mapping, Sequence
from math import erfc, isfinite, isnan, nan, sqrt

from heldout.metrics.counts import CountMetric
from heldout.metrics.custom import CustomMetric, custom_estimates
from heldout.metrics.estimate import IDENTICAL, Estimate, leaning, symmetric
from heldout.metrics.exact import few_changes, is_lumpy, swapped_scores_p
from heldout.metrics.losses import Linear, RowMetric
from heldout.metrics.metric import Metric, Options
from heldout.metrics.parallel import CHUNK, each
from heldout.metrics.rank_errors import ClassRankings
from heldout.metrics.ranking import RankMetric
from heldout.metrics.rows import Moments, Rows
from heldout.metrics.sample import Array, Prediction, Sample

Entry = tuple[str, str, int | None]
"""A model, a metric's name, and a class's position or None."""
Pair = tuple[Linear, Linear]
"""A candidate's and the baseline's."""

_SIDE_BY_SIDE = range(CHUNK // 2, 2**25)
"""Below this many rows threads cost more than they save; above, two rankings fill the memory."""


class Measurement:
    def __init__(
        self,
        sample: Sample,
        predictions: Mapping[str, Prediction],
        metrics: Sequence[Metric],
        options: Options,
        per_class: bool = True,
    ) -> None:
        """The first of `predictions` is the baseline. Count metrics wait for `add_counts`."""
        self.rows, self.predictions, self.options = Rows(sample), predictions, options
        self.baseline = next(iter(predictions))
        self.per_class = per_class and sample.task == "multiclass"
        self.threads = len(sample) in _SIDE_BY_SIDE
        self.own: dict[Entry, Estimate] = {}
        self.paired: dict[Entry, Estimate] = {}
        self.changed: dict[str, Array | None] = {}
        self._rank([metric for metric in metrics if isinstance(metric, RankMetric)])
        self._average([metric for metric in metrics if isinstance(metric, RowMetric)])
        self.counted = [metric for metric in metrics if isinstance(metric, CountMetric)]
        for metric in metrics:
            if isinstance(metric, CustomMetric):
                self._bootstrap(metric)

    def able(self, metrics: Sequence[Metric]) -> list[str]:
        """The models that give what these metrics, which all need the same, are made from."""
        if not metrics:
            return []
        return [name for name, model in self.predictions.items() if not metrics[0].lacking(model)]

    def record(self, entry: Entry, own: Estimate, difference: Estimate | None) -> None:
        self.own[entry] = own
        if difference is not None and entry[0] != self.baseline and not isnan(difference.value):
            self.paired[entry] = difference

    def _rank(self, metrics: list[RankMetric]) -> None:
        able = self.able(metrics)
        if not able:
            return
        rankings = [ClassRankings(metrics, self.rows, self.predictions[n].values) for n in able]

        def of_class(label: int, wanted: list[RankMetric], shown: int | None) -> None:
            found = each(lambda model: model.of_class(label), rankings, threads=self.threads)
            by_model = dict(zip(able, found, strict=True))
            self._summarise(
                {m: {name: by_model[name][m.name] for name in able} for m in wanted}, shown
            )

        if self.rows.sample.task == "binary":
            of_class(1, metrics, None)
            return
        by_class = [metric for metric in metrics if metric.average == "macro" and self.per_class]
        for label in range(len(self.rows.sample.classes)):
            of_class(label, by_class, label)
        models = dict(zip(able, rankings, strict=True))
        self._summarise({m: {n: models[n].average(m) for n in able} for m in metrics}, None)

    def _average(self, metrics: list[RowMetric]) -> None:
        def linearise(name: str) -> dict[Metric, Linear]:
            model = self.predictions[name]
            usable = (metric for metric in metrics if not metric.lacking(model))
            return {metric: metric.linearise(self.rows, model, self.options) for metric in usable}

        found = each(linearise, self.predictions, threads=self.threads)
        models = dict(zip(self.predictions, found, strict=True))
        self._summarise({m: {n: f[m] for n, f in models.items() if m in f} for m in metrics}, None)

    def _summarise(self, found: Mapping[Metric, Mapping[str, Linear]], label: int | None) -> None:
        """Turn influences into estimates, in one pass over the rows."""
        defined: dict[Metric, dict[str, Linear]] = {}
        for metric, models in found.items():
            for name, linear in models.items():
                if isfinite(linear.value):
                    defined.setdefault(metric, {})[name] = linear
                else:
                    reason = linear.undefined or "the numbers are too large for float64"
                    self.own[name, metric.name, label] = Estimate(undefined=reason)
        if not defined:
            return
        influences = [[m.influence for m in ms.values() if m.influence] for ms in defined.values()]
        paired = [self.baseline in models for models in defined.values()]
        moments = iter(self.rows.moments(influences, paired))
        for metric, models in defined.items():
            for name, linear in models.items():
                assert linear.estimate is not None
                entry, sums, difference = (name, metric.name, label), next(moments), None
                own = linear.estimate(sums) if sums.usable else Estimate(linear.value)
                if name != self.baseline and self.baseline in models:
                    linears = linear, models[self.baseline]
                    difference = self._difference(metric, entry, own, next(moments), linears)
                self.record(entry, own, difference)

    def _difference(
        self, metric: Metric, entry: Entry, own: Estimate, moments: Moments, linears: Pair
    ) -> Estimate:
        base = self.own[self.baseline, *entry[1:]]
        value = own.value - base.value
        if isnan(own.spread + base.spread):
            return Estimate(value)
        ranks = isinstance(metric, RankMetric)
        if ranks and value == 0 and moments.second == 0 and own.variance > 1e-28:
            return IDENTICAL  # The same imperfect order of rows, as after recalibration.
        floor = _least_variance(*linears)
        plain = symmetric(value, moments, self.rows, floor=floor, paired=True, ranks=ranks)
        plain = plain._replace(spread=plain.spread * linears[0].inflation)
        if isinstance(metric, RankMetric):
            # Two rankings of the same rows have nearly the same bias, so neither's counts.
            return leaning(plain, own, base, linears[0].scarce)._replace(
                dof=min(plain.dof, linears[0].dof),
                exact_p=self._exact_p(entry[0], value, linears) if is_lumpy(moments) else nan,
                delong_p=self._delong_p(metric, entry[2], plain),
            )
        if value and linears[0].numerator and linears[1].numerator and self.rows.units < CHUNK:
            # Fieller (1954): a shared denominator's noise scales a difference, but cannot turn it.
            numerators = [linears[1].numerator, linears[0].numerator]
            at_zero = self.rows.moments([numerators], [True])[-1]
            null = symmetric(value, at_zero, self.rows, floor=floor, paired=True)
            return plain._replace(slope=(plain.spread - null.spread) / value, dof=null.dof)
        return plain._replace(
            bias=own.bias - base.bias,
            slack_low=own.slack_low + base.slack_high,
            slack_high=own.slack_high + base.slack_low,
        )

    def _exact_p(self, name: str, gap: float, linears: Pair) -> float:
        if name not in self.changed:
            scores = (self.predictions[model].values for model in (name, self.baseline))
            self.changed[name] = few_changes(self.rows, *scores)
        changed, (own, base) = self.changed[name], (linear.influence for linear in linears)
        if changed is None or own is None or base is None:
            return nan
        return swapped_scores_p(self.rows, changed, own, base, gap)

    def _delong_p(self, metric: RankMetric, label: int | None, gap: Estimate) -> float:
        two_classes = label is not None or self.rows.sample.task == "binary"
        if metric.two_sample and two_classes and self.rows.starts is None and gap.variance > 0:
            return erfc(abs(gap.value) / sqrt(2 * gap.variance))
        return nan

    def _bootstrap(self, metric: CustomMetric) -> None:
        able = self.able([metric])
        if not able:
            return
        estimates = custom_estimates(metric, self.rows, [self.predictions[name] for name in able])
        for name, (own, gap) in zip(able, estimates, strict=True):
            self.record((name, metric.name, None), own, gap if self.baseline in able else None)


def _least_variance(own: Linear, base: Linear) -> float:
    gap = own.value - base.value
    return max(own.floor, base.floor, gap * gap * min(own.fragility, base.fragility))
