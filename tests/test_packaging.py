"""The package as users install it: from a wheel or from git, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("configs", "flows", "metrics", "tasks")


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


# Asked before the suite moves the cache folder, so that installs reuse what uv has downloaded.
UV_CACHE = call("uv", "cache", "dir", cwd=ROOT).strip()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository with a copy of the package, so that building leaves the checkout clean."""
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    author = "-c", "user.name=heldout", "-c", "user.email=heldout@example.com"
    call("git", *author, "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    call("uv", "build", cwd=source)
    return next((source / "dist").glob("*.whl"))


def test_the_wheel_holds_every_file(source, wheel):
    tracked = call("git", "ls-files", *FOLDERS, cwd=source).splitlines()
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert packed == {f"heldout/{name}" for name in tracked}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_beside_the_users_own_modules(origin, source, wheel, tmp_path, monkeypatch):
    python, heldout = (tmp_path / "venv" / "bin" / name for name in ("python", "heldout"))
    monkeypatch.setenv("UV_CACHE_DIR", UV_CACHE)
    call("uv", "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    package = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    call("uv", "pip", "install", "--python", python, package, cwd=tmp_path)
    for name in ("metrics", "tasks"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
        monkeypatch.delenv(name)

    call(heldout, "init", "examples", cwd=tmp_path)
    options = [] if origin == "wheel" else ["--no-server"]
    result = json.loads(
        call(heldout, "run", "examples/late-flights.toml", "--json", *options, cwd=tmp_path)
    )
    assert (tmp_path / result["report"]).is_file()
    both = "import metrics, heldout.metrics as ours; print(metrics.OWNER, ours.mae([1], [3]))"
    assert call(python, "-c", both, cwd=tmp_path).split() == ["user", "2.0"]
