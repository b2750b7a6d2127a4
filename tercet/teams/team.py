"""Agents and teams, in AutoGen's vocabulary."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, TypeAdapter, field_validator, model_validator
from pydantic_core import to_jsonable_python

from tercet.errors import spelled
from tercet.models.settings import OBJECT, full_name
from tercet.teams.typed import Schema, check_schema
from tercet.tools.servers import Server, read_servers
from tercet.validation import Strict, known_keys, validated

METHODS = ("auto", "round_robin", "random", "manual", "handoff", "parallel")
DEFAULT_ROUNDS = 10
MAX_ROUNDS = 100_000


def _one_of(*options: str) -> BeforeValidator:
    return BeforeValidator(lambda value: spelled(str(value), options, "value"))


def _name(value: Any) -> Any:
    """An agent stands for its name, and YAML reads a name such as 7 as a number."""
    if isinstance(value, Agent):
        return value.name
    return str(value).strip() if isinstance(value, int | str) else value


def _listed(value: Any) -> Any:
    """One item may stand for a list of it."""
    return value if isinstance(value, list | tuple) else [value]


def _team(value: Any) -> Any:
    """A name or a path stays as it is, until the file that names it is known."""
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str) else validated(Team, value, "")


Name = Annotated[str, BeforeValidator(_name), Field(min_length=1, max_length=200)]
Folder = Annotated[str, BeforeValidator(str)]
InputMode = Annotated[Literal["ALWAYS", "TERMINATE", "NEVER"], _one_of("ALWAYS", "TERMINATE", "NEVER")]


class _Part(Strict):
    model_config = ConfigDict(arbitrary_types_allowed=True, use_attribute_docstrings=True)

    is_termination_msg: Any = None
    """A word, {pattern: REGEX}, {function: module:name} or a callable. An agent's applies to what the others say."""

    @field_validator("is_termination_msg")
    @classmethod
    def _test(cls, test: Any) -> Any:
        if test is None or callable(test):
            return test
        if isinstance(test, dict) and len(test) == 1:
            ((kind, text),) = known_keys(test, ("word", "pattern", "function")).items()
        elif isinstance(test, str | int) and not isinstance(test, bool) and str(test).strip():
            text = str(test).strip()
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
    work_dir: Folder = ""  # the code runs in a copy of it


class Research(Strict):
    """`ask` as a tool, bound to its sources."""

    docs: Annotated[list[Folder], BeforeValidator(_listed)] = []
    search: str = ""
    sources_only: bool = False
    description: str = ""  # tells the agent what the sources are about


def _switched(value: Any) -> Any:
    """In place of its settings, a yes or a no."""
    if isinstance(value, bool | str):
        return {} if TypeAdapter(bool).validate_python(value) else None
    return value


