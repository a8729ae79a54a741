"""What every table of a config file has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

ClassLabel = bool | int | float | str

AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Keyword = Annotated[str, AnyCase]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )
