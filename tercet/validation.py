"""Checking what a user wrote against a Pydantic model, with errors that name the key at fault."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from tercet.errors import InputError, spelled

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], data: Any, where: str) -> Model:
    """Validate `data`, or raise an InputError that names `where` and the key at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            problem = "expected keys with values"
        raise InputError(": ".join(filter(None, [where, key, problem]))) from None


class Strict(BaseModel):
    """Takes its keys in any spelling, refuses unknown ones, and takes one that was left empty as absent."""

    @model_validator(mode="before")
    @classmethod
    def _known(cls, data: Any) -> Any:
        data = known_keys(data, cls.model_fields)
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def known_keys(data: Any, keys: Iterable[str]) -> Any:
    """Respell a mapping's keys as in `keys`, whatever their case, and refuse the others."""
    if not isinstance(data, dict):
        return data
    return {spelled(str(key), keys, "key"): value for key, value in data.items()}
