"""Agreement with pROC, yardstick and scikit-learn."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk

from heldout import metrics
from support.draws import EVERY_METRIC, as_needed, draw, value

close = partial(pytest.approx, rel=1e-9, abs=1e-12)


@pytest.fixture
def load(reference_data):
    folder = reference_data / "predictions"
    sets = json.loads((folder / "expected.json").read_text())["sets"]
    return lambda name: (pl.read_parquet(folder / sets[name]["file"]), sets[name]["computed"])


def test_asah_against_proc(load):
    table, expected = load("asah")
    scores = {name: metrics.Scores(table[name]) for name in ("s100b", "ndka", "wfns")}
    for baseline, candidates in (("s100b", ("wfns", "ndka")), ("ndka", ("wfns",))):
        result = metrics.compare(table["outcome"], scores, baseline, "binary", pos_label="Poor")
        for name in scores:
            found, proc = result.estimate(name, "roc_auc"), expected["pROC"][name]
            assert (found.value, found.se**2) == close((proc["auc"], proc["delong_variance"]))
            precision = result.estimate(name, "average_precision").value
            assert precision == close(expected["yardstick"][name]["average_precision"])
            curve = metrics.roc_curve(table["outcome"], table[name], "Poor")
            assert len(curve.thresholds) == proc["n_distinct_scores"] + 1
        for name in candidates:
            gap = result.differences.filter(model=name, metric="roc_auc").row(0, named=True)
            proc = expected["pROC"][f"{name}_minus_{baseline}"]
            assert gap["value"] / gap["se"] == close(proc["z"])
            assert gap["p_value"] == close(proc["p_two_sided"])


def test_two_class_example_against_yardstick(load):
    table, expected = load("two_class_example")
    yardstick = expected["yardstick"]
    result = metrics.compare(table["truth"], {"m": table["Class1"]}, pos_label="Class1")
    theirs = {"tnr": "specificity", "balanced_accuracy": "bal_accuracy", "youden_j": "j_index"}
    for row in result.metrics.filter(
        ~pl.col("metric").is_in(["ece", "fpr", "fnr", "fbeta"])
    ).to_dicts():
        assert row["value"] == close(yardstick[theirs.get(row["metric"], row["metric"])])
    assert result.estimate("m", "roc_auc").se ** 2 == close(expected["pROC"]["delong_variance"])
    confusion = yardstick["confusion"]
    matrix = metrics.confusion_matrix(
        table["truth"], table["predicted"], labels=confusion["labels"]
    )
    assert matrix.tolist() == confusion["rows_truth_columns_predicted"]


def test_solubility_against_yardstick(load):
    table, expected = load("solubility_test")
    columns, yardstick = (table["solubility"], table["prediction"]), expected["yardstick"]
    ours = [f(*columns) for f in (metrics.rmse, metrics.mae, metrics.r2, metrics.bias)]
    assert ours == close([*(yardstick[n] for n in ("rmse", "mae", "rsq_trad")), -yardstick["msd"]])
    assert np.isnan(metrics.mape(*columns))


RATES = {
    "precision": lambda tn, fp, fn, tp: tp / (tp + fp),
    "recall": lambda tn, fp, fn, tp: tp / (tp + fn),
    "tnr": lambda tn, fp, fn, tp: tn / (tn + fp),
    "fpr": lambda tn, fp, fn, tp: fp / (tn + fp),
    "fnr": lambda tn, fp, fn, tp: fn / (tp + fn),
    "npv": lambda tn, fp, fn, tp: tn / (tn + fn),
    "youden_j": lambda tn, fp, fn, tp: tp / (tp + fn) - fp / (tn + fp),
}


def by_class(name, truth, predicted, weights):
    if name in RATES:
        tables = sk.multilabel_confusion_matrix(truth, predicted, sample_weight=weights)
        return RATES[name](*tables.reshape(-1, 4).T)
    if name in ("f1", "fbeta"):
        beta = 1 if name == "f1" else 2
        return sk.fbeta_score(truth, predicted, beta=beta, average=None, sample_weight=weights)
    function = sk.roc_auc_score if name == "roc_auc" else sk.average_precision_score
    columns = predicted.T if predicted.ndim == 2 else (-predicted, predicted)
    return [function(truth == k, s, sample_weight=weights) for k, s in enumerate(columns)]


def pairwise_auc(truth, scores, sample_weight):
    if sample_weight is None:
        return sk.roc_auc_score(truth, scores, multi_class="ovo")
    pairs = [(k, np.isin(truth, (k, j))) for k in range(4) for j in range(4) if j != k]
    return np.mean(
        [
            sk.roc_auc_score(truth[r] == k, scores[r, k], sample_weight=sample_weight[r])
            for k, r in pairs
        ]
    )


def calibration_error(truth, p, sample_weight):
    if p.ndim == 2:
        truth, p = truth == p.argmax(axis=1), p.max(axis=1)
    weights = np.ones(len(p)) if sample_weight is None else sample_weight
    gaps = stats.binned_statistic(p, weights * (truth - p), "sum", bins=np.arange(11) / 10)[0]
    return np.abs(gaps).sum() / weights.sum()


WHOLE = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "roc_auc_ovo": pairwise_auc,
    "top_k_accuracy": sk.top_k_accuracy_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": calibration_error,
    "r2": sk.r2_score,
    "rmse": sk.root_mean_squared_error,
    "mse": sk.mean_squared_error,
    "mae": sk.mean_absolute_error,
    "median_ae": sk.median_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "bias": lambda y, p, sample_weight: np.average(p - y, weights=sample_weight),
}


@EVERY_METRIC
@pytest.mark.parametrize(
    ("rows", "ties", "weighted"), [(200, 0, 0), (201, 1, 0), (200, 1, 1), (5000, 0, 1)]
)
def test_against_scikit_learn(metric, task, rows, ties, weighted):
    # scikit-learn settles tied classes by their order, and heldout shares the credit.
    truth, predicted = draw(task, rows, rows, ties=ties and metric.name != "top_k_accuracy")
    weights = np.random.default_rng(1).lognormal(size=rows) if weighted else None
    needed = as_needed(metric, predicted)
    if metric.average is None:
        expected = WHOLE[metric.name](truth, needed, sample_weight=weights)
    else:
        values = by_class(metric.name.removesuffix("_weighted"), truth, needed, weights)
        sizes = np.bincount(truth, weights) if metric.average == "weighted" else None
        expected = values[1] if task == "binary" else np.average(values, weights=sizes)
    assert value(metric, truth, predicted, sample_weight=weights) == close(expected)

    result = metrics.compare(truth, {"m": predicted}, task=task, sample_weight=weights)
    assert result.estimate("m", metric.name).value == close(expected)
    if task == "multiclass" and metric.average == "macro":
        assert [result.estimate("m", metric.name, str(k)).value for k in range(4)] == close(values)
        assert value(metric, truth, predicted, pos_label=2, sample_weight=weights) == close(
            values[2]
        )
