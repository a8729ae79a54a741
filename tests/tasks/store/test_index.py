import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

from heldout.configs.schedule import Schedule
from heldout.tasks.store.failures import Failure, write_failure
from heldout.tasks.store.index import write_index
from heldout.tasks.store.roster import Roster, Served, write_roster
from support.project import Project
from support.stored_runs import run_here, store_copy

HOSTILE = "</script><img src=x onerror=\"document.title='hacked'\">"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


def serve_with_next_run(out, due):
    served = Served(name="e", config=Path("e"), deployment=uuid4(), schedule=Schedule(), due=due)
    out.mkdir(exist_ok=True)
    write_roster(Roster(served=[served]), out)
    write_index(out)


def test_it_works_from_disk_and_keeps_text_as_text(project, page):
    config = project.config("späte Flüge")
    result = run_here(project, config, note=HOSTILE)
    store_copy(result, project.out, days_ago=1, decision="keep")
    run_here(project, config, seed=5)
    failure = Failure(name=result.name, started=datetime.now(UTC), kind="failed", message=HOSTILE)
    write_failure(failure, project.out)
    write_index(project.out)

    page.goto((project.out / "index.html").as_uri())
    assert page.inner_text("h2") == "späte Flüge promote"
    assert page.locator("td .badge").all_inner_texts() == ["failed", "promote", "promote", "keep"]
    assert "gave no report" in page.inner_text("header")
    assert "kept out of the trend" in page.inner_text("tbody tr:nth-child(2)")
    assert page.inner_text("q") == HOSTILE
    assert page.locator("img").count() == 0
    assert [
        len(each.get_attribute("points").split()) for each in page.locator("polyline").all()
    ] == [2, 2]
    page.click("text=Latest report")
    assert page.url == Path(result.report).as_uri()


def test_a_night_becomes_overdue_though_nothing_rewrites_the_page(project, page):
    due = datetime.now(UTC) + timedelta(hours=1)
    serve_with_next_run(project.out, due)
    page.goto((project.out / "index.html").as_uri())
    assert "Next run" in page.inner_text("section")
    page.clock.set_fixed_time(due + timedelta(days=1))
    page.reload()
    assert "Overdue" in page.inner_text("section")


def test_an_overdue_night_shows_without_javascript(project):
    serve_with_next_run(project.out, datetime(2020, 1, 1, 2, tzinfo=UTC))
    assert "Overdue: the run of 2020-01-01 02:00 UTC has not started." in project.index()


def test_a_thousand_runs_are_listed_from_their_summaries_alone(project):
    run_here(project, project.config("e"))
    (run,) = project.runs("e")
    for number in range(999):
        (copy := run.with_name(f"copy-{number}")).mkdir()
        shutil.copy(run / "summary.json", copy)
    write_index(project.out)
    assert project.index().count("/report.html") == 1001
    assert "e/copy-998/report.html" in project.index()
