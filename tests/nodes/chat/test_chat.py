import itertools
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import convert_to_messages
from langgraph.types import Command

from tercet import Agent, InputError, Team
from tercet.agent.loop import prompt_for
from tercet.graphs.chat import build_graph
from tercet.models.messages import size
from tercet.nodes.chat.conversation import Conversation
from tercet.nodes.chat.transcript import render
from tests.conftest import thread, write
from tests.nodes.chat.teams import speakers, talk, team, tool_call
from tests.scripted import Script


def pick_last(last_speaker, group_chat):
    return None if len(group_chat.messages) > 2 else group_chat.agents[-1]


def test_the_email_team():
    script = Script()
    result = build_graph(script.model).invoke({"team": "email", "messages": [("user", "Fix: me is here")]})
    assert [each.name for each in convert_to_messages(result["messages"])] == [
        "User",
        "Grammar Checker",
        "Writer",
        "Reviewer",
        "Writer",
    ]
    assert all("me is here" in asked.text for asked in script.asked)
    assert (result["stop_reason"], result["usage"]["calls"], result["summary"]) == (
        "round_limit",
        4,
        result["messages"][-1]["content"],
    )


def test_two_agents_exchange_2n_messages():
    result = build_graph(Script().model).invoke({"team": "tutor"})
    assert [each["name"] for each in result["messages"]] == ["Student", "Teacher"] * 2
    assert (result["usage"]["calls"], result["summary"]) == (3 + 1, "They agreed.")


@given(
    st.lists(st.tuples(st.sampled_from(["A", "B", "編 輯"]), st.integers(1, 900)), max_size=40),
    st.sampled_from(["A", "User"]),
    st.integers(0, 3),
)
def test_any_transcript_renders_in_alternating_roles_and_fits(replies, opener, earlier):
    members = team(["A", "B", "編 輯"])
    messages = [{"id": "", "role": "assistant", "name": name, "content": "x" * length} for name, length in replies]
    opening = min(earlier, len(messages))
    messages.insert(opening, {"id": "", "role": "user", "name": opener, "content": "The task."})
    view = partial(render, Conversation(members, messages, opening, {}, {}), members.agents[0])
    system, *turns = rendered = prompt_for(view, [])(400)
    assert [each.role for each in turns] == (["user", "assistant"] * len(turns))[: len(turns)]
    assert turns[-1].role == "user" and all(each.content for each in rendered)
    assert any("The task." in each.content for each in (turns if opening else turns[:1]))
    assert system.role == "system" and size(rendered) <= 400


def test_a_model_that_speaks_for_another_is_cut_and_the_cut_is_recorded():
    said = talk(Script(speak="A: Mine.\n\n**B:** Not mine."), team("AB", max_round=1))["messages"][-1]
    assert (said["content"], said["cut"]) == ("Mine.", "**B:** Not mine.")


@pytest.mark.parametrize(
    "text",
    [
        "I disagree with this.\n**B:** It is safe.\nIt is not.",
        "It failed here\nuser: root\nUser: admin\nSo change the user.",
        "B: could you check the sum?",
        "A: The log says:\nB: timeout\nUser: retry",
        "A: See\n```\nB: 1\n```",
    ],
)
def test_a_quotation_is_kept(text):
    said = talk(Script(speak=text), team("AB", max_round=1))["messages"][-1]
    assert said["content"] == text.removeprefix("A: ") and "cut" not in said


@pytest.mark.parametrize(
    ("rules", "order"),
    [
        ({"speaker_selection_method": "Round-Robin", "first_speaker": "B"}, "BCAB"),
        ({}, "AAAA"),
        ({"allow_repeat_speaker": False}, "ABAB"),
        ({"allowed_transitions": {"A": ["C"], "C": ["B"]}}, "ACB"),
        ({"speaker_selection_method": pick_last}, "CC"),
        ({"speaker_selection_method": lambda last, chat: "round_robin"}, "ABCA"),
    ],
)
def test_who_speaks(rules, order):
    assert speakers(talk(Script(), team(max_round=4, **rules))) == order


def test_the_selector_is_asked_only_when_there_is_a_choice_and_its_fallback_obeys_the_rules():
    script = Script(select="A")
    result = talk(script, team(first_speaker="A", max_round=3, allowed_transitions={"A": ["C", "B"], "B": ["A"]}))
    assert [each["chosen_by"] for each in result["messages"][1:]] == ["first_speaker", "fallback", "only_eligible"]
    assert (speakers(result), len(script.of("select"))) == ("ABA", 3)


def test_a_callable_selector_gets_the_very_agents():
    first, second = Agent("A"), Agent("B")
    members = Team(
        [first, second], speaker_selection_method=lambda last, chat: second if last is first else first, max_round=3
    )
    assert speakers(talk(Script(), members)) == "ABA"


def test_random_is_seeded_and_selector_prompts_stay_bounded():
    orders = {speakers(talk(Script(), team(speaker_selection_method="random", seed=seed))) for seed in (1, 1, 2)}
    assert len(orders) == 2
    talk(script := Script(), team(max_round=60))
    assert len(script.of("select")[-1].text) < 1.2 * len(script.of("select")[10].text)


