import asyncio
import threading
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from markdown_it import MarkdownIt

from tercet import InputError, TercetError
from tercet.cli.ask import print_result
from tercet.graphs.rewoo import build_graph
from tercet.runs.views.ask import markdown_report
from tests.conftest import cases, thread, write
from tests.loopback import Status
from tests.nodes.rewoo.conftest import ask
from tests.scripted import Script, cut, plan
from tests.scripts.ask import verdicts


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


def test_a_part_whose_note_runs_on_is_read_again(docs):
    script = Script(read=[cut("And then it rained. " * 99), "It is about a river."])
    step = ask(script, "Summarize it", docs=docs)["steps"][0]
    assert (step["tool"], step["status"], step["output"]) == ("Read", "ok", "It is about a river.")


@pytest.mark.parametrize(
    ("question", "said", "answer", "calls"),
    [
        ("Which river runs through Ghent?", "The river that runs through Ghent is the Scheldt.", "Scheldt", 1),
        ("Which river runs through Ghent?", "The Scheldt River runs through Ghent [1].", "The Scheldt River", 1),
        ("Is Ghent on a river?", "Yes, Ghent lies on the Scheldt.", "Yes", 1),
        ("Is Ghent or Mons on the Scheldt?", "Of the two, Ghent is on the Scheldt.", "shortened", 2),
        ("Is Ghent on the Rhine?", "Ghent is not on the Rhine.", "shortened", 2),
        ("Which river runs through Ghent?", "The river through Ghent is not the Rhine.", "shortened", 2),
    ],
)
def test_a_sentence_becomes_a_bare_answer_by_code_where_it_can(docs, question, said, answer, calls):
    script = Script(plan=plan(("Search", "Ghent river")), solve=[said, "shortened"])
    assert ask(script, question, docs=docs, short=True)["answer"] == answer
    assert len(script.of("solve")) == calls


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


def test_missing_evidence_is_replanned_once_and_then_admitted(docs):
    script = Script(plan=plan(("Search", "zebras")))
    result = ask(script, "Zebras?", docs=docs)
    assert [(step["id"], step["status"]) for step in result["steps"]] == [("E1", "empty"), ("E2", "empty")]
    assert (len(script.of("plan")), len(script.of("search")), result["sources"]) == (2, 0, [])
    assert "own knowledge" in result["answer"] and "[1]" not in result["answer"]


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


@pytest.mark.parametrize("window", [8192, 512])
def test_a_summary_draws_on_the_whole_document(window):
    write("book.txt", "\n\n".join(f"Event{n} happened. " + "Time went by. " * 30 for n in range(100)))
    script = Script(plan=plan(("LLM", "Theme?")), read="A long note on a part of the story. " * 2)
    result = ask(script, "Summarize the book", docs=["book.txt"], options={"context_window": window})
    read = " ".join(asked.text for asked in script.of("read"))
    assert all(f"Event{n} " in read for n in range(100))
    assert "left out" not in script.of("solve")[0].text
    assert result["sources"][-1]["location"].endswith("199")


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


@pytest.fixture
def many():
    for number in range(30):
        write(
            f"many/{number}.txt", f"Otters of pond{number} swim. They like {'otter ' * number}food. End{number} here."
        )
    return ["many"]


def test_a_capable_model_gets_whole_passages_as_its_window_allows_and_no_examples(many):
    shown = {}
    for window in (4096, 65536):
        script = Script(plan=plan(("Search", "otters")))
        result = ask(script, "What do otters do?", {"context_window": window}, docs=many)
        assert all(source["text"] in script.of("solve")[0].text for source in result["sources"])
        assert not any(word in asked.text for asked in script.asked for word in ("Danube", "Lovelace"))
        shown[window] = script.of("search")[0].text.count("swim"), len(result["sources"])
    assert shown == {4096: (3, 10), 65536: (10, 20)}


def test_a_small_model_answers_from_one_search_in_one_call(many):
    script = Script(solve="Otters of pond7 swim.")
    result = ask(script, "What do the otters of pond7 do?", {"profile": "small"}, docs=many)
    assert [asked.kind for asked in script.asked] == ["solve"]
    assert (result["answer"], script.asked[0].text.count(" here.")) == ("Otters of pond7 swim [1].", 3)


def test_a_steps_passages_are_the_first_sources_and_the_best_comes_first(many):
    result = ask(Script(plan=plan(("Search", "pond3 swim"))), "Where is pond3, and pond9 End9?", docs=many)
    ranked = ask(Script(), "Where is pond3, and pond9 End9?", docs=many, plan="#E1 = Search[pond3 swim]")["sources"]
    assert [each["text"] for each in result["sources"][: len(ranked)]] == [each["text"] for each in ranked]


