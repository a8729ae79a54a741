import numpy as np
import pytest

from heldout.metrics.comparison import compare_predictions
from heldout.metrics.sample import Prediction, Sample
from heldout.tasks.checks.unstable_interval import is_unstable
from support.checking import binary_rows, checked, stored


def share_unstable(draw, metric, rows):
    random = np.random.default_rng(0)

    def once():
        y = random.normal(0, 5, rows)
        models = {name: Prediction("value", y + draw(random, rows)) for name in ("old", "new")}
        comparison = compare_predictions(Sample("regression", y), models, "old", only=[metric])
        return is_unstable(comparison.difference("new", metric), metric, rows)

    return np.mean([once() for _ in range(60)])


@pytest.mark.parametrize("metric", ["rmse", "mse", "r2"])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.standard_t(2, rows),
        lambda random, rows: random.standard_t(3, rows),
        lambda random, rows: random.lognormal(size=rows),
    ],
)
def test_fires_on_heavy_tails(draw, metric):
    assert share_unstable(draw, metric, 1000) >= 0.85


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_rarely_fires_on_normal_errors(rows):
    assert share_unstable(lambda random, rows: random.normal(size=rows), "rmse", rows) <= 0.02


@pytest.fixture
def outliers():
    y, first, second = np.random.default_rng(0).normal(size=(3, 2000))
    first[:8] = 25
    return {"y": y, "old": y + first, "new": y + 0.7 * second}


def test_blocks_promotion_on_the_metric_that_is_swayed(tmp_path, outliers):
    found = checked(tmp_path, outliers, None, stored("prediction"))
    assert [found("unstable-interval", m).status for m in ("old", "new")] == ["warning", "blocking"]
    assert found.verdict.decision == "inconclusive"
    found = checked(tmp_path, outliers, None, stored("prediction") + '[gate]\nmetric = "mae"')
    assert found.verdict.decision == "promote"


def test_a_guardrail_counts_as_far_as_it_rests_on_the_baseline(tmp_path, outliers):
    def status(limit):
        gate = f'[gate]\nmetric = "mae"\nguardrails = [{{ metric = "rmse", {limit} }}]'
        found = checked(tmp_path, outliers, None, stored("prediction") + gate)
        return found("unstable-interval", "new").status

    assert (status("tolerance = 0.1"), status("max = 5")) == ("blocking", "passed")


def test_a_few_disagreements_on_a_count_metric_are_no_instability(tmp_path):
    y = np.arange(500) % 2
    rows = {"y": y, "old": y ^ (np.arange(500) < 2), "new": y}
    found = checked(tmp_path, rows, None, stored("prediction") + '[gate]\nmetric = "accuracy"')
    assert found("unstable-interval").status == "not_applicable"


@pytest.mark.parametrize(("rival", "status"), [(0.5, "warning"), (0.94, "blocking")])
def test_one_clipped_row_blocks_only_a_gain_that_it_could_overturn(tmp_path, rival, status):
    y = binary_rows(4000)["y"].to_numpy()
    rows = {"y": y, "old": np.where(y, rival, 1 - rival), "new": np.where(y, 0.97, 0.03)}
    rows["new"][0] = 1 - y[0]
    found = checked(tmp_path, rows, None, stored() + '[gate]\nmetric = "log_loss"')
    assert found("unstable-interval", "new").status == status
