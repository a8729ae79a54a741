"""The list of built-in metrics, and finding one by name."""

from difflib import get_close_matches

from heldout.metrics import calibration, counts, losses, ranking, regression
from heldout.metrics.metric import Metric
from heldout.metrics.sample import Task

_PLAIN: tuple[Metric, ...] = (
    *ranking.METRICS,
    *losses.METRICS,
    *calibration.METRICS,
    *counts.METRICS,
    *regression.METRICS,
)
METRICS = (*_PLAIN, *(metric.weighted() for metric in _PLAIN if metric.average))
ALIASES = {"tpr": "recall", "sensitivity": "recall", "specificity": "tnr"}
OTHER_NAMES = {
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "pr_auc": "average_precision",
    "auprc": "average_precision",
    "cross_entropy": "log_loss",
    "ppv": "precision",
}
"""What other tools call a metric, or a near relative. Only ever offered as a suggestion."""

_BY_NAME = {metric.name: metric for metric in METRICS}
_BY_NAME |= {
    alias + ending: _BY_NAME[name + ending]
    for alias, name in ALIASES.items()
    for ending in ("", "_weighted")
}


def metrics_for(task: Task) -> tuple[Metric, ...]:
    return tuple(metric for metric in METRICS if task in metric.tasks)


def find_metric(name: str, own: tuple[Metric, ...] = ()) -> Metric:
    """The built-in or `own` metric with this name or alias, in any letter case."""
    known = _BY_NAME | {metric.name: metric for metric in own}
    wanted = name.strip().lower()
    if wanted in known:
        return known[wanted]
    nearest = get_close_matches(OTHER_NAMES.get(wanted, wanted), known, n=1, cutoff=0.3)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}."
    raise ValueError(f"There is no metric {name!r}. {hint}")
