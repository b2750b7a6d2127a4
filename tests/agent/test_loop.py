"""The tool loop in a graph of its own, whose calls run in order."""

import json
from itertools import count, pairwise
from typing import Annotated

import pytest
from langgraph.graph import END, START, StateGraph

from tercet.agent.history import pending, result, told
from tercet.agent.loop import step
from tercet.models.messages import Message
from tercet.models.settings import Settings
from tercet.runtime.caller import Speaker
from tercet.runtime.node import journaled
from tercet.runtime.state import APPEND, RunState
from tercet.runtime.workflow import Workflow
from tests.conftest import thread
from tests.nodes.chat.teams import ToolScript as Script
from tests.nodes.chat.teams import calls

OPENING = [Message("system", "You are Worker."), Message("user", "The task.")]
WORKER = Speaker("Worker", tools=[{"type": "function", "function": {"name": "read", "parameters": {}}}])


class State(RunState):
    history: Annotated[list, APPEND]
    stop: str


def graph_of(script, read, saver=None, max_rounds=300, **settings):
    @journaled("chat")
    def think(state, runtime):
        entries, stop = step(runtime.context, WORKER, OPENING, state["history"], max_rounds)
        return {"history": tuple(entries), "stop": stop}

    @journaled("tools")
    def act(state, runtime):
        call = pending(state["history"])[0]
        text = runtime.context.once("tool", lambda: read(**call["args"]))
        return {"history": (result(state["history"], call, text, failed=text.startswith("Error")),)}

    def onward(state):
        return END if state["stop"] else "act" if pending(state["history"]) else "think"

    builder = StateGraph(State, Settings).add_node("start", journaled(first=True)(lambda state, runtime: {}))
    builder.add_node("think", think).add_node("act", act).add_edge(START, "start").add_edge("start", "think")
    builder.add_conditional_edges("think", onward).add_conditional_edges("act", onward)
    return Workflow.of(builder.compile(saver, name="loop"), script.model, settings)


def reading(*paths):
    return calls(*(("read", {"path": path}) for path in paths))


def extends(later, earlier):
    return later.messages[: len(earlier.messages)] == earlier.messages


def test_calls_run_in_order_and_a_second_turn_extends_the_first(store):
    script, order = Script(speak=[reading("a", "b"), reading("c"), "Done.", "Fixed."]), []
    graph = graph_of(script, lambda path: order.append(path) or path.upper(), store)
    assert graph.invoke({"history": []}, thread())["stop"] == "replied"
    history = graph.invoke({"history": (told("Fix it."),)}, thread())["history"]
    assert [entry["content"] for entry in history] == ["", "A", "B", "", "C", "Done.", "Fix it.", "Fixed."]
    assert order == ["a", "b", "c"] and json.loads(json.dumps(history)) == history
    assert all(extends(later, earlier) for earlier, later in pairwise(script.asked))


def test_long_output_is_clipped_once_and_kept_whole():
    script, text = Script(speak=[reading("a"), reading("b"), "Done."]), "head " + "x" * 50_000 + " tail"
    history = graph_of(script, lambda path: text).invoke({"history": []})["history"]
    seen = script.asked[1].last
    assert seen.startswith("head") and seen.endswith("tail") and 9000 < len(seen) <= 10_000
    assert history[1]["whole"] == text and extends(script.asked[2], script.asked[1])


@pytest.mark.parametrize(
    ("paths", "read", "runs"),
    [("aaaaaaaaa", str, 5), ("ababababa", str, 6), ("abcdefghi", lambda path: "Error: it is down", 4)],
)
def test_going_round_gets_one_nudge_and_then_a_named_stop(paths, read, runs):
    script = Script(speak=[reading(path) for path in paths])
    ended = graph_of(script, lambda path: read(path)).invoke({"history": []})
    assert (ended["stop"], len(script.asked)) == ("going_round", runs)
    assert ["going round" in asked.last for asked in script.asked] == [False] * (runs - 1) + [True]


def test_a_nudge_that_is_heeded_and_a_test_that_is_rerun_between_edits_do_not_stop():
    script = Script(speak=[*(reading(path) for path in "aaaabacadaeafa"), "Done."])
    assert graph_of(script, lambda path: path).invoke({"history": []})["stop"] == "replied"
    assert script.asked[-1].text.count("going round") == 1


def test_calls_past_the_limit_are_refused_once_and_then_end_the_turn():
    script = Script(speak=[reading(path) for path in "abcdef"])
    ended = graph_of(script, lambda path: path, max_rounds=2).invoke({"history": []})
    assert (ended["stop"], len(script.asked), pending(ended["history"])) == ("round_limit", 4, [])
    assert "Reply with what you have" in script.asked[-1].last


@pytest.mark.parametrize("obeys", [True, False])
def test_a_full_history_is_replaced_by_the_task_and_a_note(obeys):
    numbers, notes = count(), []

    def speak(asked):
        if "about to be cleared" in asked.last and (obeys or "tool" not in [each["role"] for each in asked.messages]):
            notes.append(asked)
            return f"Note {len(notes)}."
        return reading(number) if (number := next(numbers)) < 60 else "Done."

    script = Script(speak=speak)
    ended = graph_of(script, lambda path: f"{path} " * 300, context_window=8192).invoke({"history": (told("Hurry."),)})
    assert ended["stop"] == "replied" and 2 <= len(notes) <= 4
    after = script.asked[script.asked.index(notes[-1]) + 1]
    assert [each["role"] for each in after.messages] == ["system", "user"]
    assert all(text in after.last for text in ("The task.", f"Note {len(notes)}.", "Hurry."))
    breaks = sum(not extends(later, earlier) for earlier, later in pairwise(script.asked))
    assert breaks == len(notes) * (1 if obeys else 2)
    assert not any("left out" in asked.text for asked in script.asked)


def test_results_that_cannot_fit_together_share_the_window():
    script = Script(speak=[reading(*range(8)), "Done."])
    ended = graph_of(script, lambda path: f"{path} " * 5000, context_window=4096).invoke({"history": []})
    assert (ended["stop"], len(script.asked)) == ("replied", 2) and script.asked[1].text.count("left out") == 8
