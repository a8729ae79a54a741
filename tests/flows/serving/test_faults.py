"""Faults of single runs, on a server that stays up."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.project import (
    BETTER,
    Project,
    finish,
    own,
    result_in,
    until,
    until_gone,
    waiting_processes,
)
from support.serving import Serve

NOTIFY = ["custom-webhook/team"]


@pytest.fixture(scope="module")
def serve(tmp_path_factory, team):
    project = Project(tmp_path_factory.mktemp("faults"))
    for name in ("killed", "cancelled", "full"):
        project.config(name, BETTER + own("Waiting", signal=project.root / name), notify=NOTIFY)
    hanging = own("Waiting", signal=project.root / "hung")
    project.config("hung", BETTER + hanging, time_limit="6s", notify=NOTIFY)
    project.config("candidate", BETTER + own("Raising"))
    project.config("baseline", own("Raising") + BETTER, notify=NOTIFY)
    project.config("flaky", BETTER + own("Flaky", signal=project.root / "flaky"))
    project.config("no-data", test="absent.parquet")
    project.config("plain")
    with Serve(project) as serve:
        serve.add_webhook("team", team.url)
        yield serve


def tries(serve, run):
    """How often each step ran, once the last has ended."""

    def ended():
        tasks = serve.of_run("task_runs", run["id"])
        return (
            any(t["name"] == "write report" or t["state_type"] == "FAILED" for t in tasks) and tasks
        )

    return {task["name"]: task["run_count"] for task in until(ended, "the steps")}


def test_a_raising_candidate_fails_alone_and_a_raising_baseline_fails_the_run(serve, team):
    candidate, baseline = map(serve.ended, [serve.trigger("candidate"), serve.trigger("baseline")])
    assert candidate["state_name"] == "promote"
    (folder,) = serve.project.runs("candidate")
    assert "the gradient exploded" in result_in(folder)["models"][-1]["error"]
    assert baseline["state_type"] == "FAILED"
    assert serve.project.runs("baseline") == []
    (message,) = team.about("baseline")
    assert "the gradient exploded" in message
    assert message.endswith(f"/runs/flow-run/{baseline['id']}")


def test_a_passing_read_error_is_retried_and_bad_data_is_not(serve):
    flaky, bad = map(serve.ended, [serve.trigger("flaky"), serve.trigger("no-data")])
    assert flaky["state_name"] == "promote"
    assert max(tries(serve, flaky).values()) == 2
    assert bad["state_type"] == "FAILED"
    assert "absent.parquet" in bad["state"]["message"]
    assert tries(serve, bad) == {"load data": 1}
    assert "absent.parquet" in serve.project.index()


def test_a_hung_run_ends_at_its_time_limit(serve, team):
    assert serve.run("hung")["state_name"] == "TimedOut"
    assert "time limit of 6s" in team.about("hung")[0]
    until(lambda: len(serve.family()) == 2, "the run's processes to end")
    assert serve.project.runs("hung") == serve.project.drafts() == []


def test_a_cancel_leaves_no_folder_and_no_process(serve, team):
    run = serve.trigger("cancelled")
    family = waiting_processes(serve.project.root / "cancelled")
    serve.api("POST", f"/flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})
    assert serve.ended(run)["state_type"] == "CANCELLED"
    until_gone(family)
    assert serve.project.runs("cancelled") == serve.project.drafts() == []
    assert "badge cancelled" in serve.project.index()
    assert team.about("cancelled") == []


def test_a_killed_run_is_a_crash_that_people_hear_of(serve, team):
    run = serve.trigger("killed")
    process, child = waiting_processes(serve.project.root / "killed")
    process.kill()
    child.kill()
    assert serve.ended(run)["state_type"] == "CRASHED"
    (message,) = until(lambda: team.about("killed"), "the notification")
    assert message.startswith("A run of killed crashed. ")
    assert serve.project.runs("killed") == serve.project.drafts() == []
    assert "badge crashed" in serve.project.index()


def test_a_killed_command_does_not_stay_running(serve):
    flag = serve.project.root / "killed"
    flag.unlink(missing_ok=True)
    command = serve.project.start("run", "configs/killed.toml")
    for process in waiting_processes(flag):
        process.kill()
    finish(command)
    (run,) = (run for run in serve.flow_runs() if run["deployment_id"] is None)
    assert serve.ended(run["id"])["state_type"] == "CRASHED"


def test_a_full_disk_fails_the_run_and_leaves_no_folder(serve):
    run, flag = serve.trigger("full"), serve.project.root / "full"
    waiting_processes(flag)
    (draft,) = serve.project.drafts()
    (draft / "result.json").symlink_to("/dev/full")
    flag.unlink()
    assert "No space left on device" in serve.ended(run)["state"]["message"]
    assert serve.project.runs("full") == serve.project.drafts() == []


def test_triggers_under_a_locked_database_are_neither_lost_nor_doubled(serve):
    path = f"/api/deployments/{serve.deployment('plain')['id']}/create_flow_run"
    with ThreadPoolExecutor(3) as pool:
        with closing(sqlite3.connect(serve.project.root / "prefect/prefect.db", timeout=60)) as db:
            db.execute("begin immediate")
            replies = [pool.submit(serve.http.post, path, json={}) for _ in range(3)]
            time.sleep(1.5)
            db.rollback()
        assert [reply.result().status_code for reply in replies] == [201] * 3
    runs = [serve.ended(run["id"]) for run in serve.flow_runs("plain")]
    assert [run["state_name"] for run in runs] == ["promote"] * 3
    folders = serve.project.runs("plain")
    assert len(folders) == 3
    assert all(folder.name in serve.project.index() for folder in folders)


@pytest.mark.parametrize(
    ("options", "home", "message"),
    [
        ((), "other", "give this one its own --out"),
        (("--out", "other"), "prefect", "give this one its own PREFECT_HOME"),
        (("--out", "other"), "other", "address already in use"),
    ],
)
def test_a_second_serve_gets_a_clear_message(serve, options, home, message):
    env = {"PREFECT_HOME": str(serve.project.root / home)}
    done = serve.project.heldout("serve", "configs", "--port", serve.port, *options, env=env)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
