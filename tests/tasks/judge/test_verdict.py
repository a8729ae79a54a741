from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from heldout.metrics.sample import Prediction, Sample
from heldout.metrics.slices import slice_column
from heldout.tasks.judge.findings import count_changes, rank_slices
from heldout.tasks.judge.rules import Guardrail, Rules
from heldout.tasks.result import Check
from support.judging import compared_on, verdict_on

AUC = Rules("roc_auc")
ROWS = 4000
REGION = np.array(["east", "north", "south", "west"] * (ROWS // 4))
REGIONS = [slice_column("region", pl.Series(REGION))]


def binary(rows=ROWS, seed=0, **skills):
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=rows).astype(np.uint8)
    models = {
        name: Prediction(
            "probability", expit(skill * (truth - 0.5) + random.normal(size=rows)), 0.5
        )
        for name, skill in skills.items()
    }
    return Sample("binary", truth, (0, 1)), models


def regression(truth, **models):
    return Sample("regression", truth), {n: Prediction("value", v) for n, v in models.items()}


def guarded(*guardrails):
    return replace(AUC, guardrails=guardrails)


def block(model):
    return Check(code="overlap", status="blocking", model=model, message="Ids repeat.")


def test_a_clear_gain_is_promoted():
    verdict = verdict_on(*binary(old=1, fair=1.4, best=2, poor=0.5), AUC)
    assert (verdict.decision, verdict.model) == ("promote", "best")
    assert verdict.summary == "Promote best: it beats old on ROC AUC."
    assert "allowing for 3 candidates" in verdict.reasons[0]


def test_a_worse_candidate_keeps_the_baseline():
    verdict = verdict_on(*binary(old=2, new=1), AUC)
    assert (verdict.decision, verdict.model) == ("keep", "old")
    assert verdict.reasons[0].endswith("It is shown to be worse.")


def test_one_model_has_no_verdict():
    assert verdict_on(*binary(old=1), AUC) is None


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "f1", "ece"])
def test_identical_models_keep_the_baseline(metric):
    sample, models = binary(30, old=1)
    verdict = verdict_on(sample, models | {"new": replace(models["old"])}, Rules(metric))
    assert verdict.decision == "keep"
    assert "gains exactly 0" in verdict.reasons[0]


@pytest.mark.parametrize(
    ("min_gain", "decision"), [(0.05, "promote"), (0.09, "inconclusive"), (0.15, "keep")]
)
def test_min_gain(min_gain, decision):
    assert verdict_on(*binary(old=1, new=1.5), Rules("roc_auc", min_gain)).decision == decision


def test_a_negative_min_gain_promotes_a_model_that_is_nearly_as_good():
    assert verdict_on(*binary(old=1, new=1), Rules("roc_auc", -0.05)).decision == "promote"


def test_more_candidates_need_more_evidence():
    sample, models = binary(seed=2, old=1, new=1.1, poor=0)
    pair = {name: models[name] for name in ("old", "new")}
    p = compared_on(sample, pair, AUC)[0].comparison.difference("new", "roc_auc").p_value
    rules = Rules("roc_auc", confidence=1 - 1.5 * p)
    assert verdict_on(sample, pair, rules).decision == "promote"
    assert verdict_on(sample, models, rules).decision == "inconclusive"


