import asyncio
import threading
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from markdown_it import MarkdownIt

from tercet import InputError, TercetError
from tercet.graphs.rewoo import build_graph
from tercet.runs.views.ask import markdown_report
from tests.conftest import cases, thread, write
from tests.loopback import Status
from tests.nodes.rewoo.conftest import RIVER, ask
from tests.scripted import Script, plan


@pytest.mark.parametrize("case", [case for case in cases("plans") if "last_output" in case], ids=lambda c: c["case"])
def test_references_keep_their_meaning(case):
    assert ask(Script(), plan=case["plan"])["steps"][-1]["output"] == case["last_output"]


def test_a_short_value_goes_into_later_steps_and_citations_are_checked(docs):
    script = Script(
        plan=plan(("Search", "river through Ghent"), ("LLM", "How long is #E1?")), solve="The Scheldt [1][8]."
    )
    result = ask(script, docs=docs)
    assert result["steps"][1]["input"] == script.of("other")[0].text == "How long is the Scheldt?"
    assert result["answer"] == "The Scheldt [1]."
    assert result["sources"][0]["location"].endswith("ghent.md, lines 1-3")
    assert "8" in result["notes"][0]
    assert ask(script, docs=docs, short=True)["answer"] == "The Scheldt."


@pytest.mark.parametrize("asynchronous", [False, True])
def test_independent_steps_run_at_once(asynchronous):
    barrier = threading.Barrier(8, timeout=20)
    script = Script(plan=plan(*(("LLM", f"step {n}") for n in range(24))), other=lambda asked: str(barrier.wait()))
    graph, inputs = build_graph(script.model), {"question": "All?"}
    result = asyncio.run(graph.ainvoke(inputs)) if asynchronous else graph.invoke(inputs)
    assert [step["status"] for step in result["steps"]] == ["ok"] * 24


def test_a_failed_step_sinks_only_what_depends_on_it():
    script = Script()
    result = ask(script, plan="#E1 = Calculator[1 / 0]\n#E2 = LLM[Use #E1]\n#E3 = LLM[Use #E2]\n#E4 = Calculator[2]")
    assert [step["status"] for step in result["steps"]] == ["error", "skipped", "skipped", "ok"]
    assert not any("division" in asked.text for asked in script.asked)


def test_a_plan_is_followed_by_others_while_evidence_is_missing_up_to_the_limit(docs):
    script = Script(plan=[plan(("Search", animal)) for animal in ("zebras", "okapis", "tapirs", "yaks")])
    result = ask(script, "Zebras?", docs=docs)
    assert [(step["id"], step["status"]) for step in result["steps"]] == [(f"E{n}", "empty") for n in (1, 2, 3)]
    assert (len(script.of("plan")), len(script.of("search")), result["sources"]) == (3, 0, [])
    assert "own knowledge" in result["answer"] and "[1]" not in result["answer"]


def test_what_the_solver_misses_goes_to_the_planner(docs):
    write("docs/rivers.md", "The Scheldt is 350 km long.")
    script = Script(
        plan=[plan(("Read", "ghent.md")), plan(("Read", "rivers.md"))],
        solve=[f"{RIVER} [1].\nMISSING: the length of the Scheldt", "The Scheldt is 350 km long [2]."],
    )
    result = ask(script, "How long is Ghent's river?", docs=docs)
    assert "the length of the Scheldt" in script.of("plan")[1].last
    assert (result["answer"], result["partial"]) == ("The Scheldt is 350 km long [2].", False)


@pytest.mark.parametrize(("further", "solves"), [([plan()], 1), ([plan(("List", "*")), plan(("Grep", "km"))], 3)])
def test_what_no_plan_finds_makes_the_answer_partial(docs, further, solves):
    script = Script(plan=[plan(("Read", "ghent.md")), *further], solve=f"{RIVER} [1].\n\n**MISSING:** its length.")
    result = ask(script, docs=docs)
    assert result["answer"] == f"{RIVER} [1].\n\nThis answer is partial: the evidence lacks its length."
    assert result["partial"] and len(script.of("solve")) == solves
    assert any("limit" in note for note in result["notes"]) == (solves == 3)


