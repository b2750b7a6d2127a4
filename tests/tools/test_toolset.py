import asyncio
from typing import Annotated

import pytest
from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, create_retriever_tool, tool
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.store.base import BaseStore
from langgraph.types import Command

from tercet import InputError
from tercet.tools.approval import is_clear, read_decision, read_decisions
from tercet.tools.toolset import Toolset

OWLS = Document("Owls hunt\nat night.", metadata={"source": "birds.md", "title": "Birds"})


async def shout(text: str) -> str:
    await asyncio.sleep(0)
    return text.upper()


class AsyncOnly(BaseTool):
    name: str = "shout"
    description: str = "Shouts."

    def _run(self, text: str):
        raise NotImplementedError

    async def _arun(self, text: str):
        return await shout(text)


class Birds(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [OWLS]


def birds(query: str):
    return [OWLS]


@pytest.mark.parametrize(
    "given",
    [
        shout,
        tool(shout, description="Shouts."),
        AsyncOnly(),
        StructuredTool.from_function(shout, description="Shouts."),
        Tool("shout", str.upper, "Shouts."),
    ],
)
def test_every_way_to_write_a_tool_is_awaited(given, run):
    assert run(Toolset([given]), "shout", "hi") == {"ok": True, "text": "HI"}


def test_injected_arguments_are_hidden_from_the_model_and_cannot_be_forged(run):
    def look(
        word: str,
        topic: Annotated[str, InjectedState("topic")],
        store: Annotated[BaseStore, InjectedStore],
        call: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime[str],
        config: RunnableConfig,
    ):
        return [word, topic, call, runtime.context, store is runtime.store, config["metadata"]["langgraph_node"]]

    toolset = Toolset([look])
    assert list(toolset.tools["look"].parameters["properties"]) == ["word"]
    result = run(toolset, "look", {"word": "a", "topic": "forged"})
    assert result["text"] == '["a", "owls", "call-1", "the user\'s context", true, "step"]'


def test_an_artifact_is_kept_as_plain_json(run):
    @tool(response_format="content_and_artifact")
    def table():
        """A table."""
        return "two rows", {"rows": (1, 2**70), "raw": b"\xff"}

    artifact = {"rows": [1, str(2**70)], "raw": "_w=="}
    assert run(Toolset([table]), "table", {}) == {"ok": True, "text": "two rows", "artifact": artifact}


def test_a_command_gives_its_tool_message(run):
    def note(runtime: ToolRuntime[str]):
        return Command(update={"messages": [ToolMessage("noted", tool_call_id=runtime.tool_call_id)]})

    assert run(Toolset([note]), "note", {})["text"] == "noted"


@pytest.mark.filterwarnings("ignore:.*beta")
@pytest.mark.parametrize(
    "make",
    [
        Birds,
        lambda: birds,
        lambda: Birds().as_tool(name="b", description="Birds."),
        lambda: create_retriever_tool(Birds(), "b", "Birds."),
        lambda: create_retriever_tool(Birds(), "b", "Birds.", response_format="content_and_artifact"),
    ],
)
def test_a_retrievers_documents_come_back_as_documents(make, run):
    toolset = Toolset([make()])
    found = [{"title": "Birds", "location": "birds.md", "text": OWLS.page_content}]
    assert run(toolset, *toolset.tools, "owls") == {"ok": True, "text": OWLS.page_content, "documents": found}


def test_errors_are_results_without_secrets(run, monkeypatch):
    def fetch(page: int, size: int):
        raise OSError("refused key-123456789")

    monkeypatch.setenv("SOME_KEY", "key-123456789")
    toolset = Toolset([fetch])
    assert run(toolset, "fetch", {"page": 1, "size": 1}) == {"ok": False, "text": "OSError: refused <SOME_KEY>"}
    for name, arguments, said in (
        ("fetch", {"page": "x"}, "integer"),
        ("fetch", "1", "page, size"),
        ("get", {}, "fetch"),
    ):
        result = run(toolset, name, arguments)
        assert not result["ok"] and said in result["text"]
    with pytest.raises(InputError, match="Two tools are named fetch"):
        Toolset([fetch, fetch])


def test_every_agents_name_makes_a_valid_and_distinct_transfer_tool():
    toolset = Toolset(handoffs=dict.fromkeys(["Billing Desk", "Billing/Desk", "編輯", "校對"], ""))
    assert [each["function"]["name"].removeprefix("transfer_to_") for each in toolset.schemas] == [
        "Billing_Desk",
        "Billing_Desk_2",
        "3",
        "4",
    ]
    assert toolset.handoff("transfer_to_billing_desk") == "Billing Desk"


@pytest.mark.parametrize(
    "answer", [True, "yes", " Y\r\n", "Approved.", "Yes, go ahead.", {"type": "approve"}, '{"approved": true}']
)
def test_a_clear_yes_allows(answer):
    assert read_decision(answer) == (True, None, "")


@pytest.mark.parametrize(
    "answer",
    [
        *(False, None, 1, "", "no", "yes, but not now", "not approved", [], {}, "{broken", {"type": "edit"}),
        *({"approved": False}, {"approved": False, "args": {}}, {"type": "approve", "approved": False}),
        {"args": {}, "allow": False},
    ],
)
def test_anything_else_refuses(answer):
    assert not read_decision(answer).allowed


@pytest.mark.parametrize(
    ("answer", "clear"),
    [
        ("Yes please", True),
        ("No, too much.", True),
        ('{"args": {}}', True),
        ("Sure, why not", False),
        ("yes, but half", False),
        ("{broken", False),
        ('{"arg": 1}', False),
    ],
)
def test_an_answer_that_may_be_a_yes_in_other_words_is_not_clear(answer, clear):
    assert is_clear(answer, 1) == clear


def test_edits_and_reasons():
    answers = [
        {"type": "edit", "edited_action": {"name": "pay", "args": {"sum": 5}}},
        {"args": {"sum": 6}},
        {"type": "reject", "message": "Too much."},
    ]
    expected = [(True, {"sum": 5}, ""), (True, {"sum": 6}, ""), (False, None, "Too much.")]
    assert read_decisions({"decisions": answers}, 3) == expected
    assert not any(each.allowed for each in [*read_decisions([True], 2), *read_decisions(answers[0], 2)])
