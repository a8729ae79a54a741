import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from heldout.tasks.store.folder import run_folder, sweep_drafts

KILLED = """
import os, sys, pathlib
from heldout.tasks.store.folder import run_folder
with run_folder(pathlib.Path(sys.argv[1]), "name", "killed") as folder:
    (folder.draft / "half").touch()
    os.kill(os.getpid(), 9)
"""


def test_the_folder_appears_only_at_the_end(tmp_path):
    with run_folder(tmp_path, "name", "run") as folder:
        (folder.draft / "file").write_text("whole")
        assert not (tmp_path / "name").exists()
    assert (tmp_path / "name/run/file").read_text() == "whole"
    assert not folder.draft.exists()


def test_an_error_leaves_no_file(tmp_path):
    def fail():
        with run_folder(tmp_path, "name", "run") as folder:
            (folder.draft / "file").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_sweep_removes_a_killed_draft_and_spares_a_live_one(tmp_path):
    with run_folder(tmp_path, "name", "live") as folder:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path])
        assert len(list(folder.draft.parent.iterdir())) == 2
        sweep_drafts(tmp_path)
        assert list(folder.draft.parent.iterdir()) == [folder.draft]


def test_runs_at_the_same_moment_do_not_sweep_each_other(tmp_path):
    def run(number):
        with run_folder(tmp_path, "name", str(number)) as folder:
            (folder.draft / "file").write_text(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(100)))
    assert all((tmp_path / f"name/{n}/file").read_text() == str(n) for n in range(100))
