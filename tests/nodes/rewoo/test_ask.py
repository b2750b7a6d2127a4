import asyncio
import io
import json
import threading
from pathlib import Path

import docx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langgraph.types import Command
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tercet import InputError, TercetError
from tercet.graphs.rewoo import build_graph
from tercet.retrieval.index import Index
from tercet.retrieval.web import search_web
from tests.conftest import cases, thread, write
from tests.loopback import Status
from tests.scripted import Script, cut, plan


def ask(script, question="Which river?", options=None, **inputs):
    return build_graph(script.model, **options or {}).invoke({"question": question, **inputs})


def found(query, count=1):
    index = Index([str(Path("docs").resolve())])
    index.refresh()
    return [passage["location"].rpartition("/")[2] for passage in index.search(query, count)]


def pdf(*pages):
    writer, data = PdfWriter(), io.BytesIO()
    font = DictionaryObject(
        {NameObject(k): NameObject(v) for k, v in {"/Subtype": "/Type1", "/BaseFont": "/Helvetica"}.items()}
    )
    for text in pages:
        page, stream = writer.add_blank_page(300, 300), DecodedStreamObject()
        stream.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
        )
        page.replace_contents(stream)
    writer.write(data)
    return data.getvalue()


@pytest.fixture
def docs():
    write("docs/ghent.md", "\ufeff# Ghent\r\n\r\nThe river through Ghent is the Scheldt.\r\n")
    return ["docs"]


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


def test_every_kind_of_document_is_found_and_located(docs):
    word = docx.Document()
    word.add_paragraph("Walruses dive.")
    word.save("docs/w.docx")
    write("docs/p.PDF", pdf("First page.", "Pelicans fish."))
    write("docs/h.html", "<title>T</title>\n<script>scripted()</script>\n<p>Herons <b>wade</b>.</p>")
    write("docs/c.csv", '\ufeffAnimals;\r\n\r\nname;habit\r\ncamel;"walks;\r\nfar"\r\nlynx;hunts\r\n')
    write("docs/j.jsonl", '\n{"Title": "Jay", "Text": "A noisy bird."}\nnot json\n')
    write("docs/deep/z.txt", "熊猫生活在四川。Le café de Zürich.")
    expected = {
        "dive": "w.docx, paragraph 1",
        "pelican": "p.PDF, page 2",
        "wade": "h.html, line 3",
        "lynx": "c.csv, line 6",
    }
    expected |= {
        "jay": "j.jsonl, line 2",
        "熊猫在哪里": "z.txt, line 1",
        "猫": "z.txt, line 1",
        "CAFE zurich": "z.txt, line 1",
    }
    assert {query: found(query)[0] for query in expected} == expected
    assert found("scripted") == []


def test_an_unreadable_file_is_named_and_secrets_are_not_read(docs, tmp_path):
    write("docs/broken.pdf", "not a PDF")
    write("docs/.env", "RIVER=secret")
    Path("docs/link.txt").symlink_to(write(tmp_path / "outside.txt", "A river elsewhere."))
    result = ask(Script(plan=plan(("Search", "river"))), docs=docs)
    assert "broken.pdf" in result["notes"][0]
    assert len(result["sources"]) == 1


def test_the_index_follows_the_files(docs):
    write("docs/a.txt", "Otters swim.")
    assert found("otter") == ["a.txt, line 1"]
    write("docs/a.txt", "Badger digs.")
    Path("docs/ghent.md").unlink()
    assert (found("otter"), found("Ghent"), found("badger")) == ([], [], ["a.txt, line 1"])


def test_search_follows_a_title_that_the_best_match_mentions():
    rows = {
        "Red Harbour": "A film directed by Ona Vell.",
        "Ona Vell": "Born in Riga.",
        "Films": "A director was born to direct a film.",
    }
    write("docs/d.jsonl", "\n".join(json.dumps({"title": title, "text": text}) for title, text in rows.items()))
    assert found("Where was the director of Red Harbour born?", 2) == ["d.jsonl, line 1", "d.jsonl, line 2"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(query=st.text(max_size=30) | st.sampled_from(['" OR', "a NEAR(b", "title:*", "-^"]))
def test_any_query_is_safe(docs, query):
    assert found(f"{query} Scheldt") == ["ghent.md, lines 1-3"]


def test_the_three_web_services(server, monkeypatch):
    server.routes = {
        "/serper": {"answerBox": {"answer": "Scheldt"}, "organic": [{"title": "S", "link": "https://s.example"}]},
        "/tavily": {"results": [{"title": "T", "url": "https://t.example", "content": "text"}]},
        "/wikipedia": {
            "query": {"pages": {"9": {"index": 1, "title": "W", "fullurl": "https://w.example", "extract": "x"}}}
        },
    }
    urls = {name: f"{server.url}/{name}" for name in ("serper", "tavily", "wikipedia")}
    for name, value in {"SERPER_API_KEY": "s", "TAVILY_API_KEY": "t", "TERCET_CONTACT": "ops@example.org"}.items():
        monkeypatch.setenv(name, value)
    assert [search_web(name, "q" * 500, 3, urls)[-1]["location"] for name in urls] == [
        f"https://{n}.example" for n in "stw"
    ]
    serper, tavily, wikipedia = server.requests
    assert (serper["headers"]["X-API-KEY"], tavily["headers"]["Authorization"]) == ("s", "Bearer t")
    assert len(tavily["body"]["query"]) == 400 and "ops@example.org" in wikipedia["headers"]["User-Agent"]
    assert ask(Script(), plan="#E1 = Search[x]", options={"search_urls": urls})["sources"][0]["text"] == "Scheldt"


@pytest.mark.parametrize("refusal", [Status(403), Status(400, {"message": "Not enough credits"}), Status(432)])
def test_a_bad_key_or_spent_credit_is_an_error(server, monkeypatch, refusal):
    monkeypatch.setenv("SERPER_API_KEY", "s")
    server.routes["/s"] = refusal
    with pytest.raises(TercetError, match="SERPER_API_KEY"):
        ask(Script(), plan="#E1 = Search[x]", options={"search_urls": {"serper": f"{server.url}/s"}})
    assert len(server.requests) == 1
