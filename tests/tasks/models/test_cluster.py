import os
import socket

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

from heldout.tasks.models import machine
from support.training import BUILT_INS, add_own_models, customers, estimators, run_models


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("dask")
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(scratch),
    ) as started:
        yield started


@pytest.fixture
def parts(tmp_path):
    """A test table of five parts, with some rows that have no target."""
    (tmp_path / "parts").mkdir()
    for part in range(5):
        rows = customers(90 + part, part + 2)
        rows = rows.with_columns(pl.col("b") * 30, y=pl.when(pl.col("a") < 1.5).then("y"))
        rows.write_parquet(tmp_path / "parts" / f"{part}.parquet")
    return tmp_path / "parts"


def run_both(folder, cluster, models, parts, monkeypatch):
    for place in ("here", "there"):
        add_own_models(folder / place)
    local = run_models(folder / "here", models.replace("MARKS", str(folder / "here")), test=parts)
    monkeypatch.delattr(machine, "Machine")
    models += f'\n[compute]\ncluster = "{cluster.scheduler_address}"'
    return local, run_models(
        folder / "there", models.replace("MARKS", str(folder / "there")), test=parts
    )


def test_a_cluster_gives_the_results_of_a_local_run(tmp_path, cluster, parts, monkeypatch):
    models = BUILT_INS + "repeats = 2\nthreshold = { recall = 0.9 }\n"
    models += estimators(own="mine.pipeline", bad="mine.Faulty") + 'params.fault = "test rows"'
    local, remote = run_both(tmp_path, cluster, models, parts, monkeypatch)
    assert "too large" in remote.models["bad"].record.error
    for name, model in local.models.items():
        assert remote.models[name].record == model.record
        if name != "bad":
            assert np.array_equal(remote.values(name), local.values(name))
    files = [
        {it.relative_to(run.folder) for it in run.folder.rglob("*")} for run in (local, remote)
    ]
    assert len(files[0]) == len(files[1])


def test_a_killed_worker_costs_only_time(tmp_path, cluster, parts, monkeypatch):
    with cluster.get_client() as client:
        before = set(client.run(os.getpid).values())
    models = estimators(old="linear", new="mine.Fatal")
    models += f'params = {{ marks = "MARKS", spare = {os.getpid()} }}'
    local, remote = run_both(tmp_path, cluster, models, parts, monkeypatch)
    with cluster.get_client() as client:
        assert before - set(client.run(os.getpid).values())
    assert (tmp_path / "there" / "fit").exists()
    assert (tmp_path / "there" / "score").exists()
    for name in local.models:
        assert np.array_equal(remote.values(name), local.values(name))


def test_a_scheduler_that_does_not_answer_is_named(tmp_path):
    import dask

    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"):
            run_models(tmp_path, estimators(m="linear") + f'[compute]\ncluster = "{address}"')
