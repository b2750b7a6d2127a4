"""The arguments of `build_graph`, kept so that a resumed run can build the same graph again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from tercet.environment import variable
from tercet.files import allowed_folders
from tercet.models.settings import OBJECT, Settings, chosen
from tercet.validation import known_keys

Model = str | Runnable[Any, Any] | None
InputCheck = Callable[[Any, dict[str, Any]], tuple[str, dict[str, Any]]]  # gives a title, and the input's normal form


class BaseOptions:
    """What the operator chose for a workflow. None of it is in state, where a request to a server could change it."""

    carried: Sequence[str] = ()  # the inputs that a thread's next input takes over from its state, if it lacks them

    def __init__(self, allow: Iterable[str | Path] | None = None) -> None:
        self.allow = allowed_folders(allow)  # the folders that a run may touch

    def stored(self) -> dict[str, Any]:
        """The arguments of `build_graph` as plain JSON, with no secret."""
        return {"allow": self.allow}

    def live(self) -> dict[str, Any]:
        """The arguments that `stored` cannot hold, and that only this process has."""
        return {}

    def model_objects(self) -> dict[str, Any]:
        """The model objects among the arguments, by the names that stand for them."""
        return {}

    def result(self, output: dict[str, Any]) -> dict[str, Any]:
        """The graph's output, with anything that state leaves out."""
        return output


@dataclass
class Arguments:
    """One call of `build_graph`."""

    build_graph: Callable[..., Any] | None
    check_input: InputCheck
    options: BaseOptions
    model: Model
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.stored, self.objects = self.options.stored(), self.options.model_objects()
        given = {**known_keys(self.settings, Settings.model_fields), "model": self._named(self.model, "default")}
        if given.get("models"):
            given["models"] = {name: self._named(model, name) for name, model in given["models"].items()}
        self.plain_settings = chosen(given)

    def allowed(self) -> list[str]:
        """The folders that a run may touch. The model folders and the warehouse that the operator named are theirs."""
        settings = self.plain_settings
        named = [variable("TERCET_MODEL"), settings.get("model"), *settings.get("models", {}).values()]
        models = [name.removeprefix("hf:") for name in named if name and name.startswith("hf:")]
        folders = allowed_folders([*models, variable("TERCET_WAREHOUSE")])
        return list(dict.fromkeys([*self.options.allow, *folders]))

    def _named(self, model: Model, role: str) -> str | None:
        if model is None or isinstance(model, str):
            return model
        name = f"{OBJECT}{role}"
        self.objects[name] = model
        return name
