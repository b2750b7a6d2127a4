"""Agents that reply side by side, their shared variables, and a selector's own prompt."""

import threading

import pytest
from langchain_core.messages import ToolMessage
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from tercet import Agent, InputError, TercetError
from tercet.graphs.chat import build_graph
from tests.conftest import thread, write
from tests.nodes.chat.teams import ToolScript as Script
from tests.nodes.chat.teams import calls, contents, speakers, talk, team


def panel(names="ABC", **rules):
    return team(names, speaker_selection_method="parallel", **rules)


def numbered(asked):
    return f"{asked.agent} after {len(asked.messages)} messages."


def test_all_reply_at_once_to_the_same_messages_as_tasks_of_their_own():
    together = threading.Barrier(3, timeout=20)
    script = Script(speak=lambda asked: [together.wait(), numbered(asked)][1])
    events = list(
        build_graph(script.model, team=panel(max_round=6)).stream({"message": "Go."}, stream_mode=["values", "updates"])
    )
    result = [data for mode, data in events if mode == "values"][-1]
    assert (speakers(result), result["stop_reason"]) == ("ABCABC", "round_limit")
    assert sum("agent" in data for mode, data in events if mode == "updates") == 6
    assert all(asked.last == "User: Go." for asked in script.asked[:3])
    second = next(asked for asked in script.asked[3:] if asked.agent == "B")
    assert [each["content"] for each in second.messages[2:]] == [
        "B after 2 messages.",
        "A: A after 2 messages.\n\nC: C after 2 messages.",
    ]
    assert result["summary"] == "\n\n".join(f"{name}: {name} after 4 messages." for name in "ABC")


@pytest.mark.parametrize(("rules", "said"), [({"max_round": 1}, "ABC"), ({"max_round": 4}, "ABCABC")])
def test_a_round_is_never_cut_short(rules, said):
    assert speakers(talk(Script(speak=numbered), panel(**rules))) == said


def test_any_reply_of_a_round_can_end_the_chat():
    result = talk(Script(speak=lambda asked: "Done. TERMINATE" if asked.agent == "A" else "Hm."), panel())
    assert (speakers(result), result["stop_reason"]) == ("ABC", "termination_message")


def test_a_resume_asks_only_the_agent_whose_call_failed(store):
    def speak(asked):
        if asked.agent == "B" and outage:
            raise TercetError(outage.pop())
        return numbered(asked)

    outage, script = ["Down."], Script(speak=speak)
    graph = build_graph(script.model, store, team=panel(max_round=3))
    with pytest.raises(TercetError, match="Down"):
        graph.invoke({"message": "Go."}, thread())
    result = graph.invoke(None, thread())
    assert (speakers(result), result["usage"]["calls"]) == ("ABC", 3)
    assert sorted(asked.agent for asked in script.asked) == list("ABBC")


def test_a_budget_pauses_a_round_and_a_higher_one_finishes_it(store):
    script = Script(speak=numbered)
    graph = build_graph(script.model, store, team=panel(max_round=3))
    assert graph.invoke({"message": "Go."}, thread(), context={"max_calls": 2})["__interrupt__"]
    assert len(script.asked) == 2
    assert speakers(graph.invoke(None, thread(), context={"max_calls": 3})) == "ABC" and len(script.asked) == 3


def test_tools_approvals_inner_teams_and_people_take_part(store):
    def speak(asked):
        is_new = asked.agent in "AB" and asked.messages[-1]["role"] != "tool"
        return calls(("calculator", {"expression": f"{ord(asked.agent)} + 1"})) if is_new else f"Got {asked.last[-2:]}"

    members = [Agent("A", tools=["calculator"]), Agent("B", tools=["calculator"], approve_tools=True)]
    members += [Agent("P", llm_config=False, human_input_mode="ALWAYS"), Agent("T", team=team("X", max_round=1))]
    graph = build_graph(Script(speak=speak).model, store, team=panel(members, max_round=4))
    (pause,) = graph.invoke({"message": "Go."}, thread())["__interrupt__"]
    assert (pause.value["kind"], pause.value["agent"]) == ("approval", "B")
    (pause,) = graph.invoke(Command(resume="yes"), thread())["__interrupt__"]
    result = graph.invoke(Command(resume="Good."), thread())
    assert speakers(result) == "ABTP" and contents(result)[1:3] == ["Got 66", "Got 67"]


def test_two_approvals_of_one_round_are_answered_one_by_one_from_the_command_line(cli, server):
    agents = [{"name": name, "tools": ["calculator"], "approve_tools": True} for name in "AB"]
    write("team.yaml", str({"agents": agents, "speaker_selection_method": "parallel", "max_round": 2}))
    call = '{"tool": "calculator", "arguments": {"expression": "2 + 2"}}'
    server.script = Script(speak=lambda asked: asked.last if asked.messages[-1]["role"] == "tool" else call)
    first = cli("chat", "team.yaml", "Go.", "--json").json["interrupt"]["agent"]
    assert cli("resume", "last", "--reply", "yes", "--json").json["interrupt"]["agent"] != first
    said = {each["name"]: each["content"] for each in cli("resume", "last", "--reply", "no", "--json").json["messages"]}
    assert said.pop(first) == "4" and "refused" in said.popitem()[1]


