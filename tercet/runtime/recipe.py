"""How a graph was built, so that a resume can build it again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable

from tercet.environment import variable
from tercet.files import allowed_folders
from tercet.models.settings import OBJECT, Settings, chosen
from tercet.validation import known_keys

Model = str | Runnable[Any, Any] | None


def _as_it_is(values: Any) -> Any:
    return values


@dataclass
class Recipe:
    name: str
    build: Callable[..., Any]
    prepare: Callable[[Any], tuple[str, dict[str, Any]]]  # checks an input; gives its title and its normal form
    model: Model
    settings: dict[str, Any]
    stored: dict[str, Any]  # arguments that are plain JSON
    live: dict[str, Any] = field(default_factory=dict)  # arguments that only this process has
    objects: dict[str, Any] = field(default_factory=dict)  # models, by the names that stand for them in the settings
    carried: tuple[str, ...] = ()  # the inputs that a thread's next input takes over from its state, if it lacks them
    upgrade: Callable[[Any], Any] = _as_it_is  # state of any format, as the present one has it
    finish: Callable[[Any], Any] = _as_it_is  # adds to a result what state does not hold

    def __post_init__(self) -> None:
        given = {**known_keys(self.settings, Settings.model_fields), "model": self._named(self.model, "default")}
        if given.get("models"):
            given["models"] = {name: self._named(model, name) for name, model in given["models"].items()}
        self.built = chosen(given)

    def allowed(self) -> list[str]:
        """The folders that a run may touch. The model folders and the warehouse that the operator named are theirs."""
        named = [variable("TERCET_MODEL"), self.built.get("model"), *self.built.get("models", {}).values()]
        models = [name.removeprefix("hf:") for name in named if name and name.startswith("hf:")]
        folders = allowed_folders([*models, variable("TERCET_WAREHOUSE")])
        return list(dict.fromkeys(self.stored["allow"] + folders))

    def _named(self, model: Model, role: str) -> str | None:
        if model is None or isinstance(model, str):
            return model
        name = f"{OBJECT}{role}"
        self.objects[name] = model
        return name
