import asyncio
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, interrupt

from tercet import Agent, InputError
from tercet.graphs.chat import build_graph
from tests.conftest import thread, write
from tests.loopback import Ending
from tests.nodes.chat.teams import ToolScript as Script
from tests.nodes.chat.teams import calls, talk, team, tool_call
from tests.scripted import plan
from tests.tools.test_servers import BARE, all_ended, eventually

QUESTION = None


def alone(*tools, **keys):
    return team([Agent("A", tools=list(tools), **keys)], max_round=1)


def pausing():
    return interrupt(QUESTION)


def results(result):
    return [use["result"] for use in result["messages"][-1]["tool_uses"]]


def test_twelve_calls_run_side_by_side_and_the_text_beside_them_is_kept():
    together = threading.Barrier(12, timeout=20)

    def square(n: int):
        together.wait()
        return n * n

    script = Script(speak=[calls(*(("square", {"n": n}) for n in range(12)), text="Let me see."), "Done."])
    result = talk(script, alone(square))
    assert results(result) == [str(n * n) for n in range(12)]
    assert result["messages"][-1]["tool_uses"][0]["said"] == "Let me see."
    assert [each["role"] for each in script.asked[-1].messages[2:]] == ["assistant", *["tool"] * 12]


def test_calls_that_are_written_as_text_leave_only_the_words_around_them():
    written = f"First this.\n```json\n{tool_call('calculator', expression='6 * 7')}\n```\nThen I will know."
    (use,) = talk(Script(speak=[written, "42."]), alone("calculator"))["messages"][-1]["tool_uses"]
    assert (use["said"], use["result"]) == ("First this.\n\nThen I will know.", "42")


def test_a_broken_call_and_an_unknown_tool_are_told_why():
    broken = AIMessage("", invalid_tool_calls=[{"name": "calculator", "args": '{"expression": 6 *', "id": "c"}])
    script = Script(speak=[broken, calls(("calculate", {})), calls(("calculator", {"expression": "6 * 7"})), "42."])
    first, second, third = results(talk(script, alone("calculator")))
    assert first.startswith("Error:") and first == script.asked[1].last
    assert (second, third) == ("Error: there is no tool calculate. The tools are calculator.", "42")


def test_endless_calls_end_at_a_limit_that_the_agent_is_told_of():
    script = Script(speak=lambda asked: calls(("calculator", {"expression": str(len(script.asked))})))
    result = talk(script, alone("calculator"))
    assert (
        results(result)[:10] == [str(n) for n in range(1, 11)] and "Reply with what you have" in script.asked[-1].last
    )
    assert (result["messages"][-1]["stopped"], len(script.asked)) == ("round_limit", 12)
    assert result["summary"] == "I stopped at the limit of 10 rounds of tool calls in one turn."


def test_the_same_call_over_and_over_ends_the_turn_for_a_named_reason():
    result = talk(script := Script(speak=calls(("calculator", {"expression": "1"}))), alone("calculator"))
    assert (results(result), result["messages"][-1]["stopped"], len(script.asked)) == (["1"] * 5, "going_round", 5)


def test_an_agent_has_its_own_results_on_its_next_turn():
    script = Script(speak=[calls(("calculator", {"expression": "6 * 7"})), "I know.", "Tell me.", "Later."])
    talk(script, team([Agent("A", tools=["calculator"]), "B"], max_round=3))
    shown = [(each["role"], each["content"]) for each in script.asked[-1].messages[2:]]
    assert shown == [("assistant", ""), ("tool", "42"), ("assistant", "I know."), ("user", "B: Tell me.")]


def test_a_tool_may_pause_and_its_finished_neighbours_do_not_run_again(store):
    looked = []

    def look():
        looked.append(1)
        return "seen"

    async def confirm(what: str):
        return f"{what}: {interrupt(what)}"

    script = Script(speak=[calls(("look", {}), ("confirm", {"what": "x"}), ("confirm", {"what": "y"})), "Done."])
    graph = build_graph(script.model, store, team=alone(look, confirm))
    for pause in graph.invoke({"message": "Go."}, thread())["__interrupt__"]:
        result = graph.invoke(Command(resume={pause.id: pause.value.upper()}), thread())
    assert (results(result), looked) == (["seen", "x: X", "y: Y"], [1])


@pytest.mark.parametrize("value", ["Go on?", ["a", "b"], None])
def test_a_tool_may_pause_with_any_value(value, cli, server, monkeypatch):
    monkeypatch.setattr(f"{__name__}.QUESTION", value)
    write("team.yaml", f"agents: [{{name: A, tools: ['{__name__}:pausing']}}]\nmax_round: 1")
    server.script = Script(speak=[tool_call("pausing"), "Done."])
    waiting = cli("chat", "team.yaml", "Go.", "--json")
    assert (waiting.returncode, waiting.json["interrupt"]["value"]) == (3, value)
    assert results(cli("resume", "last", "--reply", "Yes.", "--json").json) == ["Yes."]


