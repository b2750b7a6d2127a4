"""Read, Grep and List, and answers of any length."""

import re
import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tercet import InputError
from tercet.graphs.rewoo import build_graph
from tercet.nodes.rewoo import workers
from tests.conftest import thread, write
from tests.nodes.rewoo.conftest import RIVER, ask
from tests.scripted import Script, cut, plan
from tests.scripts.ask import verdicts

SMALL_WINDOW = {"context_window": 4096}


@pytest.fixture
def years():
    for name in ("2023/report.md", "2024/report.md", "2024/Notes [draft], final.txt"):
        write(f"years/{name}", f"The text of {name}.")
    return ["years"]


def test_a_document_that_fits_is_read_whole_by_the_solver(book):
    script = Script(plan=plan(("Read", "book.txt")), solve="It began [1].", judge=verdicts((True, "Event0 happened")))
    result = ask(script, "How does it begin?", docs=book)
    assert [asked.kind for asked in script.asked] == ["plan", "solve", "judge"]
    assert all(f"Event{n} " in script.of("solve")[0].text for n in range(100))
    assert len(script.of("judge")[0].text) < len(script.of("solve")[0].text) / 2
    assert (result["support"][0]["status"], result["partial"]) == ("supported", False)


def note_on_last_source(asked):
    number, event = re.findall(r"Source (\d+), [^:]*: (Event\d+)", asked.text)[-1]
    return f"{event} took place [{number}]."


def test_one_that_does_not_is_read_in_parts_side_by_side_with_the_request(book):
    barrier = threading.Barrier(2, timeout=20)

    def read(asked):
        if "Event0 " in asked.text or "Event99 " in asked.text:
            barrier.wait()
        return "NOTHING" if "Event0 " in asked.text else note_on_last_source(asked)

    script = Script(read=read, solve=lambda asked: re.findall(r"Event\d+ took place \[\d+\]\.", asked.text)[-1])
    script.replies["judge"] = verdicts((True, "Event98 happened"))
    steps = "#E1 = Read[book]\n#E2 = LLM[Count #E1]"
    result = ask(script, "What is the last event?", SMALL_WINDOW, docs=book, plan=steps)
    assert all("What is the last event?" in asked.text for asked in script.of("read"))
    assert all(sum(f"Event{n} " in asked.text for asked in script.of("read")) == 1 for n in range(100))
    assert "Event98 took place" in script.of("other")[0].text
    (cited,) = (source for source in result["sources"] if source["cited"])
    assert cited["location"].endswith("book.txt, lines 197-199")
    assert (result["support"][0]["status"], result["partial"]) == ("supported", False)


def test_of_two_documents_only_the_one_that_does_not_fit_is_read_in_parts(book, docs):
    script = Script(read=note_on_last_source)
    ask(script, options=SMALL_WINDOW, docs=book + docs, plan="#E1 = Read[ghent.md]\n#E2 = Read[book.txt]")
    assert RIVER in script.of("solve")[0].text and not any(RIVER in asked.text for asked in script.of("read"))


def test_notes_that_do_not_fit_are_merged(book):
    script = Script(read=lambda asked: "Merged [1]." if "Merge the" in asked.text else "A long note. " * 200)
    result = ask(script, options=SMALL_WINDOW, docs=book, plan="#E1 = Read[*]")
    assert "Merged [1]." in script.of("solve")[0].text and not result["partial"]


def test_a_part_that_cannot_be_read_makes_the_answer_partial(book):
    script = Script(read=lambda asked: cut("And then it rained. " * 99) if "Event0 " in asked.text else "A note.")
    result = ask(script, options=SMALL_WINDOW, docs=book, plan="#E1 = Read[*]")
    assert re.search(r"partial: 1 of the \d+ parts", result["answer"])


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        ("2024/report.md", ["2024/report.md"]),
        ("REPORT.md", ["2023/report.md", "2024/report.md"]),
        ("*.md", ["2023/report.md", "2024/report.md"]),
        ("**/*.txt", ["2024/Notes [draft], final.txt"]),
        ("years/2023/", ["2023/report.md"]),
        ("Notes [draft], final.txt", ["2024/Notes [draft], final.txt"]),
        ("2023/report.md, *.txt", ["2023/report.md", "2024/Notes [draft], final.txt"]),
    ],
)
def test_read_takes_a_name_a_folder_or_a_pattern(years, pattern, read):
    result = ask(Script(plan=plan(("Read", pattern))), docs=years)
    assert [source["text"] for source in result["sources"]] == [f"The text of {name}." for name in read]


@pytest.mark.parametrize("name", ["reprot.md", "../secret.txt"])
def test_read_reaches_only_the_documents_and_names_the_nearest(years, name):
    write("secret.txt", "Hidden words.")
    script = Script(plan=[plan(("Read", name)), plan()])
    ask(script, docs=years)
    assert "nearest names are years/20" in script.of("plan")[1].last
    assert not any("Hidden words" in asked.text for asked in script.asked)
    with pytest.raises(InputError, match="Read needs --docs"):
        ask(script, plan="#E1 = Read[*]")


def test_too_much_to_read_is_refused(book, monkeypatch):
    monkeypatch.setattr(workers, "MOST_READ", 1000)
    assert "Read fewer documents" in ask(Script(), docs=book, plan="#E1 = Read[*]")["steps"][0]["output"]


