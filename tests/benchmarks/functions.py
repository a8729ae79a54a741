"""Each metric function against the fastest of scikit-learn, rapidstats, polars-ds and scors.

Everyone starts from the same numpy arrays, apart from two favours to the peers: polars-ds gets its
table ready made, and labels come ready as booleans where a peer needs them so.
"""

from functools import partial

import numpy as np
import polars as pl
import polars_ds as pds
import rapidstats.metrics as rapid
import scors
from sklearn import metrics as sk

from benchmarks import inputs
from benchmarks.timing import race, size
from heldout import metrics


def _ranking_peers(name, truth, scores, weights):
    table, flags = pl.DataFrame({"y": truth, "p": scores}), truth.astype(bool)
    cast = None if weights is None else weights.astype(scores.dtype)
    peers = {
        "scors": partial(getattr(scors, name), flags, scores, weights=cast),
        "rapidstats": partial(getattr(rapid, name), flags, scores, sample_weight=weights),
    }
    if weights is None:
        query = pds.query_roc_auc if name == "roc_auc" else pds.query_binary_metrics
        peers["polars-ds"] = lambda: table.select(query("y", "p"))
    return peers


def auc():
    for rows, target in ((10**6, 3), (10**7, 5)):
        truth, scores = inputs.binary(rows, 1)
        for kind, values, weights in (
            ("float64", scores, None),
            ("margins of either sign", np.log(scores / (1 - scores)), None),
            ("100 distinct scores", scores.round(2), None),
            ("float32", scores.astype(np.float32), None),
            ("weighted", scores, inputs.weights(rows)),
        ):
            ours = partial(metrics.roc_auc, truth, values, sample_weight=weights)
            peers = _ranking_peers("roc_auc", truth, values, weights)
            assert abs(ours() - peers["rapidstats"]()) < 1e-6
            yield race(
                f"`roc_auc`, {size(rows)}, {kind}", ours, peers, target if kind == "float64" else 2
            )


def _contests(rows, weights):
    """Each function's name, arguments, and the peers that compute it."""
    truth, p = inputs.binary(rows, 1)
    labels, (actual, guess) = (p >= 0.5).astype(np.int64), inputs.regression(rows, 1)
    table = pl.DataFrame({"y": truth, "p": p, "l": labels, "a": actual, "g": guess})
    flags = truth.astype(bool), labels.astype(bool)

    def others(columns, sklearn, query=None, rapidstats=None):
        peers = {"scikit-learn": partial(sklearn, *columns, sample_weight=weights)}
        if query is not None and weights is None:
            peers["polars-ds"] = lambda: table.select(query)
        if rapidstats is not None and weights is None:
            peers["rapidstats"] = partial(rapidstats, *columns)
        return columns, peers

    for name in ("roc_auc", "average_precision"):
        yield name, (truth, p), _ranking_peers(name, truth, p, weights)
    # These peers give every count metric from one call, and are faster than scikit-learn at each.
    counting = {"rapidstats": partial(rapid.confusion_matrix, *flags, sample_weight=weights)}
    if weights is None:
        counting["polars-ds"] = lambda: table.select(
            pds.query_confusion_matrix("y", "p", 0.5, True)
        )
    for name in ("accuracy", "f1", "mcc"):
        yield name, flags, counting
    yield "log_loss", *others((truth, p), sk.log_loss, pds.query_log_loss("y", "p"))
    yield (
        "brier",
        *others((truth, p), sk.brier_score_loss, pds.query_l2("y", "p"), rapid.brier_loss),
    )
    values = actual, guess
    yield "r2", *others(values, sk.r2_score, pds.query_r2("a", "g"), rapid.r2)
    yield (
        "rmse",
        *others(
            values,
            sk.root_mean_squared_error,
            pds.query_l2("a", "g").sqrt(),
            rapid.root_mean_squared_error,
        ),
    )
    yield "mae", *others(values, sk.mean_absolute_error, pds.query_l1("a", "g"))
    yield "mape", *others(values, sk.mean_absolute_percentage_error, pds.query_mape("a", "g"))
    yield "median_ae", *others(values, sk.median_absolute_error)


def functions():
    for rows in (1000, 10**4, 10**5, 10**6, 10**7):
        for weights in (None, inputs.weights(rows)):
            for name, columns, peers in _contests(rows, weights):
                ours = partial(getattr(metrics, name), *columns, sample_weight=weights)
                work = f"`{name}`, {size(rows)}" + ("" if weights is None else ", weighted")
                yield race(work, ours, peers, 2 if "scors" in peers else 1)
