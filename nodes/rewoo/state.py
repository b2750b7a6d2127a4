"""The ask workflow's input, state and options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from langchain_core.tools import BaseTool
from pydantic import BeforeValidator, Field

from tercet.errors import Strict
from tercet.files import MAX_TEXT
from tercet.retrieval.passages import Passage
from tercet.runtime.state import MERGE, REPLACE, RunOutput, RunState, Text


class Step(TypedDict):
    id: str
    tool: str
    input: str  # as planned while the step is pending; then as it was sent
    needs: list[str]
    status: str  # pending, ok, empty, error or skipped
    output: str
    reason: NotRequired[str]


class Source(Passage):
    id: int
    cited: bool
    steps: list[str]  # the steps that retrieved it; none if the search for the question itself did


class AskInput(Strict):
    question: Text = Field(description="A question, or what to summarise.")
    docs: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = Field(
        [], description="Files and folders to search."
    )
    search: Annotated[Literal["", "serper", "tavily", "wikipedia"], BeforeValidator(lambda v: str(v).lower())] = Field(
        "", description="A web search service. With no documents, a Serper or Tavily key picks one."
    )
    plan: str = Field("", max_length=MAX_TEXT, description="Your own plan, in lines such as #E1 = Search[...].")
    short: bool = Field(False, description="Give only the bare answer.")
    review_plan: bool = Field(False, description="Pause to approve or edit the plan.")


def merge_steps(steps: list[Step], changed: list[Step]) -> list[Step]:
    return list({step["id"]: step for step in (*steps, *changed)}.values())


class AskOutput(RunOutput):
    answer: str
    basis: str  # sources, tools, or model: the model's own knowledge
    steps: Annotated[list[Step], merge_steps]
    sources: Annotated[list[Source], REPLACE]
    notes: list[str]


class AskState(AskOutput, RunState):
    question: str
    docs: list[str]
    search: str
    plan: str
    short: bool
    review_plan: bool
    plans: int  # how many times the model has planned
    evidence: Annotated[dict[str, list[Passage]], MERGE]  # what each step retrieved
    timings: Annotated[dict[str, list[float]], MERGE]  # when each step started and ended


class Assignment(TypedDict):
    """What one worker is sent."""

    step: Step
    values: dict[str, str]  # the results of the steps that it needs
    passages: list[Passage]  # the part of a document that a Read step covers
    question: str
    docs: list[str]
    search: str
    settings: dict[str, Any]
    usage: dict[str, Any]


@dataclass(frozen=True)
class Options:
    tools: Mapping[str, BaseTool]
    search_urls: Mapping[str, str]
    concurrency: int
    allow: Sequence[str]

    def names(self, searches: bool) -> list[str]:
        return list(dict.fromkeys([*["Search"] * searches, "LLM", "Calculator", *self.tools]))