def test_an_identical_step_runs_once_and_a_plan_that_cannot_work_goes_back(docs):
    searches = [("Search", "Ghent river")] * 22
    script = Script(plan=[plan(*searches, ("Calculator", "None")), plan(*searches, ("LLM", "#E1")), plan(*searches)])
    result = ask(script, docs=docs)
    assert ([step["id"] for step in result["steps"]], len(script.of("search"))) == (["E1"], 1)
    assert "not arithmetic" in script.of("plan")[1].last and "no instruction" in script.of("plan")[2].last


def test_only_the_checked_answer_reaches_the_stream_of_messages(docs):
    script = Script(plan=plan(("Search", "Ghent"), ("LLM", "Spell #E1")), solve=f"{RIVER} [9].")
    streamed = build_graph(script.model).stream({"question": "Which?", "docs": docs}, stream_mode="messages")
    assert [(message.name, message.text) for message, _ in streamed] == [("Solver", f"{RIVER} [1].")]


def test_a_bad_plan_is_repaired_a_bounded_number_of_times():
    script = Script(plan="#E1 = Oracle[x]")
    result = ask(script)
    assert len(script.of("plan")) == 3 and "unknown tool" in script.of("plan")[1].last
    assert "no usable plan" in result["notes"][0] and "--search wikipedia" in result["notes"][-1]
    with pytest.raises(InputError, match="Search needs --docs"):
        ask(script, plan="#E1 = Search[x]")


def test_the_user_edits_the_plan(store):
    graph = build_graph(Script().model, store)
    assert (
        "#E3 = Calculator"
        in graph.invoke({"question": "Q?", "review_plan": True}, thread())["__interrupt__"][0].value["plan"]
    )
    assert (
        "not defined" in graph.invoke(Command(resume="#E1 = LLM[#E9]"), thread())["__interrupt__"][0].value["question"]
    )
    assert [step["output"] for step in graph.invoke(Command(resume="#E1 = Calculator[2*4]"), thread())["steps"]] == [
        "8"
    ]


def test_any_tool_is_a_worker():
    def shout(text: str) -> str:
        """Upper case."""
        return text.upper()

    def repeat(text: str, times: int) -> str:
        return text * times

    text = '#E1 = shout[hi]\n#E2 = repeat[{"text": "#E1", "times": 2}]\n#E3 = repeat[nonsense]\n#E4 = sleep[0]'
    steps = ask(Script(), plan=text, options={"tools": [shout, repeat, "sleep"]})["steps"]
    assert [step["status"] for step in steps] == ["ok", "ok", "error", "ok"]
    assert steps[1]["output"] == "HIHI"


def test_an_unreadable_file_is_named_and_secrets_are_not_read(docs, tmp_path):
    write("docs/broken.pdf", "not a PDF")
    write("docs/.env", "RIVER=secret")
    Path("docs/link.txt").symlink_to(write(tmp_path / "outside.txt", "A river elsewhere."))
    result = ask(Script(plan=plan(("Search", "river"))), docs=docs)
    assert "broken.pdf" in result["notes"][0]
    assert len(result["sources"]) == 1


@pytest.mark.parametrize("refusal", [Status(403), Status(400, {"message": "Not enough credits"}), Status(432)])
def test_a_bad_key_or_spent_credit_is_an_error(server, monkeypatch, refusal):
    monkeypatch.setenv("SERPER_API_KEY", "s")
    server.routes["/s"] = refusal
    with pytest.raises(TercetError, match="SERPER_API_KEY"):
        ask(Script(), plan="#E1 = Search[x]", options={"search_urls": {"serper": f"{server.url}/s"}})
    assert len(server.requests) == 1


def test_a_web_result_is_a_source(server, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "s")
    server.routes["/s"] = {"answerBox": {"answer": "Scheldt"}, "organic": [{"title": "S", "link": "https://s.example"}]}
    result = ask(Script(), plan="#E1 = Search[x]", options={"search_urls": {"serper": f"{server.url}/s"}})
    assert result["sources"][0]["text"] == "Scheldt"


@pytest.mark.parametrize("answer", [False, "no", {"type": "reject"}, 0, []])
def test_a_refused_plan_runs_nothing(answer):
    script = Script()
    graph = build_graph(script.model, InMemorySaver())
    graph.invoke({"question": "Q?", "review_plan": True}, thread())
    result = graph.invoke(Command(resume=answer), thread())
    assert (result["stop_reason"], result["basis"], len(script.asked)) == ("refused", "none", 1)
    assert {step["status"] for step in result["steps"]} == {"skipped"}