def _tool(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return validated(Research, known_keys(given, ["ask"]).get("ask") or {}, "ask")


class Agent(_Part):
    """A model with a system message, a person (`llm_config=False`), a code executor, a function or a team."""

    name: Name
    """Any text."""
    system_message: str = ""
    """Its instructions."""
    description: str = ""
    """What the selector reads. Default: the system message."""
    model: Any = None
    """Its own model: provider:name, or a LangChain chat model."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Its own temperature."""
    llm_config: bool = True
    """False for an agent with no model, such as a person."""
    tools: Annotated[list[Annotated[Any, BeforeValidator(_tool)]], BeforeValidator(_listed)] = []
    """Functions, LangChain tools or their names."""
    mcp_servers: Annotated[dict[str, Server], BeforeValidator(read_servers)] = {}
    """MCP servers, by name."""
    approve_tools: bool | list[str] = False
    """The tools that a person must approve, or true for all."""
    max_tool_iterations: int = Field(10, ge=1, le=MAX_ROUNDS)
    """Its replies with tool calls in one turn."""
    handoffs: Annotated[list[Name], BeforeValidator(_listed)] = []
    """The agents to whom it may hand over."""
    output_schema: Annotated[Schema | None, BeforeValidator(check_schema)] = None
    """A Pydantic class or a JSON schema for its reply."""
    human_input_mode: InputMode = "NEVER"
    """ALWAYS, TERMINATE or NEVER."""
    code_execution_config: Annotated[Execution | None, BeforeValidator(_switched)] = None
    """True, or {work_dir, network, timeout}: it runs the others' code."""
    function: Callable[[list[dict[str, Any]]], object] | str | None = None
    """Replies in place of a model. It is given the messages."""
    team: Annotated["Team | str | None", BeforeValidator(_team)] = None
    """A team that replies for it: a file, a bundled name or the team."""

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
        others = self.function or self.code_execution_config or self.team or self.human_input_mode == "ALWAYS"
        if not (self.llm_config or others):
            raise ValueError(
                "with llm_config false, it needs a function, code_execution_config or human_input_mode ALWAYS."
            )
        idle = ["handoffs", "output_schema", "mcp_servers"] if not self.has_model else []
        if self.team:
            idle += ["tools", "approve_tools", "function", "code_execution_config", "model"]
        for key in idle:
            if getattr(self, key):
                raise ValueError(f"{key} has no effect on an agent that does not reply with a model of its own.")
        return self

    @property
    def has_model(self) -> bool:
        if self.code_execution_config and not (self.system_message or self.model):
            return False
        return self.llm_config and not (self.function or self.team)

    @property
    def model_name(self) -> str | None:
        """Its own model, as settings and state name one."""
        return self.model if isinstance(self.model, str | None) else f"{OBJECT}{self.name}"

    def needs_approval(self, names: set[str]) -> bool:
        """Whether a person must approve the tool that has these names."""
        return self.approve_tools if isinstance(self.approve_tools, bool) else bool(names & set(self.approve_tools))


class Chat(Strict):
    """One chat of a sequence."""

    team: Annotated["Team | str", BeforeValidator(_team)]
    message: str = ""


class Team(_Part):
    """The agents, and the rules for who speaks and when to stop. Or, with `chats`, a sequence of teams."""

    agents: list[Agent] = Field([], max_length=200)
    """Its members."""
    chats: list[Chat] = Field([], max_length=200)
    """In place of agents: a sequence of {team, message}."""
    speaker_selection_method: Callable[..., Any] | str = "auto"
    """auto, round_robin, random, manual, handoff, parallel, or a callable."""
    selector_prompt: str = ""
    """What auto asks."""
    context_variables: dict[str, JsonValue] = {}
    """Values that agents and tools share."""
    max_round: int | None = Field(None, ge=1, le=MAX_ROUNDS)
    """The agents' replies. Default: 10."""
    max_turns: int | None = Field(None, ge=1, le=MAX_ROUNDS // 2)
    """For two agents: N exchanges, which is 2N messages."""
    sender: Name | None = None
    """The agent who says the opening message. Default: the user."""
    first_speaker: Name | None = None
    """Who replies first."""
    allow_repeat_speaker: bool | list[Name] = True
    """True, false, or the names of those who may."""
    allowed_transitions: dict[Name, list[Name]] | None = None
    """For each name, who may follow."""
    summary_method: Annotated[str, _one_of("last_msg", "reflection_with_llm")] = "last_msg"
    """last_msg, or reflection_with_llm, which costs a call."""
    summary_prompt: str = ""
    """What that call asks for. It implies reflection_with_llm."""
    running_summary: bool = False
    """Summarise what leaves the window."""
    stop_on_repetition: bool = True
    """False lets agents repeat themselves."""
    seed: int | None = None
    """For the method random."""
    message: str = ""
    """The opening message, when none is given."""

    def __init__(self, agents: list[Agent] | None = None, **fields: Any) -> None:
        super().__init__(agents=agents, **fields)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @field_validator("speaker_selection_method")
    @classmethod
    def _method(cls, method: Any) -> Any:
        return spelled(method, METHODS, "method") if isinstance(method, str) and ":" not in method else method

    @field_validator("context_variables", mode="before")
    @classmethod
    def _variables(cls, values: Any) -> Any:
        """YAML reads a date as one, and state is plain JSON."""
        return to_jsonable_python(values)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not (self.agents or self.chats):
            raise ValueError("agents: name at least one agent, or give chats.")
        stray = sorted(self.model_fields_set - {"chats", "message", "seed", "context_variables"}) if self.chats else []
        if stray:
            raise ValueError(f"{stray[0]} cannot stand beside chats. Put it in the team of a chat.")
        ordering = self.allowed_transitions is not None or any(agent.handoffs for agent in self.agents)
        if self.speaker_selection_method == "parallel" and ordering:
            raise ValueError("under parallel every agent replies, so handoffs and allowed_transitions have no effect.")
        if self.summary_prompt and "summary_method" not in self.model_fields_set:
            self.summary_method = "reflection_with_llm"
        return self

    @model_validator(mode="after")
    def _names(self) -> Self:
        names = [agent.name for agent in self.agents]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"agents: the name {name!r} is used twice.")

        def known(name: str, key: str) -> str:
            return spelled(name, names, f"agent in {key}:")

        if self.sender:
            self.sender = known(self.sender, "sender")
        if self.first_speaker:
            self.first_speaker = known(self.first_speaker, "first_speaker")
        if isinstance(self.allow_repeat_speaker, list):
            self.allow_repeat_speaker = [known(name, "allow_repeat_speaker") for name in self.allow_repeat_speaker]
        if self.allowed_transitions is not None:
            self.allowed_transitions = {
                known(name, "allowed_transitions"): [known(each, "allowed_transitions") for each in following]
                for name, following in self.allowed_transitions.items()
            }
        for agent in self.agents:
            agent.handoffs[:] = [known(name, f"the handoffs of {agent.name}") for name in agent.handoffs]
        return self

    def agent_by_name(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)

    def of_chat(self, number: int) -> "Team":
        """The team that holds this chat of a sequence. A plain team holds its own."""
        team = self.chats[number].team if self.chats else self
        assert isinstance(team, Team), "load_team reads the teams that are only named"
        return team

    def parts(self) -> list[Agent | Chat]:
        """All that can hold a team."""
        return [*self.agents, *self.chats]

    def teams(self) -> Iterator["Team"]:
        """This team, and all that lie inside it."""
        yield self
        for part in self.parts():
            if isinstance(part.team, Team):
                yield from part.team.teams()

    def max_replies(self) -> int:
        """`max_turns` counts exchanges, and a sender's opening is half of the first."""
        by_turns = self.max_turns and 2 * self.max_turns - 1
        if self.max_turns and len(self.agents) == 1 and not self.sender:
            by_turns = self.max_turns
        return min(filter(None, [self.max_round, by_turns]), default=DEFAULT_ROUNDS)


def all_agents(team: Team) -> list[Agent]:
    return [agent for each in team.teams() for agent in each.agents]


Agent.model_rebuild()
Chat.model_rebuild()
