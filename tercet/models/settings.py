"""What a user can choose about a run's models and budgets."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, NonNegativeFloat

from tercet.environment import variable
from tercet.errors import InputError, spelled
from tercet.files import absolute
from tercet.models.providers import ALIASES, OTHER, PROVIDERS
from tercet.validation import validated

OBJECT = "python:"  # stands in stored settings for a LangChain model that a program passed in


def full_name(spec: str) -> str:
    """`provider:name` with the provider in lower case, the default name filled in and a folder made absolute."""
    if spec.startswith(OBJECT):
        return spec
    provider, _, name = (part.strip() for part in spec.partition(":"))
    provider = _known_provider(provider.lower())
    name = name or PROVIDERS.get(provider, OTHER).default
    if not name:
        raise InputError(f"{provider} has no default model. Name one, as in {provider}:NAME.")
    if provider == "hf" and absolute(name).is_dir():
        name = str(absolute(name))
    elif provider == "hf" and name.startswith(("/", ".", "~")):
        raise InputError(f"the model folder {name} does not exist. Check the path.")
    return f"{provider}:{name}"


def _known_provider(provider: str) -> str:
    if provider in PROVIDERS:  # which spares importing LangChain's list
        return provider
    from tercet import compat

    try:
        provider = spelled(provider, [*PROVIDERS, *compat.langchain_providers()], "provider")
    except InputError as error:
        raise InputError(f"{error} A model is written provider:name, such as ollama:llama3.1:8b.") from None
    return ALIASES.get(provider, provider)


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Reasoning = Literal["off", "low", "medium", "high"]
ModelName = Annotated[str, AfterValidator(full_name)]


class Settings(BaseModel):
    """The model and the budgets. What is left empty keeps the run's present value, or the default."""

    model: ModelName | None = Field(None, description="provider:name, such as ollama:llama3.1:8b or hf:REPO.")
    models: dict[str, ModelName] | None = Field(None, description="Another model for a role or an agent, by name.")
    reasoning: Annotated[Reasoning | None, BeforeValidator(_lower_case)] = Field(
        None, description="How hard a reasoning model thinks; its own default if empty."
    )
    profile: Annotated[Literal["small", "capable"] | None, BeforeValidator(_lower_case)] = Field(
        None, description="What the model needs; by its size if empty."
    )
    temperature: float | None = Field(None, ge=0, le=2, description="Sampling temperature; 0.2 by default.")
    seed: int | None = Field(None, description="Sampling seed.")
    max_output_tokens: int | None = Field(None, ge=1, description="The longest reply to one call.")
    context_window: int | None = Field(None, ge=256, description="The model's window; asked of its provider if empty.")
    max_calls: int | None = Field(None, ge=0, description="Pause the run after this many model calls.")
    max_tokens: int | None = Field(None, ge=0, description="Pause the run once it has used this many tokens.")
    prices: dict[ModelName, Annotated[list[NonNegativeFloat], Field(min_length=2, max_length=4)]] | None = Field(
        None,
        description="For each model, the price of a million tokens: input, output and, if you like, cached.",
    )


def chosen(values: Any) -> dict[str, Any]:
    """The settings that `values` really sets, validated, as plain JSON."""
    if isinstance(values, dict):
        values = {key: value for key, value in values.items() if value != ""}  # an emptied field in Studio's form
    return validated(Settings, values or {}, "").model_dump(mode="json", exclude_none=True)


def from_environment() -> dict[str, Any]:
    names = set(Settings.model_fields) - {"models", "prices"}
    return chosen({"model": "hf", **{name: value for name in names if (value := variable(f"TERCET_{name.upper()}"))}})


def number(name: str, default: float) -> float:
    """A positive number from the environment."""
    try:
        value = float(variable(name) or default)
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise InputError(f"{name} must be a number above 0.")
    return value