@pytest.mark.parametrize("answer", [True, "", "Yes.", {"type": "approve"}])
def test_an_approved_plan_runs(answer):
    graph = build_graph(Script().model, InMemorySaver())
    graph.invoke({"question": "Q?", "review_plan": True}, thread())
    assert graph.invoke(Command(resume=answer), thread())["steps"][-1]["output"] == "42"


def test_a_plan_that_crashes_in_a_later_wave_resumes_exactly():
    crashes = [RuntimeError("crash")]

    def reply(asked):
        if asked.last == "c <b <a>>" and crashes:
            raise crashes.pop()
        return f"<{asked.last}>"

    script = Script(other=reply)
    graph = build_graph(script.model, InMemorySaver())
    text = "#E1 = LLM[slow]\n#E2 = LLM[a]\n#E3 = LLM[b #E2]\n#E4 = LLM[c #E3]"
    with pytest.raises(Exception, match="crash"):
        graph.invoke({"question": "Q?", "plan": text}, thread())
    result = graph.invoke(None, thread())
    assert [step["output"] for step in result["steps"]] == ["<slow>", "<a>", "<b <a>>", "<c <b <a>>>"]
    assert sorted(asked.last for asked in script.of("other")) == ["a", "b <a>", "c <b <a>>", "c <b <a>>", "slow"]
    assert result["usage"]["calls"] == 5


@pytest.mark.parametrize(
    ("reply", "status"),
    [("It means Not Found", "ok"), ("Not Found", "ok"), ("NOT FOUND", "empty"), ("Unknown.", "empty")],
)
def test_not_found_can_be_the_answer(reply, status):
    write("codes.txt", "Status 404 means Not Found.")
    assert ask(Script(search=reply), docs="codes.txt", plan="#E1 = Search[404]")["steps"][0]["status"] == status


def test_a_capable_model_gets_whole_passages_as_its_window_allows_and_no_examples(many):
    shown = {}
    for window in (4096, 65536):
        script = Script(plan=plan(("Search", "otters")))
        result = ask(script, "What do otters do?", {"context_window": window}, docs=many)
        assert all(source["text"] in script.of("solve")[0].text for source in result["sources"])
        assert not any(word in asked.text for asked in script.asked for word in ("Danube", "Lovelace"))
        shown[window] = script.of("search")[0].text.count("swim"), len(result["sources"])
    assert shown == {4096: (3, 10), 65536: (10, 20)}


def test_a_steps_passages_are_the_first_sources_and_the_best_comes_first(many):
    result = ask(Script(plan=plan(("Search", "pond3 swim"))), "Where is pond3, and pond9 End9?", docs=many)
    ranked = ask(Script(), "Where is pond3, and pond9 End9?", docs=many, plan="#E1 = Search[pond3 swim]")["sources"]
    assert "pond3 " in ranked[0]["text"]
    assert [each["text"] for each in result["sources"][: len(ranked)]] == [each["text"] for each in ranked]


def test_inventions_are_removed_with_a_note(docs):
    said = "The river through Ghent is the Scheldt [1] (https://fake.example).\n\nReferences:\n[1] Smith (2020)."
    result = ask(Script(solve=said), docs=docs, plan="#E1 = Search[Ghent]")
    assert result["answer"] == "The river through Ghent is the Scheldt [1] (link removed)."
    assert "references" in result["notes"][0] and "link" in result["notes"][1]


@pytest.mark.parametrize(
    "hostile",
    [
        "\\<img src=x onerror=alert(1)> \x1b[2J",
        "\\![a](//x.example/p.png) [a](javascript:alert(1))\n\n[a]: //x.example\n\n[a]",
        "- ```\n  a\n<img src=x>\n```\n<img src=x>",
        "```\n````\n<img src=x>\n```\n~~~\n`` `<img src=x>` `\r<img src=x>",
    ],
)
def test_hostile_text_is_inert_in_the_report(hostile):
    step = {"id": "E1", "tool": "LLM", "input": hostile, "status": "ok", "output": hostile}
    source = {"id": 1, "title": hostile, "location": hostile, "text": hostile, "cited": True}
    report = markdown_report(
        {"question": hostile, "answer": hostile, "notes": [hostile], "steps": [step], "sources": [source]}
    )
    page = MarkdownIt().render(report)
    assert "<img" not in page and "<a" not in page and "\x1b" not in report
    assert "<h1>Plan</h1>" in page
