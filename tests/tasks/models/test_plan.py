import polars as pl
import pytest

from heldout.configs.errors import InputError
from heldout.tasks.models.plan import plan_models
from support.training import customers, estimators, load, write_config


def plan(folder, models, **options):
    return plan_models(*load(write_config(folder, models, **options)))


@pytest.mark.parametrize(
    ("estimator", "settings", "message"),
    [
        ("boostng", "", "Did you mean 'boosting'"),
        ("sklearn.svm.LinerSVC", "", "Did you mean 'LinearSVC'"),
        ("sklearn.ensemle.Forest", "", "Did you mean 'ensemble'"),
        ("skleern.svm.SVC", "", "no module 'skleern'.*Did you mean 'sklearn'"),
        ("sklearn.svm", "", "is a module, not a class or a function"),
        ("sklearn.preprocessing.StandardScaler", "", "which is no estimator"),
        ("sklearn.linear_model.Ridge", "", "is a regressor, but a binary task needs a classifier"),
        ("sklearn.pipeline.Pipeline", "", "needs the parameter 'steps'"),
        ("forest", "params.n_estimator = 5", "Did you mean 'n_estimators'"),
        ("forest", "grid.max_depth = [3, -1]", "'max_depth' parameter"),
        ("lightgbm.LGBMClassifier", "params.num_leavs = 5", "Did you mean 'num_leaves'"),
        ("xgboost.XGBClassifier", "params.max_dept = 5", "Did you mean 'max_depth'"),
        ("catboost.CatBoostClassifier", "params.dept = 5", "Did you mean 'depth'"),
        ("linear", 'features = ["color"]', "Did you mean 'colour'"),
        ("linear", 'features = ["y"]', "'y' is not one of the features"),
        ("linear", "threshold = 1.5", "threshold is 1.5"),
        ("sklearn.multiclass.OutputCodeClassifier", "params.estimator = 1", "'estimator' param"),
        ("linear", "threshold = { recall = 0.9, fpr = 0.1 }", "give one of recall"),
        ("linear", "threshold = { cost_fp = 2 }", "both cost_fp and cost_fn"),
        ("linear", "threshold = { recall = 99 }", "recall"),
        ("linear", 'probability = "a"', "found estimator and probability"),
        ("linear", "params.C = 1\ngrid.C = [2]", "C is in both params and grid"),
    ],
)
def test_mistakes_are_refused_before_training(tmp_path, estimator, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        plan(tmp_path, estimators(m=estimator) + settings)
    assert "job.toml" in str(refusal.value)


def test_a_setting_that_would_be_ignored_is_refused(tmp_path):
    with pytest.raises(InputError, match="repeats has no effect with score"):
        plan(tmp_path, '[models.m]\nscore = "a"\nrepeats = 3')


def test_a_grid_makes_one_model_for_each_combination_after_the_baseline(tmp_path):
    models = (
        estimators(m="Forest") + 'grid = { max_depth = [2, 3], criterion = ["gini", "entropy"] }\n'
    )
    plans = plan(tmp_path, models + estimators(old="linear"), top='baseline = "old"')
    assert [it.name for it in plans[:3]] == [
        "old",
        "m[max_depth=2, criterion=gini]",
        "m[max_depth=2, criterion=entropy]",
    ]
    assert plans[-1].record.params == {"max_depth": 3, "criterion": "entropy"}
    assert (
        len({it.record.fingerprint for it in plans}) == len({it.record.file for it in plans}) == 5
    )


def test_the_baseline_may_be_one_combination_of_a_grid(tmp_path):
    models = estimators(m="linear") + "grid.C = [1, 2]"
    assert plan(tmp_path, models)[0].name == "m[C=1]"
    plans = plan(tmp_path, models, top='baseline = "m[C=2]"')
    assert [it.name for it in plans] == ["m[C=2]", "m[C=1]"]
    with pytest.raises(InputError, match=r"Did you mean 'm\[C=2\]'"):
        plan(tmp_path, models, top='baseline = "m[C=22]"')


def test_a_huge_grid_is_refused_without_being_expanded(tmp_path):
    grid = "".join(f"grid.p{at} = {list(range(10))}\n" for at in range(12))
    with pytest.raises(InputError, match="1,000,000,000,000 models, and the limit is 200"):
        plan(tmp_path, estimators(m="linear") + grid)


def test_an_estimator_is_never_silently_unweighted(tmp_path):
    table = customers(50, 1).with_columns(w=pl.lit(2.0))
    options = {"train": table, "test": table, "data": 'weight = "w"'}
    models = estimators(m="sklearn.neighbors.KNeighborsClassifier")
    with pytest.raises(InputError, match=r"takes no sample_weight.*weighted = false"):
        plan(tmp_path, models, **options)
    assert not plan(tmp_path, models + "weighted = false", **options)[0].model.weighted


def test_names_cannot_steer_a_file_out_of_the_run_folder(tmp_path):
    plans = plan(tmp_path, estimators(**{'"../../x"': "linear", '"模型"': "linear"}))
    assert [it.record.file for it in plans] == ["models/1-x.joblib", "models/2-model.joblib"]
