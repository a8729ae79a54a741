import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.metrics import thresholds
from heldout.metrics.walk import threshold_counts

RULES = {
    "recall": (
        lambda counts: thresholds.for_recall(counts, 0.7),
        lambda tp, fp, fn, tn: 10 * tp >= 7 * (tp + fn),
    ),
    "precision": (
        lambda counts: thresholds.for_precision(counts, 0.6),
        lambda tp, fp, fn, tn: tp if 10 * tp >= 6 * (tp + fp) else None,
    ),
    "fpr": (
        lambda counts: thresholds.for_fpr(counts, 0.3),
        lambda tp, fp, fn, tn: tp if 10 * fp <= 3 * (fp + tn) else None,
    ),
    "costs": (
        lambda counts: thresholds.for_costs(counts, 1, 3),
        lambda tp, fp, fn, tn: -fp - 3 * fn,
    ),
    "f1": (thresholds.for_f1, lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn)),
    "youden_j": (thresholds.for_youden_j, lambda tp, fp, fn, tn: tp * (fp + tn) - fp * (tp + fn)),
}

rows = st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(1, 4)), max_size=25)


@pytest.mark.parametrize("rule", RULES)
@given(rows, st.sampled_from([1, 0.1]))
def test_each_rule_agrees_with_trying_every_score(rule, rows, unit):
    choose, merit = RULES[rule]
    truth, scores, weights = map(np.array, zip(*rows, (True, 3, 1), (False, 2, 1), strict=True))
    merits = {}
    for score in sorted(set(scores.tolist()), reverse=True):
        flagged = scores >= score
        cells = (flagged & truth, flagged & ~truth, ~flagged & truth, ~flagged & ~truth)
        if (value := merit(*(int(weights[cell].sum()) for cell in cells))) is not None:
            merits[score] = value
    counts = threshold_counts(truth, scores.astype(float), weights * float(unit))
    if merits:
        assert choose(counts) == max(merits, key=merits.get)
    else:
        with pytest.raises(ValueError, match="no threshold"):
            choose(counts)


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_youden_agrees_with_proc_on_asah(reference_data, marker):
    folder = reference_data / "predictions"
    expected = json.loads((folder / "expected.json").read_text())["sets"]["asah"]
    (best,) = expected["computed"]["pROC"][marker]["youden_best"]
    table = pl.read_parquet(folder / "asah.parquet")
    scores = table[marker].cast(pl.Float64).to_numpy()
    counts = threshold_counts((table["outcome"] == "Poor").to_numpy(), scores)
    assert thresholds.for_youden_j(counts) == best["threshold_as_observed_score"]
