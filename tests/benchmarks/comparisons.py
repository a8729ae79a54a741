"""`compare`, with every interval and paired test, against scikit-learn's point values."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

from benchmarks import inputs
from benchmarks.timing import Line, best, race, size
from heldout import metrics


def compare(task, truth, *models, **options):
    result = metrics.compare(
        truth, {f"m{n}": p for n, p in enumerate(models)}, task=task, **options
    )
    return result.metrics, result.differences


def _count_values(truth, labels, average):
    sk.confusion_matrix(truth, labels)
    sk.precision_recall_fscore_support(truth, labels, average=average)
    sk.accuracy_score(truth, labels)
    sk.matthews_corrcoef(truth, labels)


def point_values(task, truth, *models):
    for p in models:
        if task == "regression":
            for name in ("root_mean_squared", "mean_squared", "mean_absolute", "median_absolute"):
                getattr(sk, f"{name}_error")(truth, p)
            sk.mean_absolute_percentage_error(truth, p)
            sk.r2_score(truth, p)
            continue
        sk.roc_auc_score(truth, p, multi_class="ovr")
        sk.average_precision_score(truth, p)
        sk.log_loss(truth, p)
        sk.brier_score_loss(truth, p)
        if task == "binary":
            sk.roc_curve(truth, p)
            _count_values(truth, (p >= 0.5).astype(np.int64), "binary")
        else:
            _count_values(truth, p.argmax(axis=1), "macro")


def _against_scikit_learn(work, task, columns, target):
    peers = {"scikit-learn": partial(point_values, task, *columns)}
    return race(f"`compare`, {work}", partial(compare, task, *columns), peers, target)


def comparisons():
    for rows, target in ((10**6, 10), (10**7, 20)):
        columns = inputs.binary(rows)
        plain = _against_scikit_learn(f"binary, {size(rows)}", "binary", columns, target)
        yield plain
        slices = {"shop": np.random.default_rng(2).integers(50, size=rows)}
        sliced = best(partial(compare, "binary", *columns, slices=slices))
        yield Line(f"the same with 50 slices, {size(rows)}", sliced, "no slices", plain.ours, 1 / 3)
    yield _against_scikit_learn("10 classes, 1M", "multiclass", inputs.multiclass(10**6, 10), 6)
    yield _against_scikit_learn("regression, 10M", "regression", inputs.regression(10**7), 1)


def _shapes(rows):
    truth, old, new = inputs.binary(rows)
    random, order = np.random.default_rng(3), old.argsort()
    yield "plain", "binary", (truth, old, new), {}
    yield "heavy ties", "binary", (truth, old.round(2), new.round(2)), {}
    yield "float32", "binary", (truth, old.astype(np.float32), new.astype(np.float32)), {}
    yield "sorted scores", "binary", (truth[order], old[order], new[order]), {}
    yield "1 positive in 1,000", "binary", inputs.binary(rows, prevalence=0.001), {}
    yield "weights", "binary", (truth, old, new), {"sample_weight": inputs.weights(rows)}
    for name, count in (("groups of 5", rows // 5), ("100 groups", 100)):
        yield name, "binary", (truth, old, new), {"groups": random.integers(count, size=rows)}
    yield "30 models", "binary", inputs.binary(rows // 10, 30), {}
    yield "100 classes", "multiclass", inputs.multiclass(rows // 10, 100), {}
    truth = random.integers(1000, size=rows // 5)
    guesses = (np.where(random.random(len(truth)) < 0.6, truth, np.roll(truth, n)) for n in (1, 2))
    yield "labels of 1,000 classes", "multiclass", (truth, *map(metrics.Labels, guesses)), {}


def width():
    """Ten times the rows should take about ten times as long."""
    small = [best(partial(compare, task, *c, **o)) for _, task, c, o in _shapes(500_000)]
    for tenth, (name, task, columns, options) in zip(small, _shapes(5_000_000), strict=True):
        seconds = best(partial(compare, task, *columns, **options))
        note = f"{seconds / tenth:.1f} times a tenth of the rows"
        yield Line(f"`compare`, {name}, {size(len(columns[0]))}", seconds, note=note)