def test_the_verifier_is_asked_once_and_its_quote_earns_the_citation(docs):
    quote = "The river through Ghent is the Scheldt."
    said = "Boats in Ghent float on the Scheldt. The Scheldt floods Ghent. Ghent has 9 rivers [1]."
    script = Script(solve=said, judge=verdicts((True, quote), (False, "")))
    result = ask(script, docs=docs, plan="#E1 = Search[Ghent]")
    assert result["answer"] == said.replace("Scheldt.", "Scheldt [1].", 1)
    assert [entry["status"] for entry in result["support"]] == ["supported", "unsupported", "unsupported"]
    assert result["support"][0]["quote"] == quote
    assert [asked.agent for asked in script.of("judge")] == ["Verifier"]


@pytest.mark.parametrize("reply", ["7", '{"verdicts": [{"sentence": "x"}, 3]}', verdicts((True, "Boats float there."))])
def test_a_verifier_that_is_no_use_proves_nothing(docs, reply):
    script = Script(solve="Boats in Ghent float on the Scheldt.", judge=reply)
    result = ask(script, docs=docs, plan="#E1 = Search[Ghent]")
    assert (result["support"][0]["status"], len(script.of("judge"))) == ("unchecked", 1)
    assert "[1]" not in result["answer"]


def test_inventions_are_removed_with_a_note(docs):
    said = "The river through Ghent is the Scheldt [1] (https://fake.example).\n\nReferences:\n[1] Smith (2020)."
    result = ask(Script(solve=said), docs=docs, plan="#E1 = Search[Ghent]")
    assert result["answer"] == "The river through Ghent is the Scheldt [1] (link removed)."
    assert "references" in result["notes"][0] and "link" in result["notes"][1]


@pytest.mark.parametrize(
    "said", ["The documents do not say.", "Ghent has 265,000 people [1].", "That is not mentioned in the sources."]
)
@pytest.mark.parametrize("short", [False, True])
def test_sources_only_declines_rather_than_guess(docs, said, short):
    result = ask(Script(solve=said), docs=docs, plan="#E1 = Search[Ghent]", sources_only=True, short=short)
    assert (result["answer"], result["basis"], result["support"]) == ("The documents do not say.", "none", [])


def test_sources_only_keeps_what_is_borne_out_and_pays_for_no_guess(docs):
    script = Script(solve="The river through Ghent is the Scheldt [1]. It is 350 km long.")
    result = ask(script, docs=docs, plan="#E1 = Search[Ghent]", sources_only=True)
    assert (result["answer"], result["basis"]) == ("The river through Ghent is the Scheldt [1].", "sources")
    assert "Left out 1" in result["notes"][0]
    assert ask(script, docs=docs, plan="#E1 = Search[zebra]", sources_only=True)["basis"] == "none"
    assert len(script.of("solve")) == 1


def test_a_small_model_is_not_asked_about_passages_on_another_subject(docs):
    def basis(question):
        script = Script(solve="The river through Ghent is the Scheldt.")
        return ask(script, question, {"profile": "small"}, docs=docs, sources_only=True)["basis"]

    assert basis("Which river goes through Ghent?") == "sources"
    assert basis("Which painter decorated the cathedral of Ghent?") == "none"


def test_the_terminal_and_the_report_mark_what_is_not_borne_out(docs, capsys):
    script = Script(solve="The river through Ghent is the Scheldt. It has 9 locks [1].")
    result = ask(script, docs=docs, plan="#E1 = Search[Ghent]")
    print_result(result | {"status": "done"})
    shown = "The river through Ghent is the Scheldt [1]. It has 9 locks [1]. [unsupported]"
    out, err = capsys.readouterr()
    assert out.startswith(f"{shown}\n\nSources:\n[1] ") and "does not have 9" in err
    assert shown in markdown_report(result) and "source 1: The river" in markdown_report(result)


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


@pytest.mark.parametrize(
    ("question", "files"),
    [("Summarize the refund rules for a child", 1), ("Summarize these documents", 31), ("Summarize the zebras", 31)],
)
def test_a_summary_of_a_topic_reads_only_the_files_that_mention_it(many, question, files):
    write("many/terms.txt", "Our rule is that refunds take a week.")
    script = Script()
    result = ask(script, question, {"profile": "small"}, docs=many)
    assert len(script.of("read")) == files
    assert any("Read 1 of the 31 files" in note for note in result["notes"]) == (files == 1)
