"""Agents and teams, in AutoGen's vocabulary."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, field_validator, model_validator

from tercet.errors import Strict, known_keys, spelled
from tercet.models.settings import full_name

METHODS = ("auto", "round_robin", "random", "manual")
DEFAULT_ROUNDS = 10
MAX_ROUNDS = 100_000


def _one_of(*options: str) -> BeforeValidator:
    return BeforeValidator(lambda value: spelled(str(value), options, "value"))


def _name(value: Any) -> Any:
    """An agent stands for its name, and YAML reads a name such as 7 as a number."""
    return value.name if isinstance(value, Agent) else str(value).strip() if isinstance(value, int | str) else value


Name = Annotated[str, BeforeValidator(_name), Field(min_length=1, max_length=200)]


class _Part(Strict):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    # A word, `{"pattern": ...}`, `{"function": "module:name"}`, or a callable that is given the message as a dict.
    is_termination_msg: Any = None

    @field_validator("is_termination_msg")
    @classmethod
    def _test(cls, test: Any) -> Any:
        if test is None or callable(test):
            return test
        if isinstance(test, dict) and len(test) == 1:
            ((kind, text),) = known_keys(test, ("word", "pattern", "function")).items()
        elif isinstance(test, str | int) and not isinstance(test, bool) and (text := str(test).strip()):
            kind = "pattern" if regex.search(r"\\[a-zA-Z]|^\^|\$$|\.[*+]|\w\|\w|\(\?", text) else "word"
        else:
            raise ValueError("give a word, a pattern or a callable.")
        try:
            regex.compile(str(text) if kind == "pattern" else "")
        except regex.error as error:
            raise ValueError(f"{text!r} is not a valid pattern: {error}.") from None
        return {kind: str(text)}


class Execution(Strict):
    network: bool = False
    timeout: float = Field(60, gt=0, le=3600)


def _switched(value: Any) -> Any:
    """In place of its settings, a yes or a no."""
    if isinstance(value, bool | str):
        return {} if TypeAdapter(bool).validate_python(value) else None
    return value


class Agent(_Part):
    """A model with a system message, a person (`llm_config=False`), a code executor or a Python function."""

    name: Name
    system_message: str = ""
    description: str = ""  # what the selector reads; the system message by default
    model: Any = None  # provider:name, or a LangChain chat model
    llm_config: bool = True
    tools: list[Any] = []
    approve_tools: bool = False
    human_input_mode: Annotated[Literal["ALWAYS", "TERMINATE", "NEVER"], _one_of("ALWAYS", "TERMINATE", "NEVER")] = (
        "NEVER"
    )
    code_execution_config: Annotated[Execution | None, BeforeValidator(_switched)] = None
    function: Callable[[list[dict[str, Any]]], object] | str | None = None  # given the messages; returns the reply

    def __init__(self, name: str | None = None, system_message: str = "", **fields: Any) -> None:
        super().__init__(**({} if name is None else {"name": name}), system_message=system_message, **fields)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @field_validator("model")
    @classmethod
    def _model(cls, model: Any) -> Any:
        if model is not None and not isinstance(model, str) and not hasattr(model, "invoke"):
            raise ValueError("give provider:name, or a LangChain chat model.")
        return full_name(model) if isinstance(model, str) else model

    @model_validator(mode="after")
    def _can_speak(self) -> Self:
        if not (self.llm_config or self.function or self.code_execution_config or self.human_input_mode == "ALWAYS"):
            raise ValueError(
                "with llm_config false, it needs a function, code_execution_config or human_input_mode ALWAYS."
            )
        return self


class Team(_Part):
    """The agents, and the rules for who speaks and when to stop."""

    agents: list[Agent] = Field(min_length=1, max_length=200)
    speaker_selection_method: Callable[..., Any] | str = "auto"
    max_round: int | None = Field(None, ge=1, le=MAX_ROUNDS)
    max_turns: int | None = Field(None, ge=1, le=MAX_ROUNDS // 2)
    sender: Name | None = None
    first_speaker: Name | None = None
    allow_repeat_speaker: bool | list[Name] = True
    allowed_transitions: dict[Name, list[Name]] | None = None
    summary_method: Annotated[str, _one_of("last_msg", "reflection_with_llm")] = "last_msg"
    stop_on_repetition: bool = True
    seed: int | None = None
    message: str = ""  # the opening message, when none is given

    def __init__(self, agents: list[Agent] | None = None, **fields: Any) -> None:
        super().__init__(agents=agents, **fields)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @field_validator("speaker_selection_method")
    @classmethod
    def _method(cls, method: Any) -> Any:
        return spelled(method, METHODS, "method") if isinstance(method, str) and ":" not in method else method

    @model_validator(mode="after")
    def _names(self) -> Self:
        names = [agent.name for agent in self.agents]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"agents: the name {twice!r} is used twice.")

        def known(name: str, key: str) -> str:
            return spelled(name, names, f"agent in {key}:")

        self.sender = self.sender and known(self.sender, "sender")
        self.first_speaker = self.first_speaker and known(self.first_speaker, "first_speaker")
        if isinstance(self.allow_repeat_speaker, list):
            self.allow_repeat_speaker = [known(name, "allow_repeat_speaker") for name in self.allow_repeat_speaker]
        if self.allowed_transitions is not None:
            self.allowed_transitions = {
                known(name, "allowed_transitions"): [known(each, "allowed_transitions") for each in following]
                for name, following in self.allowed_transitions.items()
            }
        return self

    def agent_by_name(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)

    def max_replies(self) -> int:
        """`max_turns` counts exchanges, and a sender's opening is half of the first."""
        by_turns = self.max_turns and 2 * self.max_turns - 1
        if self.max_turns and len(self.agents) == 1 and not self.sender:
            by_turns = self.max_turns
        return min(filter(None, [self.max_round, by_turns]), default=DEFAULT_ROUNDS)