def test_rules_of_order_are_refused_under_parallel():
    with pytest.raises(InputError, match="every agent replies"):
        talk(
            Script(),
            {"agents": [{"name": "A", "handoffs": ["B"]}, {"name": "B"}], "speaker_selection_method": "parallel"},
        )


def order(item: str, context_variables: dict):
    context_variables["basket"].append(item)
    return f"{len(context_variables['basket'])} for {context_variables['user']}"


def shop(*tools, **rules):
    clerk = Agent("A", 'Serve {user}.\nThe basket has {basket}.\nReply as {"json": 1} or {other}.', tools=list(tools))
    return team([clerk, "B"], context_variables={"user": "Ann {basket}", "basket": []}, **rules)


def test_a_system_message_names_variables_and_a_tool_reads_and_updates_them(store):
    script = Script(
        speak=[calls(("order", {"item": "tea"}), ("order", {"item": "jam"})), "Ordered.", "More?", "No.", "Bye."]
    )
    members = shop(order, max_round=3)
    graph = build_graph(script.model, store, team=members)
    result = graph.invoke({"message": "Go."}, thread())
    assert result["context_variables"] == {"user": "Ann {basket}", "basket": ["tea", "jam"]}
    assert [use["result"] for use in result["messages"][1]["tool_uses"]] == ["1 for Ann {basket}", "2 for Ann {basket}"]
    assert members.context_variables["basket"] == []
    first, later = script.asked[0], script.asked[3]
    assert 'Serve Ann {basket}.\nThe basket has [].\nReply as {"json": 1} or {other}.' in first.text
    assert later.messages[0] == first.messages[0] and 'The basket has ["tea", "jam"].' in later.last
    assert graph.invoke({"message": "Again."}, thread())["context_variables"]["basket"] == ["tea", "jam"]


def test_a_tool_in_langgraphs_manner_reads_the_state_and_returns_a_command():
    def rename(runtime: ToolRuntime):
        answer = ToolMessage("Renamed.", tool_call_id=runtime.tool_call_id)
        user = runtime.state["context_variables"]["user"].upper()
        return Command(update={"context_variables": {"user": user}, "messages": [answer]})

    result = talk(Script(speak=[calls(("rename", {})), "Done."]), shop(rename, max_round=1))
    assert result["context_variables"] == {"user": "ANN {BASKET}", "basket": []}


def test_no_update_is_lost_among_agents_side_by_side():
    script = Script(
        speak=lambda asked: "Done." if asked.messages[-1]["role"] == "tool" else calls(("order", {"item": asked.agent}))
    )
    members = panel(
        [Agent(name, tools=[order]) for name in "ABC"], max_round=3, context_variables={"user": "", "basket": []}
    )
    assert talk(script, members)["context_variables"]["basket"] == ["A", "B", "C"]


def collect(item: str, context_variables: dict):
    context_variables.setdefault("basket", []).append(item)
    return "Done."


@pytest.mark.parametrize("form", ["alone", "in a sequence", "around an inner team"])
def test_no_update_is_lost_where_the_variables_start_empty(form):
    clerk = Agent("A", tools=[collect])
    members = {
        "alone": team([clerk], max_round=1, context_variables={}),
        "in a sequence": {"chats": [{"team": team([clerk], max_round=1, context_variables={})}]},
        "around an inner team": team([Agent("T", team=team([clerk], max_round=1))], max_round=1, context_variables={}),
    }
    script = Script(speak=[calls(("collect", {"item": "tea"}), ("collect", {"item": "jam"})), "Done."])
    assert talk(script, members[form])["context_variables"] == {"basket": ["tea", "jam"]}


def test_an_input_sets_variables_for_its_run():
    script = Script(speak="Hello.")
    result = build_graph(script.model, team=shop(max_round=1)).invoke(
        {"message": "Go.", "context_variables": {"user": "Bo"}}
    )
    assert result["context_variables"] == {"user": "Bo", "basket": []} and "Serve Bo." in script.asked[0].text


def test_a_selector_prompt_adds_a_rule_or_is_the_whole_question():
    script = Script(select="C", speak="Hm.")
    talk(script, team(selector_prompt="Let {lead} speak first.", context_variables={"lead": "C"}, max_round=1))
    assert "Let C speak first." in script.asked[0].text and "User: Begin." not in script.asked[0].messages[0]["content"]
    result = talk(script, team(selector_prompt="{roles}|{participants}|{history}|{other}", max_round=1))
    (asked,) = script.of("select")[1].messages
    assert asked["content"].startswith("- A: \n- B: \n- C: |A, B, C|User: Begin.") and speakers(result) == "C"
