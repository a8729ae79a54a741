"""Runs that an earlier version stored. If these tests fail, mend the code, not the fixture."""

import json
import shutil
from pathlib import Path

import pytest

from heldout.tasks.report.page import write_report
from heldout.tasks.result import Result
from heldout.tasks.store.history import add_history
from heldout.tasks.store.index import write_index

TESTS = Path(__file__).parents[2]


@pytest.fixture(params=["binary", "multiclass", "regression"])
def folder(request, tmp_path):
    out = shutil.copytree(TESTS / "fixtures" / "format-1", tmp_path / "reports")
    (folder,) = (out / request.param).iterdir()
    return folder


@pytest.fixture
def result(folder):
    return Result.model_validate_json((folder / "result.json").read_bytes())


def test_it_opens_and_its_report_can_be_drawn_again(folder, result):
    stored = json.loads((folder / "result.json").read_bytes())
    assert (result.format, result.task) == (1, folder.parent.name)
    assert [row.value for row in result.metrics] == [row["value"] for row in stored["metrics"]]
    write_report(result, folder)
    assert result.verdict.summary in (folder / "report.html").read_text(encoding="utf-8")


def test_it_is_listed_in_the_index_and_the_history(folder, result):
    out = folder.parents[1]
    write_index(out)
    assert f"{result.name}/{folder.name}/report.html" in (out / "index.html").read_text()
    history = add_history(result, out).history
    assert (history.previous, history.agreeing) == (folder.name, 1)
    assert history.moves


def test_every_key_is_documented():
    page = (TESTS.parent / "docs" / "result.md").read_text(encoding="utf-8")
    assert [key for key in Result.model_fields if f"`{key}`" not in page] == []