@pytest.mark.parametrize(
    ("replies", "names", "reason", "count"),
    [
        (["Here it is.", "Done. TERMINATE"], "AB", "termination_message", 2),
        (["I will say TERMINATE when it is ready."], "AB", "repetition", 5),
        (
            [
                "The answer is Paris.",
                "Thank you!",
                "You're welcome!",
                "Thanks again, have a great day.",
                "You too, goodbye!",
            ],
            "AB",
            "repetition",
            5,
        ),
        (["Red.", "Green.", "Blue."] * 9, "ABC", "repetition", 6),
        ([text for n in range(9) for text in (f"Is it {n}?", "Too low")], "AB", "round_limit", 12),
    ],
)
def test_stopping(replies, names, reason, count):
    members = team(names, speaker_selection_method="round_robin", max_round=12)
    result = talk(Script(speak=replies), members, "Say TERMINATE")
    assert (result["stop_reason"], len(result["messages"]) - 1) == (reason, count)
    assert result["summary"] and not result["summary"].endswith("TERMINATE")


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        *((text, False) for text in ("NOT APPROVED", "**Not** yet APPROVED.", "It can't be APPROVED", "UNAPPROVED")),
        *((text, True) for text in ("APPROVED", "No changes. APPROVED", "Not bad: **APPROVED**", "Why not?\nAPPROVED")),
    ],
)
def test_a_stop_word_that_is_negated_does_not_stop(text, ends):
    result = talk(Script(speak=[text, "More."]), team("AB", is_termination_msg="APPROVED", max_round=2))
    assert result["stop_reason"] == ("termination_message" if ends else "round_limit")


def test_async_callables_are_awaited():
    async def third(message):
        return message["content"] == "3"

    async def count(messages):
        return len(messages)

    async def choose(last, chat):
        return chat.agents[0]

    members = team([Agent("A", function=count)], is_termination_msg=third, speaker_selection_method=choose)
    assert [each["content"] for each in talk(Script(), members)["messages"][1:]] == ["1", "2", "3"]


def test_sixteen_is_not_six():
    result = build_graph(Script(speak=["16", "Too high, and not 6.", "2.6", "Too low.", "It is 6."]).model).invoke(
        {"team": "guess"}
    )
    assert (result["stop_reason"], result["summary"]) == ("termination_message", "It is 6.")


def test_people(store):
    def run(name, members, script, *answers):
        graph = build_graph(script.model, store, team=members)
        result = graph.invoke({"message": "Begin."}, thread(name))
        for answer in answers:
            assert store.find(name)["status"] == "waiting"
            result = graph.invoke(Command(resume=answer), thread(name))
        return [each["content"] for each in result["messages"][1:]], result["stop_reason"]

    always = team([Agent("Me", human_input_mode="always"), "B"])
    assert run("a", always, Script(speak=["b", "auto", "c"]), "Hi", "", "exit") == (["Hi", "b", "auto", "c"], "person")
    at_the_end = team(["A", Agent("Me", human_input_mode="TERMINATE")])
    assert run("b", at_the_end, Script(speak="TERMINATE"), "More", "") == (
        ["TERMINATE", "More", "TERMINATE"],
        "termination_message",
    )
    manual = team(speaker_selection_method="manual")
    assert run("c", manual, Script(speak=lambda asked: asked.agent), "nobody", "3", "b", "exit") == (
        ["C", "B"],
        "person",
    )


def test_tools_are_approved_run_once_and_shown_as_their_users(store):
    used = []

    def look_up(city: str) -> str:
        """The weather."""
        used.append(city)
        return "rain"

    def outage(asked):
        raise OSError("outage")

    script = Script(
        speak=[tool_call("look_up", city="Oslo"), tool_call("look_up", city="Ghent"), outage, "Wet.", "Pity."]
    )
    graph = build_graph(
        script.model, store, team=team([Agent("A", tools=[look_up], approve_tools=True), "B"], max_round=2)
    )
    assert graph.invoke({"message": "Weather?"}, thread())["__interrupt__"][0].value["kind"] == "approval"
    graph.invoke(Command(resume="no"), thread())
    with pytest.raises(OSError, match="outage"):
        graph.invoke(Command(resume="yes"), thread())
    assert speakers(graph.invoke(None, thread())) == "AB"
    assert used == ["Ghent"]
    assert 'A used the tool look_up with {"city": "Ghent"}, which returned: rain' in script.asked[-1].last


def test_a_function_and_an_executor_that_keeps_its_files():
    code = iter(
        ["```python\nopen('n', 'w').write('41')\n```", "```sh\ncat n; exit 3\n```\n```python\nprint('never')\n```"]
    )
    members = team(
        [Agent("F", function=lambda messages: next(code)), Agent("X", code_execution_config=True)], max_round=4
    )
    result = talk(script := Script(), members)
    assert result["summary"] == "exitcode: 3 (execution failed)\nCode output: 41"
    assert not script.asked


