"""A served evaluation on a good night: the UI, the schedule and the notifications."""

from urllib.parse import urlsplit

import pytest

from support.project import BETTER, WORSE, Project, result_in, rows, until
from support.serving import Serve

NOTIFY = ["custom-webhook/broken", "custom-webhook/missing", "custom-webhook/team"]


@pytest.fixture(scope="module")
def serve(tmp_path_factory, team):
    project = Project(tmp_path_factory.mktemp("runs"))
    project.config("clicked", BETTER + '[models.third]\nprobability = "strong"\n')
    project.config("kept", WORSE, notify=NOTIFY, timezone="Asia/Tokyo")
    project.config("told", notify=NOTIFY)
    project.write("broken", "[data]\ntraget = 'y'\n")
    with Serve(project) as serve:
        serve.add_webhook("team", team.url)
        serve.add_webhook("broken", f"{team.url}/broken")
        yield serve


def test_it_prints_its_addresses_and_goes_on_past_a_broken_config(serve):
    output = serve.output()
    assert f"Prefect UI: {serve.url}\nReports:    {serve.url}/reports/" in output
    assert "-02-29 00:00 JST" in output
    assert serve.deployment("kept")["id"] in output
    assert "broken.toml" in output
    assert "broken.toml" in serve.http.get("/reports/").text


def test_from_the_run_form_to_the_roc_chart(serve, browser):
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(120_000)
    elsewhere = []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).port != serve.port, refuse)
    page = context.new_page()
    page.goto(f"{serve.url}/deployments")
    page.get_by_role("link", name="clicked", exact=True).click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("Custom run").click()
    page.get_by_label("Threshold").fill("0.25")
    page.get_by_label("Note").fill("from the form")
    page.get_by_role("button", name="Submit").click()
    page.get_by_role("link", name="View run").click()
    page.get_by_text("promote", exact=True).first.wait_for()
    # Prefect's page stops fetching the log when the run ends, with no last fetch.
    page.goto(page.url)
    page.get_by_text("Report:").wait_for()
    early, final = page.get_by_role("link", name="report.html").all()
    assert early.get_attribute("href") == final.get_attribute("href")
    with context.expect_page() as opened:
        final.click()
    report = opened.value
    report.wait_for_url("**/report.html")
    report.locator("[data-chart=roc]").wait_for(state="attached")
    errors = []
    report.on("pageerror", lambda error: errors.append(error))
    report.on("console", lambda line: line.type == "error" and errors.append(line.text))
    report.goto(report.url)
    chart = report.locator("[data-chart=roc]")
    chart.scroll_into_view_if_needed()
    chart.locator(".mark-line path").first.wait_for(state="attached")
    report.locator("a[href='../../index.html']").first.click()
    report.get_by_text("from the form").wait_for()
    context.close()

    assert errors == elsewhere == []
    (folder,) = serve.project.runs("clicked")
    assert result_in(folder)["run"]["overrides"] == {"threshold": 0.25}


def test_keep_is_a_finished_run_with_steps_progress_and_a_summary(serve, team):
    run = serve.run("kept")
    assert (run["state_type"], run["state_name"]) == ("COMPLETED", "keep")
    assert run["name"].startswith("kept 20")
    link = serve.logged(run["id"], r"Report: (\S+)")[1]
    assert "</html>" in serve.http.get(link).text
    artifacts = {each["type"]: each["data"] for each in serve.of_run("artifacts", run["id"])}
    assert artifacts["progress"] == 100
    assert link in artifacts["markdown"]
    assert "| roc\\_auc |" in artifacts["markdown"]

    def steps():
        return {task["name"] for task in serve.of_run("task_runs", run["id"])}

    until(lambda: {"load data", "compare", "judge", "write report"} <= steps(), "the steps")
    assert team.about("kept") == []


@pytest.mark.parametrize(
    "parameters", [{"config": "other.toml"}, {"candidates": ["os.system"]}, {"seed": -1}]
)
def test_the_form_takes_nothing_else(serve, parameters):
    path = f"/api/deployments/{serve.deployment('kept')['id']}/create_flow_run"
    assert serve.http.post(path, json={"parameters": parameters}).status_code == 409


def test_news_is_sent_once_and_each_run_rereads_its_config(serve, team):
    project = serve.project
    first, second = serve.run("told"), serve.run("told")
    assert first["state_name"] == second["state_name"] == "promote"
    (promotion,) = team.about("told")
    sentences, link = promotion.split("\n")
    assert sentences.startswith("told has a new verdict. Promote new")
    assert serve.http.get(link).status_code == 200
    serve.logged(first["id"], "Could not notify custom-webhook/broken")
    serve.logged(first["id"], "Could not notify custom-webhook/missing")

    rows(1000, seed=5, strength=-1).write_parquet(project.configs / "drifted.parquet")
    project.config("told", test="drifted.parquet", notify=NOTIFY)
    serve.run("told")
    assert "told shows a drop in roc_auc. The baseline, old, got worse" in team.about("told")[1]

    project.write("told", "not toml")
    assert serve.run("told")["state_type"] == "FAILED"
    assert team.about("told")[2].startswith("A run of told failed. ")
    assert len(team.about("told")) == 3

    def happenings():
        return sorted(event["event"].split(".")[-1] for event in serve.events("told"))

    until(lambda: len(happenings()) == 6, "the events")
    assert happenings() == ["dropped", "failed", "finished", "finished", "finished", "promoted"]


def test_a_new_config_is_picked_up_and_its_schedule_fires(serve):
    serve.project.config("frequent", cron="* * * * * */10")
    serve.deployment("frequent")

    def finished():
        return [run for run in serve.flow_runs("frequent") if run["state_type"] == "COMPLETED"]

    run = until(finished, "a scheduled run")[0]
    schedule = serve.deployment("frequent")["schedules"][0]
    path = f"/deployments/{schedule['deployment_id']}/schedules/{schedule['id']}"
    serve.api("PATCH", path, {"active": False})
    assert run["auto_scheduled"]
    assert result_in(serve.project.runs("frequent")[0])["run"]["overrides"] == {}


def test_commands_beside_it_use_the_same_server(serve):
    project = serve.project
    config = project.config(".manual", '[models.line]\nestimator = "linear"\n')
    config.write_text(f'name = "manual"\n{config.read_text()}')
    done = project.heldout("run", config)
    (folder,) = project.runs("manual")
    assert f"{serve.url}/reports/manual/{folder.name}/report.html" in done.stdout
    done = project.heldout("predict", folder, "configs/test.parquet", "--out", "scored.parquet")
    assert done.returncode == 0, done.stderr
    states = {run["name"].split()[0]: run["state_name"] for run in serve.flow_runs()}
    assert (states["manual"], states["scored.parquet"]) == ("evaluated", "Completed")
