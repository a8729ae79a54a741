"""A server with a password, and others that join it: a second `serve`, and a work pool."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from heldout.tasks.settings import DEFAULTS
from support.project import PATIENCE, Project
from support.serving import Serve

AUTH = ("team", "open sesame")
DEPLOYMENTS = """
deployments:
  - name: pooled
    entrypoint: heldout.flows.recorded.evaluation
    pull: []
    work_pool:
      name: evaluations
      job_variables:
        env:
          HELDOUT_CONFIG: {config}
          HELDOUT_OUT: {out}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("existing"))
    project.config("e")
    env = {"PREFECT_SERVER_API_AUTH_STRING": ":".join(AUTH)}
    with Serve(project, "--url", "https://evals.example", env=env, auth=AUTH) as serve:
        yield serve


@pytest.fixture
def guest(server, tmp_path):
    project = Project(tmp_path)
    project.env["PREFECT_API_URL"] = f"{server.url}/api"
    project.env["PREFECT_API_AUTH_STRING"] = ":".join(AUTH)
    return project


def test_the_password_guards_the_api_and_the_reports(server):
    assert server.run("e")["state_name"] == "promote"
    (folder,) = server.project.runs("e")
    for path in ("/api/admin/settings", "/reports/", f"/reports/e/{folder.name}/result.json"):
        assert server.http.get(path).status_code == 200
        assert server.http.get(path, auth=None).status_code == 401
        assert server.http.get(path, auth=("team", "guess")).status_code == 401
    assert AUTH[1] not in server.output()


def test_a_proxy_s_name_is_used_and_let_in(server):
    assert "Reports:    https://evals.example/reports/" in server.output()
    proxied = {"Host": "evals.example", "Origin": "https://evals.example"}
    assert server.http.get("/reports/", headers=proxied).status_code == 200


def test_a_command_without_the_password_is_told_so(server):
    done = server.project.heldout("run", "configs/e.toml")
    assert done.returncode == 2
    assert "PREFECT_API_AUTH_STRING" in done.stderr


def test_serve_joins_it_and_report_links_still_work(server, guest):
    guest.config("guest")
    with Serve(guest, auth=AUTH) as joined:
        deployment = server.api("GET", "/deployments/name/evaluate/guest")
        run = server.api("POST", f"/deployments/{deployment['id']}/create_flow_run", {})["id"]
        assert server.ended(run)["state_name"] == "promote"
        link = server.logged(run, r"Report: (\S+)")[1]
        assert link.startswith(joined.url)
        assert "</html>" in joined.http.get(link).text
        assert httpx.get(link, trust_env=False).status_code == 401
        assert joined.http.get("/api/health").status_code == 404


def test_the_flow_runs_from_a_work_pool(server, guest):
    def prefect(*arguments):
        command = [Path(sys.executable).with_name("prefect"), "--no-prompt", *arguments]
        env = guest.env | DEFAULTS
        options = {"cwd": guest.root, "env": env, "capture_output": True, "timeout": PATIENCE}
        done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    deployments = DEPLOYMENTS.format(config=guest.config("pooled"), out=guest.out)
    (guest.root / "prefect.yaml").write_text(deployments)
    template = {
        "job_configuration": {"env": "{{ env }}"},
        "variables": {"type": "object", "properties": {"env": {"type": "object"}}},
    }
    pool = {"name": "evaluations", "type": "process", "base_job_template": template}
    server.api("POST", "/work_pools/", pool)
    prefect("deploy", "--all")
    deployment = server.api("GET", "/deployments/name/evaluate/pooled")
    body = {"parameters": {"note": "pooled"}}
    run = server.api("POST", f"/deployments/{deployment['id']}/create_flow_run", body)["id"]
    prefect("worker", "start", "--pool", "evaluations", "--run-once")
    assert server.ended(run)["state_name"] == "promote"
    assert len(guest.runs("pooled")) == 1
