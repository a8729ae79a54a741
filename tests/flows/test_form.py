import pytest

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.flows.form import Form, form_schema
from support.project import BETTER, Project


@pytest.fixture
def config(tmp_path):
    return read_config(Project(tmp_path).config("e", BETTER + '[models.hard]\nprediction = "x"\n'))


@pytest.mark.parametrize("form", [Form(), Form(("hard", "new"), seed=0, note="why")])
def test_a_form_that_changes_nothing_is_no_override(config, form):
    assert form.apply(config) == (config, {})


def test_the_baseline_stays_beside_the_chosen_candidates(config):
    changed, overrides = Form(("new",), seed=3).apply(config)
    assert (list(changed.models), changed.seed) == (["old", "new"], 3)
    assert overrides == {"candidates": ["new"], "seed": 3}


def test_a_threshold_of_zero_reaches_every_model_with_scores(config):
    changed, overrides = Form(threshold=0.0).apply(config)
    assert [model.threshold for model in changed.models.values()] == [0.0, 0.0, None]
    assert overrides == {"threshold": 0.0}


def test_an_unknown_candidate_is_refused(config):
    with pytest.raises(InputError, match="Did you mean 'new'"):
        Form(("neww",)).apply(config)


def test_the_only_free_text_is_the_note(config):
    schema = form_schema(config)
    fields = schema["properties"]
    assert schema["additionalProperties"] is False
    assert [name for name, field in fields.items() if field["type"] == "string"] == ["note"]
    assert fields["candidates"]["items"]["enum"] == ["new", "hard"]
    assert all(field["description"] for field in fields.values())
