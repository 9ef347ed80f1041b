"""JSON Schemas of our YAML files, for completion in editors. Planning checks more than they do."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from vizdask.config.validation import Section


class _AsWritten(GenerateJsonSchema):
    """Describes what users may write, not what it is turned into."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        # A section may be left blank, and some may be only a name or a path.
        kinds = [
            "object",
            "null",
            *(["string"] if schema["cls"].__name__ in ("Camera", "Case", "Container") else []),
        ]
        described = super().model_schema(schema) | {"type": kinds, "additionalProperties": False}
        described.pop("description", None)  # that is for maintainers
        return described

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        """Such values have looser forms too: `230GB`, `1920x1080`, one value for a list."""
        strict = super().function_before_schema(schema)
        if schema["schema"]["type"] in ("model-fields", "function-before"):
            return strict
        one = [strict["items"]] if "items" in strict else []
        return {"anyOf": [strict, *one, {"type": ["string", "array"]}]}

    def encode_default(self, default: object) -> object:
        if isinstance(default, Section):  # older pydantics do not build a deferred model for this
            type(default).model_rebuild()
        return super().encode_default(default)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema(model: type[Section]) -> str:
    schema = model.model_json_schema(schema_generator=_AsWritten)
    return json.dumps({"$schema": _AsWritten.schema_dialect, **schema}, indent=1)
