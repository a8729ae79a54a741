"""The gate of a run, checked against its task and data before anything is trained."""

import inspect
from dataclasses import dataclass
from math import inf

from heldout.configs import gate
from heldout.configs.errors import InputError, suggest
from heldout.configs.schema import Config
from heldout.metrics.catalogue import ALIASES, METRICS, OTHER_NAMES, find_metric, metrics_for
from heldout.metrics.custom import CustomMetric
from heldout.metrics.metric import Metric
from heldout.metrics.sample import Sample, label_text
from heldout.metrics.slices import CROSS
from heldout.tasks.data.labels import find_class, list_labels
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.imports import import_object

DEFAULT_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


@dataclass(frozen=True)
class Guardrail:
    metric: str
    label: str | None = None
    tolerance: float | None = None
    min: float | None = None
    max: float | None = None
    slices: bool | tuple[str, ...] = False

    def covers(self, slice_column: str) -> bool:
        return self.slices if isinstance(self.slices, bool) else slice_column in self.slices


@dataclass(frozen=True)
class Rules:
    metric: str
    min_gain: float = 0.0
    confidence: float = 0.95
    guardrails: tuple[Guardrail, ...] = ()
    custom: tuple[Metric, ...] = ()
    beta: float = 2
    k: int = 2
    slices: tuple[tuple[str, ...], ...] = ()
    """The columns of each slicing that the config names."""
    search: bool = False
    """Whether to look for slices among the features too."""

    @property
    def decisive(self) -> set[str]:
        """The metrics that the verdict rests on."""
        return {self.metric, *(guardrail.metric for guardrail in self.guardrails)}

    def find(self, name: str) -> Metric:
        return find_metric(name, self.custom)


def plan_rules(config: Config, splits: Splits) -> Rules:
    sample = splits.sample
    custom = tuple(
        _custom(name, own, config, sample) for name, own in config.metrics.custom.items()
    )
    wanted = config.gate.metric or DEFAULT_METRICS[sample.task]
    metric = _metric("gate.metric", wanted, sample, custom)
    guardrails = tuple(_guardrail(rail, sample, custom) for rail in config.gate.guardrails)

    named = [(entry,) if isinstance(entry, str) else entry for entry in config.data.slices or ()]
    for guardrail in guardrails:
        for name in () if isinstance(guardrail.slices, bool) else guardrail.slices:
            columns = (name,) if name in splits.test.schema else tuple(name.split(CROSS))
            for column in columns:
                splits.test.require(column, "gate.guardrails.slices")
            named.append(columns)
    search = config.data.slices is None and bool(splits.features)
    if not (named or search) and any(guardrail.slices for guardrail in guardrails):
        raise InputError(
            "gate.guardrails: a guardrail has slices = true, but there are no slices and no "
            "features to search for them. Name some columns in data.slices."
        )
    return Rules(
        metric.name,
        config.gate.min_gain,
        config.gate.confidence,
        guardrails,
        custom,
        config.metrics.beta,
        config.metrics.k,
        tuple(dict.fromkeys(named)),
        search,
    )


def _metric(key: str, name: str, sample: Sample, custom: tuple[Metric, ...]) -> Metric:
    usable = (*metrics_for(sample.task), *custom)
    names = [metric.name for metric in usable]
    try:
        metric = find_metric(name, custom)
    except ValueError:
        aliases = [alias for alias, target in ALIASES.items() if target in names]
        hint = suggest(OTHER_NAMES.get(name, name), names + aliases)
        raise InputError(f"{key}: there is no metric {name!r}. {hint}") from None
    if metric not in usable:
        raise InputError(
            f"{key}: {name!r} does not apply to a {sample.task} task. "
            f"Choose from: {', '.join(names)}."
        )
    return metric


def _guardrail(rail: gate.Guardrail, sample: Sample, custom: tuple[Metric, ...]) -> Guardrail:
    metric, label = _metric("gate.guardrails", rail.metric, sample, custom), None
    if rail.label is not None:
        place = find_class(rail.label, sample.classes)
        if metric.average != "macro":
            raise InputError(f"gate.guardrails: {metric.name} is not given by class. Remove label.")
        if place is None:
            raise InputError(
                f"gate.guardrails: the label {rail.label!r} is none of the target's classes: "
                f"{list_labels(sample.classes)}."
            )
        if sample.task == "binary" and place == 0:
            raise InputError(
                f"gate.guardrails: {rail.label!r} is the negative class, and a binary task's "
                "metrics are of the positive one. Use tnr for its recall, or npv for its precision."
            )
        label = label_text(sample.classes[place]) if sample.task == "multiclass" else None
    lowest, highest = metric.range_in(sample.task)
    for key, limit in (("min", rail.min), ("max", rail.max)):
        if limit is not None and not lowest <= limit <= highest:
            raise InputError(
                f"gate.guardrails: {key} = {limit:g} is outside the range of {metric.name}, "
                f"{lowest:g} to {highest:g}. Rates are fractions, not percentages."
            )
    least = rail.min
    if metric.direction == "zero" and least is None and rail.max is not None and rail.max > 0:
        least = -rail.max  # A lone `max` limits the size.
    return Guardrail(metric.name, label, rail.tolerance, least, rail.max, rail.slices)


def _custom(name: str, own: gate.CustomMetric, config: Config, sample: Sample) -> CustomMetric:
    key = f"metrics.custom.{name}"
    if name in ALIASES or any(name in (m.name, m.judged_by and m.judged_by.name) for m in METRICS):
        raise InputError(f"{key}: a built-in metric has that name. Choose another.")
    regression = sample.task == "regression"
    needs = own.needs or ("value" if regression else "label")
    if (needs == "value") != regression:
        raise InputError(f"{key}: needs = {needs!r} does not apply to a {sample.task} task.")
    try:
        function = import_object(own.function, config.source)
    except InputError as error:
        raise InputError(f"{key}: {error}") from error
    extra = {} if sample.weights is None else {"sample_weight": None}
    try:
        if not callable(function):
            raise TypeError("it is not a function")
        inspect.signature(function).bind(None, None, **extra)
    except TypeError as error:
        call = ", ".join(["y_true", "y_pred", *extra])
        raise InputError(f"{key}: {own.function} must take ({call}), but {error}.") from error
    return CustomMetric(
        name=name,
        label=name,
        explanation=f"Your own metric, {own.function}; {own.direction} is better.",
        direction=own.direction,
        needs=needs,
        range=(-inf, inf),
        tasks=(sample.task,),
        headline=(sample.task,),
        function=function,
    )