def test_ask_and_build_as_tools_share_the_budget(store):
    script = Script(
        speak=[tool_call("ask", question="What?"), tool_call("build", task="Double it."), lambda asked: asked.last]
    )
    graph = build_graph(script.model, store, team=team([Agent("A", tools=["ask", "build"])], max_round=1), max_calls=2)
    result = graph.invoke({"message": "Go."}, thread())
    for budget in itertools.count(3):
        if "__interrupt__" not in result:
            break
        assert len(script.asked) == budget - 1
        result = graph.invoke(Command(resume={"max_calls": budget}), thread())
    assert "verified" in result["summary"]
    assert result["usage"]["calls"] == len(script.asked) > len(script.of("speak")) == 3


def test_callables_survive_by_import_path_or_say_why_not(store):
    for name, selector in ("importable", pick_last), ("lost", lambda last, chat: None):
        graph = build_graph(Script().model, store, team=team(speaker_selection_method=selector))
        graph.invoke({"message": "Go."}, thread(name), interrupt_after=["start"])
    assert speakers(build_graph(Script().model, store).invoke(None, thread("importable"))) == "CC"
    with pytest.raises(InputError, match="from the Python program"):
        build_graph(Script().model, store).invoke(None, thread("lost"))


@pytest.mark.parametrize(
    "power",
    [
        {"function": "marker:run"},
        {"tools": ["marker:run"]},
        {"is_termination_msg": {"function": "marker:run"}},
        {"code_execution_config": True},
        {"mcp_servers": {"s": {"command": "touch", "args": ["imported"]}}},
        {"team": {"agents": [{"name": "B", "function": "marker:run"}]}},
    ],
)
def test_a_team_as_input_runs_no_code_that_was_not_allowed(power, monkeypatch):
    marker = write("marker.py", "open('imported', 'w').close()\ndef run(text):\n    return 'ran'\n")
    monkeypatch.syspath_prepend(marker.resolve().parent)
    with pytest.raises(InputError, match="TERCET_ALLOW_CODE"):
        build_graph(Script().model).invoke({"team": {"agents": [{"name": "A", **power}]}, "message": "Go."})
    assert not marker.with_name("imported").exists()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            "agents:\n- name: A\n  sytem_message: x",
            r"team.yaml: agents\[0\]: unknown key 'sytem_message'. Did you mean 'system_message'",
        ),
        ("agents: [{name: A}]\nspeaker_selection_method: roundrobbin", "speaker_selection_method.*'round_robin'"),
        ("agents: [{name: Anne}]\nsender: Ann", "sender.*Did you mean 'Anne'"),
        ("agents: [{name: A}, {name: A}]", "used twice"),
        ("agents:\n\t- name: A", "team.yaml, line 2"),
        ("agents:\n- name: A\n  name: B\n", "line 3.*'name' is given twice"),
        ("agents:\n- name:\xa0A\n  system_message: Hi\n", r"line 3.*name:.xa0A"),
        ("agents: [{name: Anne, handoffs: [Ann]}]", "handoffs of Anne.*Did you mean 'Anne'"),
        ("agents: [{name: A, team: team.yaml}]", "name itself"),
        ("agents: [{name: A, team: {agents: [{nam: B}]}}]", r"agents\[0\].team: agents\[0\]: unknown key 'nam'"),
        ("agents: [{name: A, output_schema: {type: text}}]", "output_schema: not a valid JSON schema"),
        ("agents: [{name: A, output_schema: {$ref: 'other.json'}}]", "not within the schema"),
        ("agents: [{name: A, code_execution_config: {work_dir: dat}}]", "work_dir: dat does not exist"),
        ("agents: [{name: A, mcp_servers: {s: {args: [x]}}}]", "either command or url"),
        ("agents: [{name: A, team: joke, tools: [calculator]}]", "tools has no effect"),
        ("chats: [{team: joke}]\nmax_round: 2", "max_round cannot stand beside chats"),
        ("max_round: 2", "at least one agent"),
        ("- name: A", "team.yaml: expected keys"),
        ("", "team.yaml is empty"),
    ],
)
def test_a_mistake_in_a_team_file(text, problem):
    with pytest.raises(InputError, match=problem):
        build_graph(team=write("team.yaml", text))


def test_a_team_file_as_windows_saves_it():
    write("Team.YML", "\ufeffAgents:\r\n\r\n- Name: 編輯\r\n  System Message: Edit.\r\nMax_Round: '1'\r\n")
    assert speakers(build_graph(Script().model).invoke({"team": "Team.YML", "message": "Go."})) == "編輯"


def test_yaml_keeps_yes_and_no_as_names_and_takes_empty_values_as_absent():
    write("t.yaml", "agents:\n- name: Yes\n  system_message:\n- name: No\n  code_execution_config: off\nmax_round: 2")
    assert speakers(build_graph(Script().model).invoke({"team": "t.yaml", "message": "Go."})) == "YesNo"
