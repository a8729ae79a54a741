import json
import resource
import signal
import subprocess
import sys

import polars as pl
import pytest

from support.project import (
    BETTER,
    WORSE,
    Project,
    finish,
    own,
    result_in,
    until_gone,
    waiting_processes,
)

# The command, with a change made to the package first.
PATCHED = "import sys; from heldout.flows import cli\n{}\ncli.main()"
KILL_AFTER_STEP = """
import os
from heldout.tasks.steps import Steps
run = Steps.run
def run_and_die(self, name, step):
    outcome = run(self, name, step)
    if name == {!r}:
        os.kill(os.getpid(), 9)
    return outcome
Steps.run = run_and_die
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def run(project, config, *options, **settings):
    return project.heldout("run", config, "--no-server", *options, **settings)


def run_patched(project, config, change):
    command = [sys.executable, "-c", PATCHED.format(change), "run", config, "--no-server"]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=180)


def imported(done):
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_help_loads_no_heavy_library(project):
    done = project.heldout("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(command in done.stdout for command in ("run", "serve", "init", "check", "predict"))
    assert "cyclopts" in imported(done)
    assert not imported(done) & {"numpy", "polars", "prefect", "pydantic"}


def test_a_run_shows_progress_a_table_and_the_report(project):
    done = run(project, project.config("e"), "--gate", env={"PYTHONPROFILEIMPORTTIME": "1"})
    (folder,) = project.runs("e")
    assert done.returncode == 0
    assert "load data" in done.stderr
    words = [line.split() for line in done.stdout.splitlines() if line.startswith(("old", "new"))]
    assert [(line[0], line[-1]) for line in words] == [("old", "baseline"), ("new", "better")]
    assert done.stdout.endswith(f"Report: {folder / 'report.html'}\n")
    assert f"e/{folder.name}/report.html" in project.index()
    assert not imported(done) & {"prefect", "sklearn"}


def test_json_is_alone_on_stdout_and_a_raising_candidate_is_reported(project):
    config = project.config("e", BETTER + own("Noisy") + own("Raising", "broken"))
    done = run(project, config, "--json", "--out", "some where")
    result = json.loads(done.stdout)
    assert result == result_in(next(project.root.glob("some where/e/*")))
    assert done.returncode == 0
    assert "noise from Python" in done.stderr
    assert "the gradient exploded" in result["models"][-1]["error"]
    assert result["verdict"]["decision"] == "promote"


@pytest.mark.parametrize("models", [WORSE, '[models.old]\nprobability = "weak"\n'])
def test_the_gate_fails_unless_a_model_is_promoted(project, models):
    assert run(project, project.config("e", models), "--gate").returncode == 3
    assert len(project.runs("e")) == 1


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (BETTER + "[gate]\nmetrc = 'f1'\n", (), "'metric'"),
        (BETTER + "[gate]\nmetric = 'roc_aux'\n", (), "'roc_auc'"),
        (BETTER.replace("strong", "strung"), (), "'strong'"),
        (BETTER, ("--out", "configs/test.parquet/below"), "is not a folder"),
        (BETTER, ("--gat",), "--gate"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_nothing(project, models, options, message):
    done = run(project, project.config("e", models), *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not project.out.exists()


def test_a_failed_baseline_fails_the_run_and_shows_in_the_index(project):
    done = run(project, project.config("e", own("Raising") + BETTER))
    assert done.returncode == 1
    assert "the gradient exploded" in done.stderr
    assert "the gradient exploded" in project.index()
    assert project.runs("e") == project.drafts() == []


def test_a_full_disk_leaves_no_folder(project):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = run(project, project.config("e"), preexec_fn=limit_files)
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert project.runs("e") == project.drafts() == []


def test_a_kill_after_any_step_leaves_no_folder_and_the_next_run_cleans_up(project):
    config = project.config("e")
    steps = run(project, config).stderr.splitlines()
    assert len(steps) >= 9
    for step in steps:
        assert run_patched(project, config, KILL_AFTER_STEP.format(step)).returncode == -9
        assert len(project.runs("e")) == 1
    assert len(project.drafts()) == 1
    run(project, config)
    assert (len(project.runs("e")), project.drafts()) == (2, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_and_its_children(project, number):
    flag = project.root / "training"
    config = project.config("e", BETTER + own("Waiting", signal=flag))
    process = project.start("run", config, "--no-server")
    family = waiting_processes(flag)
    process.send_signal(number)
    done = finish(process)
    assert done.returncode == 130
    assert "Traceback" not in done.stderr
    until_gone(family)
    assert project.runs("e") == project.drafts() == []


def test_a_run_frozen_in_native_code_ends_too(project):
    config = project.config("e", BETTER + own("Frozen"), time_limit="5s")
    change = "from heldout.flows import job; job.LAST_RESORT_SECONDS = 0.5; import sklearn.pipeline"
    done = run_patched(project, config, change)
    assert done.returncode == 1
    assert "Timeout" in done.stderr or "time limit of 5s" in done.stderr
    assert project.runs("e") == []


def test_init_check_run_and_predict_follow_one_another(project):
    files = ("--train", "configs/train.parquet", "--test", "configs/test.parquet")
    assert project.heldout("init", "mine", *files, "--target", "y").returncode == 0
    (config,) = project.root.glob("mine/*.toml")
    assert project.heldout("check", config).returncode == 0
    result = json.loads(run(project, config, "--json").stdout)
    (folder,) = project.runs(result["name"])
    done = project.heldout("predict", folder, files[1], "--out", "new.parquet", "--no-server")
    assert done.returncode == 0, done.stderr
    assert pl.read_parquet(project.root / "new.parquet").height == 600
