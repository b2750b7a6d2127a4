"""Typed replies: an agent's `output_schema`, and reading a reply that must meet it."""

import json
from typing import Any, cast

from pydantic import BaseModel, JsonValue, ValidationError

from tercet.errors import BadReply
from tercet.models.replies import find_json

Schema = dict[str, Any] | type[BaseModel]


def check_schema(schema: Any) -> Schema:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return schema
    if not isinstance(schema, dict):
        raise ValueError("give a JSON schema, or in Python a Pydantic class.")
    import jsonschema  # takes a tenth of a second

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
        json.dumps(schema)
    except (jsonschema.SchemaError, TypeError) as error:
        raise ValueError(f"not a valid JSON schema: {str(error).splitlines()[0]}.") from None
    _check_references(schema, schema)
    return schema


def as_json_schema(schema: Schema) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else schema.model_json_schema()


def read_value(reply: str, schema: Schema) -> JsonValue:
    """The reply's value as plain JSON. BadReply says what is wrong with it."""
    value = _json_in(reply)
    if isinstance(schema, dict):
        import jsonschema
        from referencing import Registry

        validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())  # it fetches nothing
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
        if error:
            raise BadReply(f"{error.json_path}: {error.message[:300]}. Reply with JSON that meets the schema.")
        return value
    try:
        checked: JsonValue = schema.model_validate_json(json.dumps(value)).model_dump(mode="json", by_alias=True)
    except ValidationError as invalid:
        problems = [f"{'.'.join(map(str, each['loc'])) or 'it'}: {each['msg']}" for each in invalid.errors()[:5]]
        raise BadReply(f"{'; '.join(problems)}. Reply with JSON that meets the schema.") from None
    return checked


def _json_in(reply: str) -> JsonValue:
    try:
        value: JsonValue = json.loads(reply)
    except (ValueError, RecursionError):
        if (value := cast(JsonValue, find_json(reply))) is None:
            raise BadReply("it is not JSON. Reply with one JSON value that meets the schema.") from None
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise BadReply("JSON has no NaN or Infinity.") from None
    return value


def _check_references(part: Any, schema: dict[str, Any]) -> None:
    """A reference that leads nowhere would otherwise show only after a call was paid for."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        try:
            Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(part["$ref"])
        except Unresolvable:
            raise ValueError(f"$ref {part['$ref']!r} is not within the schema.") from None
    if isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _check_references(inner, schema)
