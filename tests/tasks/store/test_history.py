import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.tasks.result import MetricRecord
from heldout.tasks.store.history import add_history
from heldout.tasks.store.shifts import Reading, Shift
from support.project import BETTER, WORSE, Project, own, rows
from support.stored_runs import run_here, store_copy


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def reuse_check(result):
    (check,) = (check for check in result.checks if check.code == "reused-test-set")
    return check


def shift(before, now, direction="higher"):
    metric = MetricRecord(name="m", label="M", direction=direction, explanation="", headline=True)
    return Shift("model", metric, Reading(before, 1, 1), Reading(now, 1, 1), 0.95)


def test_a_first_run_and_its_repeat(project):
    config = project.config("e")
    first, second = run_here(project, config), run_here(project, config)
    assert (first.history.previous, first.history.newly_promoted) == (None, True)
    history = second.history
    assert (history.previous, history.newly_promoted) == (first.run.id, False)
    assert (history.recent, history.agreeing) == (1, 1)
    assert history.moves
    assert not any(move.beyond_noise or move.worse for move in history.moves)
    assert history.differed == history.alerts == history.drops == []
    assert [(point.run, point.model) for point in history.trend] == [
        (run.run.id, model) for run in (first, second) for model in ("old", "new")
    ]
    assert all(point.low < point.value < point.high for point in history.trend)


def test_fresh_rows_of_the_same_kind_are_no_drop_but_weaker_ones_are(project):
    config = project.config("e", WORSE)
    run_here(project, config)
    rows(1200, seed=3).write_parquet(project.configs / "test.parquet")
    history = run_here(project, config).history
    assert history.differed == ["The test data changed: 1,000 rows then, 1,200 now."]
    assert history.drops == []
    rows(1200, seed=4, strength=0.3).write_parquet(project.configs / "test.parquet")
    history = run_here(project, config).history
    assert history.alerts[0].startswith("The baseline, old, got worse since the last run")
    assert history.drops[0] == history.alerts[0]
    assert history.alerts[0] in project.index()
    assert history.differed == ["The test data changed in content; it still has 1,200 rows."]


def test_a_baseline_that_only_lost_its_calibration_is_called_out(project):
    config = project.config("e", WORSE)
    run_here(project, config)
    rows(1000, 2).with_columns(pl.col("strong") / 20).write_parquet(config.parent / "test.parquet")
    history = run_here(project, config).history
    assert len(history.alerts) == 1
    assert history.drops == []


def test_a_baseline_that_began_to_work_is_not_called_worse(project):
    config, test = project.config("e", WORSE), project.configs / "test.parquet"
    rows(1000, 2).with_columns(strong=0.4).write_parquet(test)
    run_here(project, config)
    rows(1000, 2).write_parquet(test)
    history = run_here(project, config).history
    assert any(move.worse and move.beyond_noise for move in history.moves)
    assert history.alerts == []


def test_an_edit_of_a_models_own_module_is_named(project):
    config = project.config("e", '[models.old]\nprobability = "weak"\n' + own("Plain"))
    run_here(project, config)
    with (project.configs / "unruly_models.py").open("a") as module:
        module.write("EDITED = True\n")
    assert run_here(project, config).history.differed == ["Models’ own code changed: own."]


def test_config_and_version_changes_are_named(project):
    first = run_here(project, project.config("e"))
    changed = project.config("e", BETTER + "[gate]\nmin_gain = 0.5\n", time_limit="1h")
    second = run_here(project, changed)
    assert second.history.differed == ["The config changed: gate.min_gain from 0.0 to 0.5."]
    assert (second.history.recent, second.history.agreeing) == (1, 0)
    upgraded = second.model_copy(update={"versions": {**first.versions, "numpy": "9.0"}})
    assert add_history(upgraded, project.out).history.differed == [
        f"Library versions changed: numpy from {first.versions['numpy']} to 9.0."
    ]


def test_a_run_with_overrides_is_marked_and_kept_out(project):
    config = project.config("e")
    trial = run_here(project, config, threshold=0.2)
    assert trial.run.overrides == {"threshold": 0.2}
    assert (trial.history.trend, trial.history.newly_promoted) == ([], False)
    night = run_here(project, config)
    assert (night.history.previous, night.history.newly_promoted) == (None, True)
    assert {point.run for point in night.history.trend} == {night.run.id}


def test_another_positive_label_is_another_question(project):
    config = project.config("e")
    run_here(project, config)
    config.write_text(config.read_text().replace('target = "y"', 'target = "y"\npositive = 0'))
    assert run_here(project, config).history.previous is None


def test_damaged_and_foreign_folders_are_passed_over(project):
    result = run_here(project, project.config("e"))
    shutil.rmtree(project.out / "e")
    oldest, damaged, newer = (store_copy(result, project.out, days) for days in (3, 2, 1))
    (oldest / "summary.json").unlink()
    (damaged / "result.json").write_text("{")
    for name in ("summary.json", "result.json"):
        (newer / name).write_text('{"format": 2}')
    (project.out / "e" / "notes.txt").touch()
    assert add_history(result, project.out).history.previous == oldest.name


def test_many_tries_on_the_same_rows_raise_a_warning(project):
    def attempt(number):
        models = '[models.old]\nprobability = "weak"\n' + own("Plain", signal=number)
        return reuse_check(run_here(project, project.config("e", models)))

    checks = [attempt(number) for number in (1, 1, 2, 3, 4, 5)]
    assert [check.evidence["candidates"] for check in checks] == [1, 1, 2, 3, 4, 5]
    assert [check.status for check in checks] == ["passed"] * 5 + ["warning"]
    rows(1000, seed=9).write_parquet(project.configs / "test.parquet")
    assert attempt(6).evidence == {"candidates": 1, "runs": 1}


def test_one_model_has_a_history_and_no_candidate_to_count(project):
    config = project.config("e", '[models.old]\nprobability = "weak"\n')
    run_here(project, config)
    result = run_here(project, config)
    assert len(result.history.trend) == 2
    assert reuse_check(result).status == "not_applicable"


def test_a_month_of_unchanged_nights_rarely_shows_a_drop():
    months = np.random.default_rng(0).normal(size=(2000, 31))
    falls = [[shift(*month[n : n + 2]) for n in range(30)] for month in months.tolist()]
    alarms = [any(fall.worse and fall.stands(30) for fall in month) for month in falls]
    assert 0.01 < np.mean(alarms) < 0.035


@given(st.floats(-9, 9), st.floats(-9, 9))
def test_noise_is_the_same_both_ways_and_more_looks_ask_for_more(before, now):
    assert shift(before, now).stands(1) == shift(now, before).stands(1)
    assert shift(before, now).stands(30) <= shift(before, now).stands(1)
    assert shift(before, now).worse == shift(now, before, "lower").worse
    assert shift(before, now, "zero").worse == shift(-before, -now, "zero").worse