def test_under_ainvoke_a_tool_runs_on_the_callers_loop_and_sees_the_state():
    async def main():
        loop = asyncio.get_running_loop()

        async def peek(state: Annotated[dict, InjectedState], runtime: ToolRuntime):
            return [asyncio.get_running_loop() is loop, state["messages"][0].content, runtime.state["turn"]["speaker"]]

        script = Script(speak=[calls(("peek", {})), "Done."])
        return await build_graph(script.model, team=alone(peek)).ainvoke({"message": "Go."})

    assert results(asyncio.run(main())) == ['[true, "Go.", "A"]']


@pytest.mark.parametrize(
    ("answer", "paid", "seen"),
    [
        (True, [100], "paid 100"),
        (False, [], "The user refused this call."),
        ("Too much.", [], "The user refused this call. Too much."),
        ('{"args": {"amount": 5}}', [5], "paid 5"),
        ({"args": "5"}, [], "The user refused this call."),
    ],
)
def test_a_person_allows_edits_or_refuses(answer, paid, seen, store):
    payments = []

    def pay(amount: int):
        payments.append(amount)
        return f"paid {amount}"

    script = Script(speak=[calls(("calculator", {"expression": "1"}), ("pay", {"amount": 100})), "Done."])
    graph = build_graph(script.model, store, team=alone("calculator", pay, approve_tools=["pay"]))
    (pause,) = graph.invoke({"message": "Go."}, thread())["__interrupt__"]
    assert (pause.value["calls"], payments) == ([{"name": "pay", "args": {"amount": 100}}], [])
    assert results(graph.invoke(Command(resume=answer), thread())) == ["1", seen]
    told = 'The user changed this call\'s arguments to {"amount": 5}, and it ran with those. The result:\n'
    assert (payments, script.asked[-1].last) == (paid, told * (paid == [5]) + seen)


def test_on_a_terminal_an_unclear_answer_is_asked_again(cli, server, monkeypatch):
    answers = ["Looks fine to me", "yes"]
    monkeypatch.setattr("tercet.cli.session.err", SimpleNamespace(is_terminal=True, input=lambda _: answers.pop(0)))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    write("team.yaml", "agents: [{name: A, tools: [calculator], approve_tools: true}]\nmax_round: 1")
    server.script = Script(speak=[tool_call("calculator", expression="6 * 7"), "Done."])
    done = cli("chat", "team.yaml", "Go.", "--json", "-q")
    assert results(done.json) == ["42"] and "not a clear answer" in done.stderr


def test_an_argument_named_config_arrives():
    def deploy(config: dict, name: str = "x"):
        return f"{name} {config}"

    script = Script(speak=[calls(("deploy", {"config": {"size": 2}})), "Done."])
    assert results(talk(script, alone(deploy))) == ["x {'size': 2}"]


def test_a_misspelt_tool_to_approve_is_refused():
    with pytest.raises(InputError, match="Did you mean 'calculator'"):
        talk(Script(), alone("calculator", approve_tools=["calculater"]))


def test_ask_is_bound_to_its_folder_and_keeps_its_sources(tmp_path):
    write(tmp_path / "desk/notes/ghent.md", "The Scheldt runs through Ghent.")
    write("other/ghent.md", "The Nile runs through Ghent.")
    file = write(tmp_path / "desk/team.yaml", "agents: [{name: A, tools: [ask: {docs: notes}]}]\nmax_round: 1")
    asks = calls(("ask", {"question": "Which river runs through Ghent?", "docs": "other"}))
    script = Script(speak=[asks, "The Scheldt."], plan=plan(("Search", "river Ghent")), solve="The Scheldt [1].")
    (source,) = talk(script, file)["messages"][-1]["sources"]
    assert "Scheldt" in source["text"] and source["location"] in script.asked[-1].last


def test_an_mcp_server_is_shared_comes_back_on_resume_and_stores_no_secret(cli, server, monkeypatch, tmp_path):
    monkeypatch.setenv("GIVEN", "a-long-secret")
    notes = {"command": sys.executable, "args": [BARE], "env": {"STARTS": "starts", "NOTES_TOKEN": "${GIVEN}"}}
    inner = {"agents": [{"name": "C", "mcp_servers": {"notes": notes}}], "max_round": 1}
    agents = [
        {"name": "A", "mcp_servers": {"notes": notes}, "approve_tools": ["env_read"]},
        {"name": "B", "team": inner},
    ]
    write("team.yaml", str({"agents": agents, "max_round": 2}))
    script = [
        Ending("", tool_call={"name": "env_read", "arguments": {"name": "NOTES_TOKEN"}}),
        "Read.",
        tool_call("add", a=2, b=3),
        "Five.",
    ]
    server.script = Script(speak=script)
    assert cli("chat", "team.yaml", "Go.").returncode == 3
    assert eventually(all_ended)
    _, read, added = cli("resume", "last", "--reply", "yes", "--json").json["messages"]
    assert read["tool_uses"][0]["result"] == "<secret>" and added["deliberation"][0]["tool_uses"][0]["result"] == "5"
    assert len(Path("starts").read_text().splitlines()) == 2 and eventually(all_ended)
    assert "a-long-secret" not in cli("show", "last", "--prompts", "--json").stdout
    assert not any(b"a-long-secret" in file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file())