def test_the_rows_asked_for_do_settle_it():
    sample, models = binary(300, seed=1, old=1, new=1.2)
    verdict = verdict_on(sample, models, AUC)
    assert verdict.decision == "inconclusive"
    assert f"About {verdict.rows_needed:,} test rows" in verdict.reasons[-1]
    for share, settled in ((1, True), (0.3, False)):
        rows = np.arange(int(verdict.rows_needed * share) // 300 * 300) % 300
        grown = verdict_on(sample.take(rows), {n: m.take(rows) for n, m in models.items()}, AUC)
        assert (grown.decision != "inconclusive") == settled


def test_few_disagreements_need_the_exact_test():
    truth = (np.arange(2000) % 2).astype(np.uint8)
    sample = Sample("binary", truth, (0, 1))
    for fixed, decision in ((5, "inconclusive"), (8, "promote")):
        old = np.where(np.arange(2000) < fixed, 1 - truth, truth)
        models = {"old": Prediction("label", old), "new": Prediction("label", truth)}
        assert verdict_on(sample, models, Rules("accuracy")).decision == decision


def test_doubled_false_negatives_are_named_with_no_guardrail():
    sample, models = binary(old=1.5, new=2)
    models["new"] = replace(models["new"], threshold=0.72)
    verdict = verdict_on(sample, models, AUC)
    assert verdict.decision == "promote"
    assert verdict.reasons[1].startswith("But new is shown worse on")
    assert "recall (0.532 against 0.788, with 2.21 times the false negatives)" in verdict.reasons[1]
    guardrail = Guardrail("recall", tolerance=0.01)
    assert (
        verdict_on(sample, models, guarded(guardrail)).summary
        == "Keep old: new breaks a guardrail."
    )


@pytest.mark.parametrize(
    ("guardrail", "status", "decision"),
    [
        (Guardrail("recall", tolerance=0.0), "holds", "promote"),
        (Guardrail("fpr", max=0.25), "holds", "promote"),
        (Guardrail("fpr", max=0.16), "unsettled", "inconclusive"),
        (Guardrail("fpr", max=0.1), "broken", "keep"),
        (Guardrail("recall", min=0.75), "holds", "promote"),
        (Guardrail("recall", min=0.9), "broken", "keep"),
    ],
)
def test_a_guardrail_must_be_shown_to_hold(guardrail, status, decision):
    verdict = verdict_on(*binary(old=1, new=2), guarded(guardrail))
    assert (verdict.guardrails[0].status, verdict.decision) == (status, decision)


def test_a_slice_where_the_candidate_is_worse():
    sample, models = binary(old=1, new=np.where(REGION == "south", 0.2, 2.5))
    compared, _ = compared_on(sample, models, AUC, slicings=REGIONS)
    ranked = rank_slices(compared, AUC).ranked
    assert [record.flagged for record in ranked] == [True, False, False, False]
    assert ranked[0].slice_value == "south"

    verdict = verdict_on(sample, models, AUC, slicings=REGIONS)
    assert verdict.decision == "promote"
    assert "shown worse on ROC AUC where region = south" in verdict.reasons[-1]
    rules = guarded(Guardrail("roc_auc", tolerance=0.01, slices=True))
    verdict = verdict_on(sample, models, rules, slicings=REGIONS)
    assert (verdict.decision, verdict.guardrails[0].broken_slices) == ("keep", ["region = south"])


def test_an_unsettled_slice_is_listed_and_does_not_block():
    sample, models = binary(old=1, new=np.where(REGION == "south", 1, 2.5))
    rules = guarded(Guardrail("roc_auc", tolerance=0.001, slices=True))
    verdict = verdict_on(sample, models, rules, slicings=REGIONS)
    assert verdict.decision == "promote"
    assert verdict.guardrails[0].unsettled_slices == ["region = south"]
    assert "Still unsettled, the worst first: region = south" in verdict.reasons[1]


def test_a_slice_guardrail_with_no_slices_never_passes():
    rules = guarded(Guardrail("recall", tolerance=0.5, slices=True))
    verdict = verdict_on(*binary(old=1, new=2), rules)
    assert (verdict.decision, verdict.rows_needed) == ("inconclusive", None)
    assert "no feature gave any" in verdict.reasons[1]


def test_a_reason_keeps_its_interval_in_range():
    sample, _ = binary(40)
    models = {
        "old": Prediction("label", sample.truth),
        "new": Prediction("label", 1 - sample.truth),
    }
    assert "interval −1.00" in verdict_on(sample, models, Rules("accuracy")).reasons[0]


def test_an_undefined_metric_never_passes():
    sample, models = binary(old=1, new=2)
    models["new"] = replace(models["new"], kind="score")
    for rules in (Rules("log_loss"), guarded(Guardrail("log_loss", max=9))):
        verdict = verdict_on(sample, models, rules)
        assert verdict.decision == "inconclusive"
        assert "because the model gives scores, not probabilities" in " ".join(verdict.reasons)


def test_worse_is_worse_below_zero_and_from_zero():
    truth = np.random.default_rng(0).normal(size=2000)
    negative = regression(truth, old=np.full(2000, 0.2**0.5), new=np.full(2000, 0.5**0.5))
    assert verdict_on(*negative, Rules("r2")).decision == "keep"
    assert (
        verdict_on(*regression(truth, old=truth, new=truth + 0.1), Rules("mae")).decision == "keep"
    )


@pytest.mark.parametrize(("bias", "decision"), [(-0.2, "promote"), (0.2, "promote"), (-2, "keep")])
def test_bias_is_judged_by_its_size(bias, decision):
    truth, noise = np.random.default_rng(0).normal(size=(2, 2000))
    columns = regression(truth, old=truth + noise + 1, new=truth + noise + bias)
    assert verdict_on(*columns, Rules("bias")).decision == decision


def test_blocks():
    columns = binary(old=1, fair=1.5, best=2)
    for model in (None, "old"):
        verdict = verdict_on(*columns, AUC, checks=[block(model)])
        assert (verdict.decision, verdict.model) == ("inconclusive", "old")
    assert verdict_on(*columns, AUC, checks=[block("best")]).model == "fair"
    assert verdict_on(*binary(old=2, new=1), AUC, checks=[block(None)]).decision == "inconclusive"


def test_a_failed_candidate_prevents_keep_but_not_promote():
    verdict = verdict_on(*binary(old=2, new=1), AUC, failed=["broken"])
    assert verdict.summary == "Inconclusive, so old stays: broken failed to run."
    assert verdict_on(*binary(old=1, new=2), AUC, failed=["broken"]).decision == "promote"
    assert verdict_on(*binary(old=1), AUC, failed=["broken"]).decision == "inconclusive"


def test_a_lucky_seed_is_not_promoted():
    sample, models = binary(old=1, new=1.3, steady=1.3, calm=1.31, low=0.8, high=1.1)
    pair = {name: models[name] for name in ("old", "new")}
    steady = {"new": (models["steady"], models["calm"])}
    assert verdict_on(sample, pair, AUC, repeats=steady).decision == "promote"
    verdict = verdict_on(sample, pair, AUC, repeats={"new": (models["low"], models["high"])})
    assert verdict.decision == "inconclusive"
    assert "allowing for the spread between seeds" in verdict.reasons[0]
    assert "More test rows alone would not settle it" in verdict.reasons[-1]


def test_a_guardrails_reason_shows_the_interval_that_decided():
    sample, models = binary(old=1, new=2)
    seeds = {"new": tuple(replace(models["new"], threshold=cut) for cut in (0.3, 0.7))}
    verdict = verdict_on(
        sample, models, guarded(Guardrail("recall", tolerance=0.01)), repeats=seeds
    )
    assert verdict.guardrails[0].status == "unsettled"
    assert "(gain −0." in verdict.reasons[1]
    assert verdict.reasons[1].endswith("allowing for the spread between seeds).")


def test_rows_fixed_and_broken():
    sample, models = binary(old=1, new=2)
    old, new = (model.labels == sample.truth for model in models.values())
    overall, *by_region = count_changes(compared_on(sample, models, AUC, REGIONS)[0], sample)
    assert (overall.fixed, overall.broken) == ((new & ~old).sum(), (old & ~new).sum())
    assert by_region[2].broken == (old & ~new & (REGION == "south")).sum()


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("power", [1, 2], ids=["same scale", "recalibrated"])
@pytest.mark.parametrize(
    ("mended", "group_size", "promoted"),
    [(3, 1, False), (5, 1, False), (7, 1, True), (5, 10, False), (9, 10, True)],
)
def test_a_few_mended_rows_must_be_more_than_luck(metric, power, mended, group_size, promoted):
    """Of two equal models that differ on five rows, one wins them all once in 32 runs."""
    sample, models = binary(400, old=3)
    sample = replace(sample, groups=np.arange(400) // group_size)
    old, new = models["old"].values.copy(), models["old"].values.copy()
    rows = slice(mended * group_size)
    old[rows], new[rows] = 1 - sample.truth[rows], sample.truth[rows]
    models = {"old": Prediction("score", old), "new": Prediction("score", new**power)}
    assert (verdict_on(sample, models, Rules(metric)).decision == "promote") == promoted


def test_a_slice_that_is_one_group_is_tested_on_its_rows():
    sample, models = binary(old=1, new=2)
    clients = np.arange(ROWS) // 200
    models["new"].values[:200] = 1 - models["new"].values[:200]
    rules = replace(AUC, guardrails=(Guardrail("roc_auc", tolerance=0.02, slices=True),))

    def guardrail(column):
        slicings = [slice_column("client", pl.Series(column))]
        verdict = verdict_on(replace(sample, groups=clients), models, rules, slicings=slicings)
        return verdict.guardrails[0]

    assert guardrail(clients).broken_slices == ["client = 0"]
    # One client says nothing of the other clients of its kind.
    assert guardrail(clients > 0).unsettled_slices == ["client = false"]


def test_a_slice_on_which_the_candidate_loses_a_metric_is_named_first():
    sample, models = binary(old=1, new=2)
    models["new"].values[REGION == "west"] /= 10
    rules = Rules("log_loss", -9, guardrails=(Guardrail("precision", tolerance=0, slices=True),))
    reasons = " ".join(verdict_on(sample, models, rules, slicings=REGIONS).reasons)
    assert "the worst first: region = west (undefined: " in reasons


@pytest.mark.parametrize(("reordered", "status"), [(0, "holds"), (2, "unsettled")])
def test_recalibration_that_changes_no_label_keeps_a_strict_guardrail(reordered, status):
    sample, models = binary(old=1)
    old = models["old"].values
    new = (old**3 / (old**3 + (1 - old) ** 3)).round(4)
    last = np.flatnonzero(old > 0.5)[::-1][:reordered]
    new[last] = new[last[::-1]]
    models["new"] = Prediction("probability", new, 0.5)
    rules = Rules("log_loss", guardrails=(Guardrail("recall", tolerance=0),))
    assert verdict_on(sample, models, rules).guardrails[0].status == status
