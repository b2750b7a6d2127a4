"""What a user can choose about a run's models and budgets."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, NonNegativeFloat

from tercet.errors import InputError, spelled, validated

DEFAULT_NAMES = {
    "watsonx": "meta-llama/llama-4-maverick-17b-128e-instruct-fp8",
    "ollama": "llama3.1:8b",
    "openai": "",
    "hf": "ibm-granite/granite-3.2-2b-instruct",
}
OBJECT = "python:"  # stands in stored settings for a LangChain model that a program passed in


def full_name(spec: str) -> str:
    """`provider:name` with the provider in lower case, the default name filled in and a folder made absolute."""
    if spec.startswith(OBJECT):
        return spec
    provider, _, name = (part.strip() for part in spec.partition(":"))
    try:
        provider = spelled(provider, DEFAULT_NAMES, "provider")
    except InputError as error:
        raise InputError(f"{error} A model is written provider:name, such as ollama:llama3.1:8b.") from None
    name = name or DEFAULT_NAMES[provider]
    if not name:
        raise InputError("openai has no default model. Name one, as in openai:NAME.")
    if provider == "hf" and (folder := Path(name).expanduser()).is_dir():
        name = str(folder.resolve())
    elif provider == "hf" and name.startswith(("/", ".", "~")):
        raise InputError(f"the model folder {name} does not exist. Check the path.")
    return f"{provider}:{name}"


ModelName = Annotated[str, AfterValidator(full_name)]


class Settings(BaseModel):
    """The model and the budgets. What is left empty keeps the run's present value, or the default."""

    model: ModelName | None = Field(None, description="watsonx:ID, ollama:NAME, openai:NAME or hf:REPO.")
    models: dict[str, ModelName] | None = Field(None, description="Another model for a role or an agent, by name.")
    profile: Literal["small", "capable"] | None = Field(None, description="What the model needs; by its size if empty.")
    temperature: float | None = Field(None, ge=0, le=2, description="Sampling temperature; 0.2 by default.")
    seed: int | None = Field(None, description="Sampling seed.")
    max_output_tokens: int | None = Field(None, ge=1, description="The longest reply to one call.")
    context_window: int | None = Field(None, ge=256, description="The model's window; asked of its provider if empty.")
    max_calls: int | None = Field(None, ge=0, description="Pause the run after this many model calls.")
    max_tokens: int | None = Field(None, ge=0, description="Pause the run once it has used this many tokens.")
    prices: dict[ModelName, tuple[NonNegativeFloat, NonNegativeFloat]] | None = Field(
        None, description="For each model, the price of a million input and of a million output tokens."
    )


def chosen(values: Any) -> dict[str, Any]:
    """The settings that `values` really sets, validated, as plain JSON."""
    if isinstance(values, dict):
        values = {key: value for key, value in values.items() if value != ""}  # an emptied field in Studio's form
    return validated(Settings, values or {}, "").model_dump(mode="json", exclude_none=True)


def from_environment() -> dict[str, Any]:
    names = set(Settings.model_fields) - {"models", "prices"}
    return chosen({"model": "hf", **{name: value for name in names if (value := os.getenv(f"TERCET_{name.upper()}"))}})


def number(variable: str, default: float) -> float:
    """A positive number from the environment."""
    try:
        value = float(os.environ.get(variable) or default)
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise InputError(f"{variable} must be a number above 0.")
    return value
