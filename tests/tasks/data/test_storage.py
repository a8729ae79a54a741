import errno
import io
import pickle

import boto3
import polars as pl
import pytest
from moto.server import ThreadedMotoServer

from heldout.configs.errors import InputError
from heldout.tasks.data.storage import FileChangedError, Storage
from heldout.tasks.data.table import open_table
from support.tables import load


@pytest.fixture(scope="module")
def put(tmp_path_factory):
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    absent = str(tmp_path_factory.mktemp("aws") / "absent")
    settings = {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "us-east-1",
        "ENDPOINT_URL": endpoint,
        "ENDPOINT_URL_S3": endpoint,
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": absent,
        "SHARED_CREDENTIALS_FILE": absent,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setenv("no_proxy", "127.0.0.1")
        client = boto3.client("s3")
        client.create_bucket(Bucket="lake")

        def put(key, columns):
            pl.DataFrame(columns).write_parquet(content := io.BytesIO())
            client.put_object(Bucket="lake", Key=key, Body=content.getvalue())

        yield put
    server.stop()


def test_a_file_a_folder_and_a_glob_on_s3(put, tmp_path):
    put("t/z=1/a b.parquet", {"y": [0, 1]})
    put("t/z=2/a.parquet", {"y": [1]})
    put("t/_temporary/a.parquet", {"y": [1]})
    assert open_table("s3://lake/t/z=1/a b.parquet").rows == 2
    for location in ("s3://lake/t/", "s3a://lake/t/z=?/*.parquet"):
        splits = load(tmp_path, test=location)
        table = pickle.loads(pickle.dumps(splits.test))
        assert table.read(["y", "z"]).rows() == [(0, 1), (1, 1), (1, 2)]


def test_credentials_in_a_url_are_not_kept_in_the_location(put):
    put("c.parquet", {"y": [0]})
    table = open_table("s3://dummy:hush@lake/c.parquet?region=us-east-1")
    assert table.location == "s3://lake/c.parquet"
    assert "hush" not in repr(table)


def test_what_is_not_on_s3_is_bad_input(put):
    put("here.parquet", {"y": [0]})
    with pytest.raises(InputError, match=r"does not exist.*Did you mean 'here\.parquet'"):
        open_table("s3://lake/her.parquet")
    with pytest.raises(InputError, match="s3://pond/t"):
        open_table("s3://pond/t")


def test_an_object_replaced_during_a_run_is_not_read(put):
    put("r.parquet", {"y": [0, 1]})
    table = open_table("s3://lake/r.parquet")
    put("r.parquet", {"y": [1, 0]})
    with pytest.raises(FileChangedError):
        table.read(["y"])


@pytest.mark.parametrize(
    ("error", "surfaces_as"),
    [
        (OSError(errno.EIO, "Input/output error"), OSError),
        (OSError("AWS Error NETWORK_CONNECTION during GetObject operation"), OSError),
        (OSError("AWS Error ACCESS_DENIED during HeadObject operation"), InputError),
        (PermissionError(errno.EACCES, "Permission denied"), InputError),
    ],
)
def test_only_passing_errors_can_be_retried(error, surfaces_as):
    with pytest.raises(surfaces_as), Storage().errors("t.parquet"):
        raise error
