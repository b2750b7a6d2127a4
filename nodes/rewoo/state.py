"""The ask workflow's input, output and state."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from tercet.files import MAX_TEXT
from tercet.plans.steps import Step
from tercet.retrieval.passages import Passage
from tercet.retrieval.support.claims import Support
from tercet.runtime.state import APPEND, MERGE, REPLACE, RunOutput, RunState, Text
from tercet.validation import Strict

Basis = Literal["", "sources", "tools", "model", "none"]  # model: its own knowledge; none: no answer was given


class Source(Passage):
    id: int
    cited: bool
    steps: list[str]  # the steps that retrieved it; none if the question itself, or an earlier one, did


class PlainMessage(TypedDict):
    """A message of the conversation, in a form that LangChain can convert."""

    id: str
    role: str
    content: str


class Exchange(TypedDict):
    """A question that has been answered."""

    id: str
    question: str
    steps: list[Step]
    timings: dict[str, list[float]]
    answer: str
    basis: Basis
    sources: list[Source]
    support: list[Support]
    notes: list[str]
    at: float  # when it was answered


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class AskInput(Strict):
    question: Text = Field("", description="A question, or what to summarise.")
    messages: Annotated[list[Any], BeforeValidator(_listed)] = Field(
        [], description="In place of a question: a conversation that ends with one."
    )
    docs: Annotated[list[str], BeforeValidator(_listed)] = Field([], description="Files and folders to search.")
    search: Annotated[Literal["", "serper", "tavily", "wikipedia"], BeforeValidator(lambda v: str(v).lower())] = Field(
        "", description="A web search service. With no documents, a Serper or Tavily key picks one."
    )
    plan: str = Field("", max_length=MAX_TEXT, description="Your own plan, in lines such as #E1 = Search[...].")
    short: bool = Field(False, description="Give only the bare answer.")
    sources_only: bool = Field(False, description="Where the sources do not say, say so rather than guess.")
    review_plan: bool = Field(False, description="Pause to approve or edit the plan.")


def merge_steps(steps: list[Step], changed: list[Step]) -> list[Step]:
    return list({step["id"]: step for step in (*steps, *changed)}.values())


class AskOutput(RunOutput):
    answer: str
    basis: Basis
    partial: bool  # it rests on part of the evidence, and `notes` says which
    steps: Annotated[list[Step], merge_steps]
    sources: Annotated[list[Source], REPLACE]
    support: Annotated[list[Support], REPLACE]
    notes: list[str]
    messages: list[Any]  # of PlainMessage; typed as in the input, with which it shares its channel


class AskState(AskOutput, RunState):
    question: str
    docs: list[str]
    search: str
    plan: str
    short: bool
    sources_only: bool
    review_plan: bool
    plans: int  # how many times the model has planned
    may_replan: bool
    exhaustive: bool | None  # whether the request is about all of the material; None if no model has said
    evidence: Annotated[dict[str, list[Passage]], MERGE]  # what each step retrieved
    timings: Annotated[dict[str, list[float]], MERGE]  # when each step started and ended
    carried: Annotated[list[Source], REPLACE]  # the previous answer's sources that still stand
    exchanges: Annotated[list[Exchange], APPEND]
    findings: Annotated[str, REPLACE]  # what the steps gave, as the Solver is told it
    shown: list[int]  # the sources that the Solver has seen, and so may cite
    omissions: list[str]  # what did not fit the model's window or reply, which makes the answer partial
    draft: Annotated[str, REPLACE]  # the Solver's answer or outline, before it is checked
    missing: str  # what the Solver says that the sources lack
    bare_answer: str  # with `short`, the draft cut down, if it was a whole sentence
    checked: Annotated[dict[str, Support | None], REPLACE]  # by claim; None for a sentence that asserts nothing
    mended: bool  # the unsupported sentences have been back to the Solver


class Assignment(TypedDict):
    """The input of one `worker` node, which a Send carries."""

    step: Step
    values: dict[str, str]  # the results of the finished steps that it needs
    passages: list[Passage]  # for a part of a long text, its passages
    question: str
    conversation: str  # for a part, the messages before the question
    docs: list[str]
    search: str
    settings: dict[str, Any]


def exchange_of(state: Mapping[str, Any], id: str, at: float) -> Exchange:
    """Return the record of the present question, answered or not."""
    return {
        "id": id,
        "question": state.get("question", ""),
        "steps": state.get("steps", []),
        "timings": state.get("timings", {}),
        "answer": state.get("answer", ""),
        "basis": state.get("basis", ""),
        "sources": state.get("sources", []),
        "support": state.get("support", []),
        "notes": state.get("notes", []),
        "at": at,
    }
