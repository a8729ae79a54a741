"""Faults of `heldout serve` itself."""

import os
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from support.project import BETTER, Project, own, result_in, until, until_gone, waiting_processes
from support.serving import Serve

# Half a day away, so that it does not fire during the tests.
NIGHTLY = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"


@pytest.fixture(scope="module")
def stopped_or_not(tmp_path_factory, team):
    project = Project(tmp_path_factory.mktemp("restarts"))
    waiting = own("Waiting", signal=project.root / "training")
    project.config("slow", BETTER + waiting, notify=["custom-webhook/team"])
    for name in ("nightly", "off", "paused", "removed"):
        project.config(name, cron=NIGHTLY)
    project.config("plain")
    with Serve(project) as serve:
        serve.add_webhook("team", team.url)
        yield serve


@pytest.fixture
def serve(stopped_or_not):
    serve = stopped_or_not
    (serve.project.root / "training").unlink(missing_ok=True)
    return serve if serve.process.poll() is None else serve.start()


def start_slow_run(serve):
    run = serve.trigger("slow")
    waiting_processes(serve.project.root / "training")
    return run


def move_into_the_past(project, runs, days):
    with closing(sqlite3.connect(project.root / "prefect/prefect.db")) as database, database:
        for run in runs:
            time = datetime.fromisoformat(run["expected_start_time"]) - timedelta(days=days)
            database.execute(
                "update flow_run set expected_start_time = :time,"
                " next_scheduled_start_time = :time, idempotency_key = id where id = :id",
                {"time": f"{time:%Y-%m-%d %H:%M:%S.%f}", "id": run["id"]},
            )
            database.execute(
                "update flow_run_state set state_details ="
                " json_set(state_details, '$.scheduled_time', ?) where flow_run_id = ?",
                (time.isoformat(), run["id"]),
            )


def test_everything_is_killed_and_comes_back_five_nights_later(serve, team):
    project = serve.project
    off, paused = serve.deployment("off"), serve.deployment("paused")
    serve.api(
        "PATCH",
        f"/deployments/{off['id']}/schedules/{off['schedules'][0]['id']}",
        {"active": False},
    )
    serve.api("POST", f"/deployments/{paused['id']}/pause_deployment")
    orphan = start_slow_run(serve)
    path = f"/deployments/{serve.deployment('plain')['id']}/create_flow_run"
    taken_up = serve.api("POST", path, {"state": {"type": "PENDING"}})["id"]
    nights = until(lambda: serve.flow_runs("nightly"), "the scheduler")
    assert len(nights) == 3

    serve.kill()
    move_into_the_past(project, nights, days=5)
    (project.configs / "removed.toml").unlink()
    for name in ("off", "paused"):
        project.config(name, cron=NIGHTLY.replace("0", "5", 1))
    serve.start()

    assert serve.flow_run(orphan)["state_type"] == "CRASHED"
    assert team.about("slow")[0].startswith("A run of slow crashed. ")
    assert serve.ended(taken_up)["state_name"] == "promote"
    assert [serve.ended(run["id"])["state_name"] for run in nights] == [
        "Missed",
        "Missed",
        "promote",
    ]
    (catch_up,) = project.runs("nightly")
    scheduled = datetime.fromisoformat(result_in(catch_up)["run"]["scheduled"])
    assert datetime.now(UTC) - scheduled < timedelta(days=1)
    assert project.index().count("badge missed") == 4
    assert project.runs("slow") == project.drafts() == []
    (schedule,) = serve.deployment("off")["schedules"]
    assert (schedule["active"], schedule["schedule"]["cron"][0]) == (False, "5")
    assert serve.deployment("paused")["paused"]
    assert "off: schedule switched off" in serve.output()
    assert serve.api("GET", "/deployments/name/evaluate/removed")["schedules"] == []


def test_a_run_outlives_the_death_of_the_web_server(serve):
    run = start_slow_run(serve)
    (server,) = (each for each in serve.family() if "serving.server" in " ".join(each.cmdline()))
    server.kill()
    until_gone([server])
    assert serve.flow_run(run)["state_type"] == "RUNNING"
    (serve.project.root / "training").unlink()
    assert serve.ended(run)["state_name"] == "promote"


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "SIGTERM", "SIGKILL"],
)
def test_no_process_is_left_behind(serve, send, number):
    folders = serve.project.runs("slow")
    run = start_slow_run(serve)
    family = serve.family()
    assert len(family) >= 4
    earlier = serve.output()
    send(serve.process.pid, number)
    until_gone(family)
    assert serve.project.runs("slow") == folders
    if serve.process.wait() != -signal.SIGKILL:
        assert serve.process.returncode == 0
        assert serve.output() == earlier
        assert serve.project.drafts() == []
        with closing(sqlite3.connect(serve.project.root / "prefect/prefect.db")) as database:
            query = database.execute("select state_type from flow_run where id = ?", (run,))
            assert query.fetchall() == [("CANCELLED",)]