def test_the_planner_and_the_solver_see_paths_that_tell_files_apart(years):
    script = Script(plan=plan(("List", "*.md"), ("Read", "#E1")))
    result = ask(script, docs=years)
    assert result["steps"][0]["output"].splitlines()[1:] == ["years/2023/report.md", "years/2024/report.md"]
    assert all(f"years/{year}/report.md (" in script.of("plan")[0].text for year in (2023, 2024))
    assert all(f"years/{year}/report.md, line 1: " in script.of("solve")[0].text for year in (2023, 2024))


@pytest.fixture
def pages():
    for number in range(60):
        said = "It has ASBESTOS\nDust." if number % 3 == 0 else "It is clean."
        write(f"pages/{number}.txt", f"Room{number} was surveyed. {said} " + "The walls are white. " * 40)
    return ["pages"]


@pytest.mark.parametrize("options", [{}, SMALL_WINDOW])
def test_grep_finds_every_place(pages, options):
    script = Script(plan=plan(("Grep", "asbestos dust"), ("Grep", "amiante"), exhaustive=True))
    result = ask(script, "List every page that mentions it", options, docs=pages)
    seen = " ".join(asked.text for asked in script.of("read") or script.of("solve"))
    assert len(re.findall(r"Room\d+", seen)) == 20
    assert re.findall(r"^pages/(\d+)", script.of("solve")[0].text, re.M) == sorted(map(str, range(0, 60, 3)))
    assert "Documents: 20." in result["steps"][0]["output"]
    assert (result["partial"], len(script.of("plan"))) == (False, 1)


def test_a_full_list_that_rests_on_a_search_or_lacks_a_file_is_partial(pages):
    def answer(step, exhaustive):
        return ask(Script(plan=plan(step, exhaustive=exhaustive)), docs=pages)["answer"]

    assert "partial: it rests on searches" in answer(("Search", "asbestos"), True)
    assert "partial" not in answer(("Search", "asbestos"), False)
    write("pages/broken.pdf", "not a PDF")
    assert "partial: some files" in answer(("Grep", "asbestos"), True)
    assert "partial" not in answer(("Read", "3.txt"), True)


def test_grep_counts_a_title_once():
    write("page.html", "<title>Asbestos</title>" + "<h2>Room</h2><p>It is clean.</p>" * 3)
    step = ask(Script(), docs="page.html", plan="#E1 = Grep[asbestos]")["steps"][0]
    assert "in all documents: 1." in step["output"]


OUTLINE = "OUTLINE\n# Ghent\n## Rivers | which | 2000\n## Boats | what floats | 2000\n## Locks | how many | 2000"


def section(asked):
    heading = re.search(r"^## (\w+) \|", asked.last, re.M) if len(asked.messages) > 1 else None
    return f"## {heading[1]}\n\n{RIVER} [1]." if heading else OUTLINE


def test_an_answer_that_exceeds_a_reply_is_outlined_and_written_side_by_side(docs):
    barrier = threading.Barrier(3, timeout=20)
    script = Script(solve=lambda asked: (len(asked.messages) > 1 and barrier.wait(), section(asked))[1])
    result = ask(script, "Write twelve pages", docs=docs, plan="#E1 = Read[*]")
    sections = [f"## {heading}\n\n{RIVER} [1]." for heading in ("Rivers", "Boats", "Locks")]
    assert result["answer"] == "\n\n".join(["# Ghent", *sections])
    assert len({asked.messages[0]["content"] for asked in script.of("solve")}) == 1
    assert [entry["status"] for entry in result["support"]] == ["supported"] * 3


def test_no_section_is_paid_for_twice(docs):
    script = Script(solve=section)
    graph = build_graph(script.model, InMemorySaver(), max_calls=2)
    assert "__interrupt__" in graph.invoke({"question": "Write", "docs": docs, "plan": "#E1 = Read[*]"}, thread())
    result = graph.invoke(Command(resume={"max_calls": 9}), thread())
    assert (result["answer"].count(RIVER), len(script.asked), result["usage"]["calls"]) == (3, 4, 4)


@pytest.mark.parametrize(
    ("step", "partial"), [(("SQL", "SELECT sum(price) FROM list"), False), (("Grep", "Nut"), True)]
)
def test_a_picture_that_was_not_read_may_hide_a_mention_but_no_row(step, partial):
    rows = "<tr><th>item<th>price<tr><td>Bolt<td>2<tr><td>Nut<td>3"
    write("shop/list.html", f'<p>Prices</p><img src="data:image/png;base64,{"A" * 4000}"><table>{rows}</table>')
    result = ask(Script(plan=plan(step, exhaustive=True)), "Every price?", docs=["shop"])
    assert any("a picture" in note for note in result["notes"]) and result["partial"] == partial


def test_a_query_over_two_files_is_partial_if_one_of_them_lost_a_part():
    write("shop/a.csv", "item,price\nBolt,2\n")
    write("shop/c.csv", "item,price\nPin,4\nRod,5\n\nname,hours\nAda,1,200\nBo,3\nCy,4\n")
    step = ("SQL", "SELECT sum(price) FROM (SELECT price FROM a UNION ALL SELECT price FROM c)")
    result = ask(Script(plan=plan(step, exhaustive=True)), "All prices?", docs=["shop"])
    assert result["steps"][0]["output"] == "11" and "partial: some files" in result["answer"]
