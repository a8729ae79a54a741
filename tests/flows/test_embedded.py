"""`heldout run` with no server set up."""

import json
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from support.project import BETTER, Project, finish, own, until_gone, waiting_processes
from support.serving import free_port


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("embedded"))


def recorded(project, query):
    with closing(sqlite3.connect(project.root / "prefect" / "prefect.db")) as database:
        return database.execute(query).fetchall()


@pytest.mark.parametrize("models", [BETTER + "typo = 1\n", BETTER.replace("weak", "weakk")])
def test_bad_input_is_refused_without_waiting_for_the_server(project, models):
    done = project.heldout("run", project.config("bad", models))
    assert done.returncode == 2
    assert "connect to Prefect" not in done.stderr
    assert "Traceback" not in done.stderr


def test_two_first_runs_at_once_are_recorded_step_by_step(project):
    config = project.config("e", BETTER + own("Noisy"))
    for name in ("metrics", "tasks", "uvicorn"):
        (project.root / f"{name}.py").write_text("raise RuntimeError('the user’s own module')")
    both = [finish(run) for run in [project.start("run", config, "--json") for _ in range(2)]]
    assert [done.returncode for done in both] == [0, 0], both
    assert [done.stderr.count("load data") for done in both] == [1, 1]
    assert len(project.runs("e")) == 2
    states = recorded(project, "select state_name from flow_run where name like 'e %'")
    assert states == [("promote",)] * 2
    tasks = recorded(project, "select name from task_run where state_type = 'COMPLETED'")
    steps = json.loads(both[0].stdout)["timings"]
    assert all(tasks.count((step,)) == 2 for step in (*steps, "write report")), tasks
    assert any("own" in step for step in steps)


def test_sigterm_leaves_no_server_and_no_running_flow(project):
    flag = project.root / "training"
    process = project.start("run", project.config("hung", BETTER + own("Waiting", signal=flag)))
    waiting_processes(flag)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGTERM)
    done = finish(process)
    assert done.returncode == 130, done.stderr
    until_gone(family)
    states = recorded(project, "select state_type from flow_run where name like 'hung %'")
    assert states in ([("CRASHED",)], [("CANCELLED",)])
    assert project.drafts() == []


def test_a_configured_server_that_is_down_gets_a_clear_message(project):
    down = {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    done = project.heldout("run", project.config("e"), env=down)
    assert done.returncode == 1
    assert "does not answer" in done.stderr
    assert "Traceback" not in done.stderr
