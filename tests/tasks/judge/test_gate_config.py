"""The gate as a config sets it, on real Parquet files."""

import re
from datetime import UTC, datetime
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.metrics.sample import Prediction
from heldout.tasks.data.load import load_splits
from heldout.tasks.judge.compare import compare_models
from heldout.tasks.judge.findings import rank_slices
from heldout.tasks.judge.rules import plan_rules
from heldout.tasks.judge.verdict import reach_verdict
from support.judging import scored

ROWS = 3000
OWN = """
import numpy as np

def hit_rate(y_true, y_pred, sample_weight=None):
    return np.average(y_true == y_pred, weights=sample_weight)

def unweighted(y_true, y_pred):
    return 0.0
"""
CUSTOM = '[metrics.custom.hits]\nfunction = "gate_metrics.hit_rate"\ndirection = "higher"\n'


@pytest.fixture
def prepare(tmp_path):
    random = np.random.default_rng(0)
    table = pl.DataFrame({f"x{n}": random.normal(size=ROWS) for n in range(30)}).with_columns(
        y=random.integers(2, size=ROWS),
        shop=random.choice(["a", "b", "c"], ROWS),
        buyer=random.integers(300, size=ROWS),
        w=random.lognormal(0, 0.3, ROWS),
    )
    skills = {"old": 1, "new": np.where(table["x17"] > 0.85, -0.5, 2.5)}
    for name, skill in skills.items():
        margin = skill * (table["y"].to_numpy() - 0.5) + random.normal(size=ROWS)
        table = table.with_columns(pl.Series(name, expit(margin)))
    (tmp_path / "gate_metrics.py").write_text(OWN)
    return partial(judge, tmp_path, table)


def judge(folder, table, data="", rest=""):
    table.write_parquet(folder / "test.parquet")
    models = "".join(f'[models.{name}]\nprobability = "{name}"\n' for name in ("old", "new"))
    text = f'[data]\ntest = "test.parquet"\ntarget = "y"\n{data}\n{models}{rest}'
    (folder / "gate.toml").write_text(text)
    config = read_config(folder / "gate.toml")
    splits = load_splits(config, datetime.now(UTC))
    rules = plan_rules(config, splits)
    scores = [scored(n, Prediction("probability", table[n].to_numpy(), 0.5)) for n in config.models]
    return compare_models(splits, scores, rules), scores, rules


def test_the_search_finds_the_weak_slice_and_counts_all_it_looked_at(prepare):
    compared, _, rules = prepare()
    slices = rank_slices(compared, rules)
    assert [(r.slice_column, r.slice_value[0]) for r in slices.ranked if r.flagged] == [
        ("x17", "≥")
    ]
    assert (slices.searched, slices.looked_at) == (True, 32 * 5 + 3)
    rows = compared.comparison.differences.drop_nulls("slice_column").sort("p_value")
    assert rows["p_adjusted"][0] == pytest.approx(rows["p_value"][0] * slices.looked_at, abs=0)


def test_named_slices_are_the_only_ones(prepare):
    compared, _, _ = prepare('slices = ["shop", ["shop", "x1"]]')
    assert [len(slicing.values) for slicing in compared.slicings] == [3, 15]


def test_a_guardrail_can_name_its_slice_columns(prepare):
    for column, decision in (("x17", "keep"), ("shop", "promote")):
        rail = f'{{ metric = "TPR", tolerance = 0.01, slices = ["{column}"] }}'
        compared, models, rules = prepare(rest=f"[gate]\nguardrails = [{rail}]")
        assert reach_verdict(compared, models, rules, []).decision == decision


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_one_bad_code_among_many_breaks_a_slice_guardrail(tmp_path, dtype):
    random, code = np.random.default_rng(0), np.arange(18_000) % 120
    truth = random.integers(2, size=len(code))
    models = {
        name: expit(skill * (truth - 0.5) + random.normal(size=len(code)))
        for name, skill in (("old", 1), ("new", np.where(code == 67, -1, 1.5)))
    }
    table = pl.DataFrame({"y": truth, "code": pl.Series(code).cast(dtype), **models})
    gate = rail('metric = "roc_auc", tolerance = 0.02, slices = true')
    verdict = reach_verdict(*judge(tmp_path, table, 'slices = ["code"]', gate), [])
    assert (verdict.decision, verdict.guardrails[0].broken_slices) == ("keep", ["code = 67"])


def test_letter_case_does_not_matter(prepare):
    assert prepare(rest='[gate]\nmetric = "ROC_auc"')[2].metric == "roc_auc"


@pytest.mark.parametrize("data", ["", 'weight = "w"\ngroup = "buyer"'])
def test_an_own_metric_gets_intervals_slices_and_the_gate(prepare, data):
    compared, models, rules = prepare(
        f'slices = ["shop"]\n{data}', f'{CUSTOM}[gate]\nmetric = "hits"'
    )
    for table in (compared.comparison.metrics, compared.comparison.differences):
        own, built_in = (table.filter(metric=name) for name in ("hits", "accuracy"))
        assert own["slice_value"].n_unique() == 4
        assert np.allclose(own["value"], built_in["value"])
        assert np.allclose(own["se"], built_in["se"], rtol=0.12)
    assert (
        reach_verdict(compared, models, rules, []).summary == "Promote new: it beats old on hits."
    )


def rail(text):
    return f"[gate]\nguardrails = [{{ {text} }}]"


@pytest.mark.parametrize(
    ("data", "rest", "message"),
    [
        ("", '[gate]\nmetric = "roc_aux"', "no metric 'roc_aux'. Did you mean 'roc_auc'?"),
        ("", '[gate]\nmetric = "rmse"', "'rmse' does not apply to a binary task"),
        ("", rail('metric = "recall"'), "a guardrail needs tolerance, min or max"),
        (
            "",
            rail('metric = "recall", min = 90'),
            "min = 90 is outside the range of recall, 0 to 1",
        ),
        ("", rail('metric = "recall", min = 0.9, label = 0'), "0 is the negative class"),
        ("", rail('metric = "fpr", max = 0.1, slices = ["shops"]'), "Did you mean 'shop'?"),
        ("slices = []", rail('metric = "fpr", max = 0.1, slices = true'), "there are no slices"),
        ("", CUSTOM.replace("hit_rate", "hitrate"), "Did you mean 'hit_rate'?"),
        ("", CUSTOM.replace("hits", "f1"), "a built-in metric has that name"),
        (
            'weight = "w"',
            CUSTOM.replace("hit_rate", "unweighted"),
            "(y_true, y_pred, sample_weight)",
        ),
    ],
)
def test_a_bad_gate_is_refused(prepare, data, rest, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prepare(data, rest)
