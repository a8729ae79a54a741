from datetime import UTC, datetime

from heldout.tasks.store.failures import Failure, read_failures, write_failure
from support.project import WORSE, Project
from support.stored_runs import run_here, store_copy


def test_only_a_setting_deletes_and_only_its_own_old_runs(tmp_path):
    project = Project(tmp_path)
    result = run_here(project, project.config("e", WORSE))
    out = project.out
    superseded, shipped = (store_copy(result, out, days, decision="promote") for days in (90, 80))
    old, recent = store_copy(result, out, 31), store_copy(result, out, 29)
    other = store_copy(result.model_copy(update={"name": "other"}), out, 500)
    (notes := out / "e" / "notes").mkdir()
    for name in ("e", "other"):
        long_ago = datetime(2020, 1, 1, tzinfo=UTC)
        write_failure(Failure(name=name, started=long_ago, kind="failed", message=""), out)
    folders = [superseded, shipped, old, recent, other, notes]

    run_here(project, project.config("e", WORSE))
    assert all(folder.exists() for folder in folders)

    run_here(project, project.config("e", WORSE, keep_for="30d"))
    assert [folder for folder in folders if not folder.exists()] == [superseded, old]
    assert [failure.name for failure in read_failures(out)] == ["other"]
    assert f"e/{old.name}/" not in project.index()
    assert project.drafts() == []
