"""What every table of a config file has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from heldout.configs.errors import suggest

ClassLabel = bool | int | float | str

AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Keyword = Annotated[str, AnyCase]
OneOrMore = BeforeValidator(lambda names: [names] if isinstance(names, str) else names)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        keys = {field.alias or name: field for name, field in cls.model_fields.items()}
        folded = {}
        for key, value in table.items():
            if key.lower() not in keys:
                offered = (name for name, field in keys.items() if not field.exclude)
                raise ValueError(f"unknown key {key!r}. {suggest(key, offered)}")
            if key.lower() in folded:
                raise ValueError(f"the key {key.lower()!r} is given twice. Keep one.")
            folded[key.lower()] = value
        return folded
