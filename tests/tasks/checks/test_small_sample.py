import numpy as np
import pytest

from heldout.metrics.catalogue import find_metric
from heldout.metrics.sample import Sample
from heldout.tasks.checks.small_sample import shortage
from support.checking import binary_rows, checked, stored


def classes(*counts, **extra):
    task = "binary" if len(counts) == 2 else "multiclass"
    truth = np.repeat(np.arange(len(counts)), counts)
    return Sample(task, truth, tuple("abcdef"[: len(counts)]), **extra)


@pytest.mark.parametrize(
    ("sample", "metric", "label", "lack"),
    [
        (classes(10, 10), "roc_auc", None, None),
        (classes(10, 10, weights=np.full(20, 0.1)), "roc_auc", None, None),
        (classes(500, 9), "roc_auc", None, "9 rows of 'b'"),
        (classes(500, 0), "log_loss", None, "0 rows of 'b'"),
        (classes(500, 9), "recall", None, "9 rows of 'b'"),
        (classes(500, 9), "fpr", None, None),
        (classes(9, 500), "recall", None, None),
        (classes(50, 50, weights=np.r_[np.ones(99), 99]), "f1", None, "effective rows of 'b'"),
        (classes(90, 90, 3, 1), "log_loss", None, None),
        (classes(90, 90, 3, 1), "f1_weighted", None, None),
        (classes(90, 90, 3, 1), "f1", None, "'d' (1), 'c' (3)"),
        (classes(90, 90, 3, 1), "balanced_accuracy", None, "'d' (1), 'c' (3)"),
        (classes(90, 90, 3, 1), "roc_auc_ovo", None, "'d' (1), 'c' (3)"),
        (classes(90, 90, 3, 1), "recall", "a", None),
        (classes(90, 90, 3, 1), "recall", "c", "3 rows of 'c'"),
        (classes(90, 90, 0), "f1", None, None),
        (classes(90, 3, 3), "log_loss", None, "6 rows of 'b', 'c'"),
        (classes(90, 90, groups=np.arange(180) % 10), "roc_auc", None, None),
        (classes(90, 90, groups=np.arange(180) % 9), "roc_auc", None, "9 groups"),
        (classes(90, 90, groups=np.arange(180).clip(0, 20)), "roc_auc", None, "uneven"),
        (classes(150, 30, groups=np.arange(180) // 10), "roc_auc", None, "in 3 of the groups"),
        (Sample("regression", np.arange(30.0)), "rmse", None, None),
        (Sample("regression", np.arange(29.0)), "rmse", None, "29 rows"),
    ],
)
def test_what_each_metric_rests_on(sample, metric, label, lack):
    found = shortage(sample, find_metric(metric), label)
    assert found is None if lack is None else lack in found


def test_a_clear_gain_on_five_positives_is_not_promoted(tmp_path):
    y = np.repeat([0, 1], [200, 5])
    found = checked(tmp_path, {"y": y, "old": 0.6 - 0.2 * y, "new": 0.1 + 0.8 * y})
    assert (found("small-sample").status, found.verdict.decision) == ("blocking", "inconclusive")


def test_identical_models_are_kept_on_any_sample(tmp_path):
    found = checked(tmp_path, binary_rows(8).with_columns(new="old"))
    assert (found("small-sample").status, found.verdict.decision) == ("warning", "keep")


def test_a_rare_class_blocks_only_when_a_guardrail_rests_on_it(tmp_path):
    y = ["a", "b"] * 50 + ["c"] * 3
    rows = {"y": y, "old": y[::-1], "new": y}
    gate = stored("prediction") + '[gate]\nmetric = "accuracy"\n'
    assert checked(tmp_path, rows, None, gate)("small-sample").status == "warning"
    gate += 'guardrails = [{ metric = "recall", label = "c", min = 0.1 }]'
    assert checked(tmp_path, rows, None, gate)("small-sample").status == "blocking"
