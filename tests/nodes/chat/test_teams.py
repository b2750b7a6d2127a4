"""Hand-offs, teams as agents, chats in sequence, typed replies and summaries."""

import json
from pathlib import Path

import pytest
from langgraph.types import Command
from pydantic import BaseModel, Field

from tercet import Agent, Team, TercetError
from tercet.graphs.chat import build_graph
from tests.conftest import thread, write
from tests.nodes.chat.teams import calls, contents, speakers, talk, team, tool_call
from tests.scripted import Script

SCORE = {"type": "object", "properties": {"score": {"type": "integer", "maximum": 5}}, "required": ["score"]}


class Score(BaseModel):
    score: int = Field(le=5)


def test_a_handoff_chooses_the_next_speaker_without_the_selector():
    made = calls(("calculator", {"expression": "2"}), ("transfer_to_C", {}), ("transfer_to_B", {}), text="Over to C.")
    first = Agent("A", handoffs=["B", "C"], tools=["calculator"])
    result = talk(script := Script(speak=[made, "Here."]), team([first, "B", "C"], first_speaker="A", max_round=2))
    _, handed, answer = result["messages"]
    assert (handed["content"], handed["handoff"], answer["name"], answer["chosen_by"]) == (
        "Over to C.",
        "C",
        "C",
        "handoff",
    )
    assert [use["result"] for use in handed["tool_uses"]][:2] == ["2", "Transferred to C."]
    assert handed["tool_uses"][2]["failed"] and len(script.asked) == 2


def test_the_support_desk_asks_before_a_refund_and_a_follow_up_stays_with_billing(cli, server):
    refund = tool_call("record_refund", order=1042, amount=25)
    server.script = Script(speak=[tool_call("transfer_to_Billing"), refund, "Refunded.", "In five days."])
    assert cli("chat", "support").returncode == 3 and not Path("refunds.csv").exists()
    result = cli("resume", "last", "--reply", "yes", "--json").json
    assert (result["stop_reason"], contents(result)[1:]) == ("answered", ["Transferred to Billing.", "Refunded."])
    assert Path("refunds.csv").read_text().endswith(",1042,25.00\n")
    result = cli("resume", "last", "--reply", "When?", "--json").json
    assert [each["name"] for each in result["messages"][2:]] == ["Billing", "User", "Billing"]
    assert result["usage"]["calls"] == 4


def test_a_person_who_is_handed_the_conversation_gives_it_back(store):
    members = team(
        [Agent("A", handoffs="Me"), Agent("Me", human_input_mode="ALWAYS")], speaker_selection_method="handoff"
    )
    graph = build_graph(
        Script(speak=[calls(("transfer_to_Me", {}), text="Which?"), "Done."]).model, store, team=members
    )
    graph.invoke({"message": "Go."}, thread())
    assert contents(graph.invoke(Command(resume="That."), thread())) == ["Go.", "Which?", "That.", "Done."]


def test_a_team_as_an_agent_shares_the_budget_and_shows_only_its_summary(store):
    script = Script(speak=["Draft.", "Too vague.", "Too long.", "Shorten it.", "Final."])
    graph = build_graph(script.model, store, team="writer", max_calls=2)
    assert graph.invoke({}, thread())["__interrupt__"][0].value["kind"] == "budget"
    (task,) = graph.get_state(thread(), subgraphs=True).tasks
    assert task.state.values["messages"][-1]["content"] == "Too vague."
    result = graph.invoke(Command(resume={"max_calls": 5}), thread())
    assert contents(result)[1:] == ["Draft.", "Shorten it.", "Final."]
    assert [each["name"] for each in result["messages"][2]["deliberation"]] == ["Reader", "Stylist", "Editor"]
    assert "Writer: Draft." in script.asked[1].text and "Too vague." not in script.asked[-1].text
    assert result["usage"]["calls"] == len(script.asked) == 5


