import sys

import pytest

from heldout.configs.errors import InputError
from heldout.tasks.models.imports import import_object


def write(folder, **modules):
    for name, source in modules.items():
        file = folder / f"{name.replace('__in__', '/')}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    return folder


def test_two_folders_keep_their_own_modules_of_one_name(tmp_path):
    one = write(tmp_path / "one", mine="from sibling import value", sibling="value = 1")
    two = write(tmp_path / "two", mine="from sibling import value", sibling="value = 2")
    assert [import_object("mine.value", folder) for folder in (one, two, one)] == [1, 2, 1]


def test_an_edit_is_seen_at_once_and_no_bytecode_is_left(tmp_path):
    for value in (1, 2):
        write(tmp_path, mine="from sibling import value", sibling=f"value = {value}")
        assert import_object("mine:value", tmp_path / "job.toml") == value
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.parametrize("marker", [{}, {"kit__in____init__": ""}], ids=["folder", "package"])
def test_modules_may_be_in_a_folder(tmp_path, marker):
    write(
        tmp_path, kit__in__models="from .parts import value", kit__in__parts="value = 3", **marker
    )
    assert import_object("kit.models.value", tmp_path) == 3


def test_a_script_beside_the_config_does_not_hide_a_library(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    write(tmp_path, colorsys="raise SystemExit", mine="from colorsys import ONE_THIRD")
    assert import_object("mine.ONE_THIRD", tmp_path) == 1 / 3
    with pytest.raises(InputError, match="rename the file"):
        import_object("colorsys.Model", tmp_path)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("mine.Modle", "mine has no 'Modle'. Did you mean 'Model'"),
        ("mymodles.Model", "no module 'mymodles'.*Did you mean 'mymodels'"),
        ("mymodels.Model", "mymodels raised ModuleNotFoundError: No module named 'absent'"),
        ("mine", "not an import path"),
    ],
)
def test_a_wrong_path_is_explained(tmp_path, path, message):
    write(tmp_path, mine="class Model: ...", mymodels="import absent")
    with pytest.raises(InputError, match=message):
        import_object(path, tmp_path)
