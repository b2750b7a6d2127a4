"""The help for small models."""

import pytest

from tests.conftest import write
from tests.nodes.rewoo.conftest import COUNT, RIVER, ask
from tests.scripted import Script, plan

SMALL = {"profile": "small"}


def test_a_question_is_answered_from_one_search_in_one_call(many):
    script = Script(solve="Otters of pond7 swim. They are wet.")
    result = ask(script, "What do the otters of pond7 do?", SMALL, docs=many)
    assert [asked.kind for asked in script.asked] == ["solve"]
    assert (result["answer"], script.asked[0].text.count(" here.")) == ("Otters of pond7 swim [1]. They are wet.", 3)
    assert [entry["status"] for entry in result["support"]] == ["supported", "unchecked"]


@pytest.mark.parametrize("window", [8192, 512])
def test_a_summary_draws_on_the_whole_document(book, window):
    script = Script(read="A long note on a part of the story. " * 2)
    result = ask(script, "Summarize the book", SMALL | {"context_window": window}, docs=book)
    read = " ".join(asked.text for asked in script.of("read"))
    assert all(f"Event{n} " in read for n in range(100))
    assert "left out" not in script.of("solve")[0].text and not result["partial"]
    assert result["sources"][-1]["location"].endswith("199")


@pytest.mark.parametrize(
    ("question", "files"),
    [
        ("Summarize the refund rules", 1),
        ("Sum up terms.txt", 1),
        ("Summarize the zebras", 31),
        ("Summarize it for a week-old hire", 31),
    ],
)
def test_a_summary_reads_the_files_that_it_names_or_that_mention_its_subject(many, question, files):
    write("many/terms.txt", "Our rule is that refunds take a week.")
    result = ask(Script(), question, SMALL, docs=many)
    assert result["steps"][0]["output"].startswith(f"Read {files} of the 31 documents")


def test_every_mention_is_found_or_the_answer_is_partial(many):
    found = ask(Script(), "Which files mention otters?", SMALL, docs=many)
    assert "Documents: 30." in found["sources"][0]["text"] and not found["partial"]
    assert ask(Script(), "Which files mention swimming otters?", SMALL, docs=many)["partial"]


def test_a_right_answer_from_a_query_stands_under_sources_only(orders):
    queries = [plan(("SQL", "SELECT state FROM orders")), plan(("SQL", COUNT))]
    script = Script(plan=queries, solve="We have 800 unfinished ones. That is 70 too many.")
    result = ask(script, "How many orders are open?", SMALL, docs=orders, sources_only=True)
    assert (result["answer"], result["basis"], result["partial"]) == ("We have 800 unfinished ones.", "sources", False)
    assert "no such column" in script.of("plan")[1].last


def test_it_is_not_asked_about_passages_on_another_subject(docs):
    def basis(question):
        script = Script(solve=f"{RIVER}.")
        return ask(script, question, SMALL, docs=docs, sources_only=True)["basis"]

    assert basis("Which river goes through Ghent?") == "sources"
    assert basis("Which painter decorated the cathedral of Ghent?") == "none"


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
    script = Script(solve=[said, "shortened"])
    assert ask(script, question, SMALL, docs=docs, short=True)["answer"] == answer
    assert len(script.of("solve")) == calls