def test_an_inner_team_has_its_own_models_callables_and_files():
    own = Script(speak="```sh\necho 1 > made\n```")
    inner = Team(
        [Agent("A", model=own.model), Agent("X", code_execution_config=True)], is_termination_msg=lambda m: "files" in m
    )
    result = talk(script := Script(), team([Agent("T", team=inner)], max_round=1))
    assert (result["files"], len(own.asked), len(script.asked)) == ({"made": "1\n"}, 1, 0)


def test_chats_in_sequence_carry_their_summaries_and_nothing_else(cli, server):
    write("teams/facts.yaml", "agents: [name: A, name: B]\nmax_round: 2")
    write(
        "teams/all.yaml",
        "chats:\n- {team: facts.yaml, message: Find facts.}\n- team: joke\n- {team: facts.yaml, message: Judge.}",
    )
    server.script = script = Script(speak=["Aside.", "Owls hunt.", "A pun.", "Hm.", "Good.", "More.", "Best."])
    result = cli("chat", "teams/all.yaml", "Owls", "--json").json
    assert [each["summary"] for each in result["chats"]] == ["Owls hunt.", "A pun.", "Good."]
    assert (contents(result)[0], result["summary"], result["usage"]["calls"]) == ("Owls", "Good.", 5)
    assert script.asked[0].last == "User: Owls\n\nFind facts."
    assert script.asked[2].last.startswith("User: Owls\n") and "Aside." not in script.asked[2].text
    assert script.asked[3].last == "User: Judge.\n\nContext, from the earlier chats:\nOwls hunt.\n\nA pun."
    result = cli("resume", "last", "--reply", "Why?", "--json").json
    assert [each["summary"] for each in result["chats"]] == ["Owls hunt.", "A pun.", "Best."]


@pytest.mark.parametrize("schema", [SCORE, Score])
@pytest.mark.parametrize("tools", [[], ["calculator"]])
def test_a_typed_reply_is_checked_and_asked_for_again(schema, tools):
    script = Script(speak=["Fine.", '{"score": 9}', 'Here:\n```json\n{"score": 4}\n```'])
    said = talk(script, team([Agent("A", output_schema=schema, tools=tools)], max_round=1))["messages"][-1]
    assert said["data"] == json.loads(said["content"]) == {"score": 4} and said["cut"].startswith("Here:")
    assert "score" in script.asked[0].messages[0]["content"] and "5" in script.asked[-1].last


def test_a_reply_that_never_meets_its_schema_stops_the_run_and_a_resume_asks_anew(store):
    script = Script(speak=["a", "b", "c", '{"score": 1}'])
    graph = build_graph(script.model, store, team=team([Agent("A", output_schema=SCORE)], max_round=1))
    with pytest.raises(TercetError, match="A gave no reply that meets its output_schema"):
        graph.invoke({"message": "Go."}, thread())
    result = graph.invoke(None, thread())
    assert (result["messages"][-1]["data"], result["usage"]["calls"], len(script.asked)) == ({"score": 1}, 4, 4)


def test_an_agents_temperature_and_a_summary_prompt(server):
    members = team(
        [Agent("A", temperature=0), Agent("B", temperature=0.9)], max_round=2, summary_prompt="As {a} haiku."
    )
    result = build_graph(team=members, temperature=0.5).invoke({"message": "Go."})
    assert [request["body"]["temperature"] for request in server.chats] == [0, 0.9, 0.5]
    assert result["summary"] == "They agreed." and server.script.asked[-1].last.endswith("\n\nAs {a} haiku.")


def test_a_running_summary_stands_for_all_that_left_the_window():
    replies = [f"Fact {n}. " + "word " * 30 for n in range(40)]
    script = Script(speak=replies, memory=lambda asked: f"Summary {len(script.of('memory'))}.")
    result = talk(script, team("AB", max_round=40, running_summary=True), context_window=1200)
    notes, last = script.of("memory"), script.asked[-1].text
    assert len(speakers(result)) == 40 and 2 <= len(notes) <= 5
    assert f"Summary {len(notes)}." in last and "Summary 1." in notes[1].text
    assert all(sum(f"Fact {n}." in text for text in [last, *(note.text for note in notes)]) == 1 for n in range(39))
    assert not any("left out" in asked.text for asked in script.asked)
