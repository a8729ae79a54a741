import joblib
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from heldout.tasks.models.failure import hide_secrets
from support.training import customers, estimators, run_models

ROWS = pl.DataFrame({"name": ["Ann Lee", "O'Neil", "Bo"], "^n.*$": [48213, 7, None]})


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("""unknown ['Ann Lee', "O'Neil", 'Bo'] in 'name'""", "unknown ['***', …] in 'name'"),
        ("can't parse Ann Lee, account 48213.", "can't parse ***, account ***"),
        ("unseen: name_O'Neil, token 'lee'", "unseen: name_***, token '***'"),
        ("got array=[1.5 2. 7.]", "got array=[***, …]"),
        ("0.886014 on 2024-01-05 for a@b.org", "*** on *** for ***"),
        ("'Model' has no attribute 'coef_'", None),
        ("solver 'newton-cg' needs 12 columns, not '^n.*$'", None),
    ],
)
def test_an_error_keeps_its_wording_and_names_but_no_values(text, shown):
    assert hide_secrets(text, {"solver": "newton-cg"}, ROWS) == (shown or text)


def test_the_secret_part_of_a_parameter_is_hidden_on_its_own():
    assert hide_secrets("sesame refused", {"header": "X-Api-Key: sesame"}) == "*** refused"


def test_failures_in_fitting_and_scoring_show_no_cell(tmp_path):
    train, test = (
        customers(400, seed).with_columns(colour=pl.format(f"person{seed}x{{}}", pl.int_range(400)))
        for seed in (1, 2)
    )
    strict = make_pipeline(OneHotEncoder(), LogisticRegression())
    joblib.dump(strict.fit(train.select("colour"), train["y"]), tmp_path / "strict.joblib")
    models = estimators(old="linear", raw="sklearn.linear_model.LogisticRegression")
    models += 'preprocess = "pandas"\n[models.strict]\nfile = "strict.joblib"'
    run = run_models(tmp_path, models, train=train, test=test)
    raw, strict = (run.models[name].record.error for name in ("raw", "strict"))
    assert "ValueError: could not convert string to float: '***'" in raw
    assert 'set preprocess = "encode"' in raw
    assert "ValueError: Found unknown categories ['***', …" in strict
    assert "person" not in raw + strict
