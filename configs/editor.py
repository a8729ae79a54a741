"""The JSON Schema that editors use. `python -m heldout.configs.editor` prints it."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from heldout.configs.schema import Config


class _ForToml(GenerateJsonSchema):
    """TOML has no null: an optional key is simply left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        if not isinstance(schema.get("default"), int | float | str) or schema["default"] == "":
            described.pop("default", None)
        return described

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> str:
    schema = Config.model_json_schema(schema_generator=_ForToml)
    header = {"$schema": _ForToml.schema_dialect, "title": "heldout config"}
    return json.dumps(schema | header, indent=2, ensure_ascii=False)


if __name__ == "__main__":
    print(json_schema())
