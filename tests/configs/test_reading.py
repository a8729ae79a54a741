import json
import tomllib
from datetime import timedelta
from importlib import resources

import jsonschema
import pytest

from heldout.configs.editor import json_schema
from heldout.configs.errors import InputError
from heldout.configs.reading import read_config

DATA = '[data]\ntest = "t.parquet"\ntarget = "y"\n'
ONE_TABLE = '[data]\npath = "t.parquet"\ntarget = "y"\n'
MODEL = '[models.old]\nestimator = "linear"\n'
CONFIGS = resources.files("heldout.configs")


def read(folder, text, name="c.toml"):
    (folder / name).write_bytes(text.encode())
    return read_config(folder / name)


def test_name_and_baseline_default_to_the_stem_and_the_first_model(tmp_path):
    config = read(tmp_path, DATA + MODEL + '[models.a]\nestimator = "forest"', "churn v2.toml")
    assert (config.name, config.baseline) == ("churn v2", "old")
    assert config.source == tmp_path / "churn v2.toml"


def test_a_stem_that_cannot_name_a_folder_is_made_safe(tmp_path):
    assert read(tmp_path, DATA + MODEL, ".a&b.toml").name == "-a-b"


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a\\b", "Index.html", "a%", "x" * 201])
def test_a_name_that_cannot_be_a_folder_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"c\.toml: name: "):
        read(tmp_path, f"name = '{name}'\n" + DATA + MODEL)


def test_a_config_as_windows_saves_it_and_people_type_it(tmp_path):
    text = '\ufeffTask = "Binary"\n[Data]\nTEST = "t"\ntarget = "Y"\nignore = "x"\nslices = "z"\n'
    config = read(tmp_path, (text + MODEL + '[gate]\nmetric = "ROC_auc"').replace("\n", "\r\n"))
    assert (config.task, config.gate.metric, config.data.target) == ("binary", "roc_auc", "Y")
    assert (config.data.ignore, config.data.slices) == (("x",), ("z",))


def test_a_period_is_hours_days_or_weeks(tmp_path):
    for written, hours in {"12h": 12, "30D": 720, "2 weeks": 336}.items():
        config = read(tmp_path, f'{ONE_TABLE}time = "t"\ntest_last = "{written}"\n{MODEL}')
        assert config.data.period == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede = 1\n" + DATA + MODEL, "unknown key 'sede'. Did you mean 'seed'?"),
        (DATA + "ignor = []\n" + MODEL, "data: unknown key 'ignor'. Did you mean 'ignore'?"),
        (
            DATA + MODEL + "threshold = { recal = 0.9 }",
            "models.old.threshold: unknown key 'recal'. Did you mean 'recall'?",
        ),
        (
            DATA + MODEL + '[gate]\nguardrails = [{ metric = "fpr", maxx = 0.1 }]',
            "gate.guardrails[0]: unknown key 'maxx'. Did you mean 'max'?",
        ),
        (
            'task = "binnary"\n' + DATA + MODEL,
            "task: 'binnary' is not known. Did you mean 'binary'?",
        ),
        (
            'baseline = "olde"\n' + DATA + MODEL,
            "baseline: no model is named 'olde'. Did you mean 'old'?",
        ),
        (DATA + 'Target = "z"\n' + MODEL, "data: the key 'target' is given twice. Keep one."),
        ('[data]\ntest = "t"\n' + MODEL, "data: 'target' must be given."),
        (DATA, "'models' must be given."),
        (DATA + "[models]", "models: must not be empty."),
        ('seed = "x"\n' + DATA + MODEL, "seed: should be a whole number, but is 'x'."),
        (
            DATA + "slices = [1]\n" + MODEL,
            "data.slices[0]: should be text in quotes or a list, but is 1.",
        ),
        (
            ONE_TABLE + "test_fraction = 30\n" + MODEL,
            "data.test_fraction: should be less than 1, but is 30.",
        ),
        (
            DATA + 'path = "p"\n' + MODEL,
            "data: give either path, or train and test, but not both.",
        ),
        (
            ONE_TABLE + 'test_last = "3d"\n' + MODEL,
            "data: test_last needs time, the column of dates to split by.",
        ),
        (
            ONE_TABLE + 'time = "t"\ntest_last = "3m"\n' + MODEL,
            """data: test_last is '3m'. Write a period like "12h", "30d" or "4w".""",
        ),
        (
            DATA + 'weight = "y"\n' + MODEL,
            "data: 'y' is both the target and the weight. Change one.",
        ),
        (
            f"{DATA}slices = {[str(n) for n in range(101)]}\n{MODEL}",
            "data.slices: has 101 entries, and the limit is 100.",
        ),
    ],
    ids=lambda text: text[-30:],
)
def test_a_fault_is_named_with_its_file_and_key(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert str(refusal.value) == f"{tmp_path / 'c.toml'}: {message}"


def test_a_fault_in_one_table_does_not_hide_another(tmp_path):
    with pytest.raises(InputError, match=r"(?s)'ignor'.*'estimater'"):
        read(tmp_path, DATA + 'ignor = []\n[models.a]\nestimater = "linear"')


def test_files_that_are_no_config(tmp_path):
    with pytest.raises(InputError, match=r"not valid TOML: .*line 1"):
        read(tmp_path, "seed = True")
    with pytest.raises(InputError, match=r"no such config file\. Did you mean 'c\.toml'"):
        read_config(tmp_path / "cc.toml")
    with pytest.raises(InputError, match=r"Name a \.toml file"):
        read_config(tmp_path)
    (tmp_path / "c.toml").write_text(DATA, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        read_config(tmp_path / "c.toml")


def test_the_published_schema_is_current():
    published = (CONFIGS / "heldout.schema.json").read_text(encoding="utf-8")
    remedy = "python -m heldout.configs.editor > configs/heldout.schema.json"
    assert json.loads(published) == json.loads(json_schema()), remedy


def test_the_schema_describes_every_key():
    schema = json.loads(json_schema())
    tables = [schema, *schema["$defs"].values()]
    keys = [(key, it) for table in tables for key, it in table.get("properties", {}).items()]
    assert len(keys) > 40
    assert [key for key, it in keys if not it.get("description")] == []


def test_the_schema_accepts_the_examples_and_no_unknown_key():
    schema = json.loads(json_schema())
    for name in ("late-flights", "arrival-status", "delay-minutes"):
        example = tomllib.loads((CONFIGS / f"{name}.toml").read_text(encoding="utf-8"))
        jsonschema.validate(example, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(example | {"source": "x"}, schema)
