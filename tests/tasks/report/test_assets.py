import json
import subprocess
import sys

import altair as alt
import pytest

from heldout.tasks.report.assets import BUNDLE, SPECS, Asset
from support import reports


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def random_asset(library="numpy", *sources):
    return Asset("secrets", "token_hex", library, *sources)


def test_every_spec_is_valid_vega_lite():
    specs = json.loads(SPECS.read())
    assert {"roc", "class_roc", "density"} <= specs.keys()
    for spec in specs.values():
        alt.LayerChart.validate(spec)


def test_the_bundle_cannot_end_its_script_element():
    bundle = BUNDLE.read().lower()
    assert "vegaembed" in bundle
    assert "</script" not in bundle
    assert "<!--" not in bundle


def test_an_asset_is_made_once_for_each_library_version_and_source(cache):
    first = random_asset()
    first.prepare()
    text = first.read()
    assert random_asset().read() == text
    assert random_asset("scipy").read() != text
    assert random_asset("numpy", "specs.py").read() != text
    assert len(list((cache / "heldout").iterdir())) == 3


def test_an_emptied_entry_is_made_again(cache):
    random_asset().read()
    [entry] = (cache / "heldout").iterdir()
    entry.write_bytes(b"")
    assert random_asset().read() == entry.read_text() != ""


def test_an_unwritable_cache_only_costs_time(cache):
    cache.write_text("a file where the folder should be")
    assert len(random_asset().read()) == 64


def test_a_users_module_in_the_working_folder_is_not_imported(cache, tmp_path, monkeypatch):
    (tmp_path / "secrets.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(tmp_path)
    assert len(random_asset().read()) == 64


def test_a_failure_gives_its_cause_and_stores_nothing(cache):
    with pytest.raises(RuntimeError, match="No module named 'absent'"):
        Asset("absent", "text", "numpy").read()
    assert not cache.exists()


def test_a_stored_result_alone_gives_the_same_page_without_the_chart_libraries(tmp_path):
    result = reports.run(tmp_path, *reports.regression(rows=300))
    [stored] = tmp_path.glob("reports/*/*/result.json")
    code = """
import sys
from pathlib import Path
from heldout.tasks.report.page import write_report
from heldout.tasks.result import Result
write_report(Result.model_validate_json(Path(sys.argv[1]).read_bytes()), Path.cwd())
assert not {"altair", "vl_convert"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code, stored], cwd=tmp_path, check=True)
    assert result.report == str(stored.with_name("report.html"))
    assert (tmp_path / "report.html").read_bytes() == stored.with_name("report.html").read_bytes()
