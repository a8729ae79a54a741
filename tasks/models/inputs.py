"""Whether a table has the columns that a saved model was fitted on."""

from heldout.configs.errors import InputError, suggest
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import common_type, kind_of
from heldout.tasks.models.encoding import Encoder


def check_inputs(encoder: Encoder, table: Table) -> None:
    for name, trained_as in zip(encoder.recipe.columns, encoder.types, strict=True):
        if name not in table.schema:
            raise InputError(
                f"{table.location} has no column {name!r}, which the model needs. "
                + suggest(name, table.schema)
            )
        found = table.schema[name]
        if common_type(found, trained_as) is None:
            raise InputError(
                f"Column {name!r} of {table.location} holds {kind_of(found)}, but the model was "
                f"fitted on {kind_of(trained_as)}. Convert the column."
            )
