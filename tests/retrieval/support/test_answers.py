import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.claims import Evidence, join_answer, marked, unchecked, verbatim
from tercet.retrieval.support.links import without_invented_links, without_reference_list
from tercet.retrieval.support.sentences import split_answer

SOURCES = [Evidence(1, "Ghent lies on the Scheldt river. Leave lasts 16 weeks."), Evidence(2, "Towers are tall.")]
CITATIONS = Citations({1, 2}, "Leave lasts 16 weeks. Take rows[1] of [7, 8]. See https://real.example/a_(b).")


def checked(answer, drop=False):
    answer = without_reference_list(answer, CITATIONS.material)[0]
    answer = CITATIONS.checked(without_invented_links(answer, CITATIONS.material)[0])[0]
    pieces = split_answer(answer, CITATIONS)
    entries = {piece.claim: verbatim(piece.claim, SOURCES) for piece in pieces if piece.claim}
    entries = {claim: entry or unchecked(claim, SOURCES, "") for claim, entry in entries.items() if entry or not drop}
    return join_answer(pieces, entries)


@pytest.mark.parametrize(
    ("answer", "kept", "invented"),
    [
        ("A [1, 9]. B [Source 2]. C [7]. `x[5]`", "A [1]. B [2]. C. `x[5]`", [7, 9]),
        ("A [8][1]. B (source 2) [#E1]. C【1】", "A [1]. B [2]. C[1]", [8]),
        ("Both say so [1-3].", "Both say so [1][2].", [3]),
        ("It is the Scheldt[9]. It lasts 16 weeks[8].", "It is the Scheldt. It lasts 16 weeks.", [8, 9]),
    ],
)
def test_invented_citations_are_removed(answer, kept, invented):
    assert CITATIONS.checked(answer) == (kept, invented)


@pytest.mark.parametrize(
    "text",
    [
        "Retry on [429, 503] only.",
        "It fails with [404].",
        "Use items[0].",
        "Use items[5] or sys.argv[1].",
        "Then grid[1][2] is set, and so is my_list[7].",
        "Take rows[1].",
        "The sorted list is [1, 2, 3].",
        "It lies in [0, 1].",
        "Pick from [7, 8].",
        "```\nx = [5]\n```",
        "It ran in [2019-2021].",
    ],
)
def test_other_numbers_in_brackets_are_kept(text):
    assert CITATIONS.checked(text) == (text, [])
    assert CITATIONS.named(text) == []


@pytest.mark.parametrize(
    ("answer", "kept", "removed"),
    [
        ("See [the guide](https://fake.example/x).", "See the guide.", 1),
        ("See https://fake.example/x, or www.fake.example.", "See (link removed), or (link removed).", 2),
        ("It is so (https://fake.example) ![x](//fake.example/p.png)", "It is so (link removed) x", 2),
        ("See fake-shop.com/returns.", "See (link removed).", 1),
        ("It is so [1](https://fake.example).", "It is so [1].", 1),
        ("See https://real.example/a_(b). Or [this](http://real.example/a_(b)).", None, 0),
        ("Call handlers[name](event), or `curl http://localhost:80`.", None, 0),
    ],
)
def test_only_the_sources_links_are_kept(answer, kept, removed):
    assert without_invented_links(answer, CITATIONS.material) == (kept or answer, removed)


@pytest.mark.parametrize(
    "ending",
    [
        "\n\nReferences:\n[1] Smith, J. (2020). Rivers.\n\n[2] Jones (2019).",
        "\n\n## Sources\n\n- Smith (2020)\n- Jones (2019)\n",
        "\n**References**\nSmith (2020). Rivers.",
        "\nSource: Encyclopaedia of Rivers",
        "\n\n[1]: https://fake.example",
    ],
)
def test_a_list_of_references_is_removed(ending):
    assert without_reference_list(f"It is so [1].{ending}", "") == ("It is so [1].", True)


@pytest.mark.parametrize(
    "answer",
    ["References:\n- Smith (2020)", "It is so.\nSources: [1], [2]", "[1] It is so.", "A.\n\nSources\n\nOne.\n\nTwo."],
)
def test_an_answer_about_references_is_kept(answer):
    assert without_reference_list(answer, "") == (answer, False)


def test_only_what_is_borne_out_gains_a_citation_and_the_rest_is_marked():
    answer, support = checked(
        "# Facts\nThey are:\n1. Ghent lies on the Scheldt river. Cats purr.\n2. Leave lasts 52 weeks.\n```\nx\n```"
    )
    assert marked(answer, support) == (
        "# Facts\nThey are:\n1. Ghent lies on the Scheldt river [1]. Cats purr. [unchecked]\n"
        "2. Leave lasts 52 weeks. [unchecked]\n```\nx\n```"
    )
    assert [entry["source"] for entry in support] == [1, None, 1]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        (
            "| City | Size |\n|---|--:|\n| Ghent | Big. Old [1] |\n| Mons | 2 |",
            ["| Ghent | Big. Old |", "| Mons | 2 |"],
        ),
        ("City | Size\n- | -\nGhent | 1\n\nIt is so.", ["Ghent | 1", "It is so."]),
        ("Es gilt ab dem 3. März, z. B. hier [1]. Sonst nie.", ["Es gilt ab dem 3. März, z. B. hier.", "Sonst nie."]),
        ("## Title\n\nIt opens at 3 p.m. on Monday.", ["It opens at 3 p.m. on Monday."]),
    ],
)
def test_the_claims_are_the_sentences_and_the_rows(answer, claims):
    assert [piece.claim.sentence for piece in split_answer(answer, CITATIONS) if piece.claim] == claims


def test_unsupported_sentences_can_be_left_out():
    answer, support = checked(
        "Towers are tall [2]. Cats purr.\n- Leave lasts 52 weeks [1].\n- Leave lasts 16 weeks [1].", True
    )
    assert answer == "Towers are tall [2].\n- Leave lasts 16 weeks [1]."
    assert len(support) == 2


def test_a_paragraph_that_is_left_out_leaves_one_blank_line():
    answer = "Towers are tall [2].\n\nCats purr.\n\n- Leave lasts 16 weeks [1].\n- Dogs bark.\n\nTowers are tall [2]."
    assert checked(answer, True)[0] == "Towers are tall [2].\n\n- Leave lasts 16 weeks [1].\n\nTowers are tall [2]."


PARTS = [
    "[1]",
    "[9]",
    "[",
    "]",
    "(",
    ")",
    " ",
    "\n",
    ". ",
    "`",
    "```",
    "Towers are tall",
    "x",
    "1",
    ",",
    "-",
    ":",
    "。",
]
PARTS += ["References", "http://a.b", "e.g. ", "#", "【2】", "[source 1]", "|"]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join) | st.text())
def test_any_answer_is_taken_apart_without_loss(text):
    assert "".join(piece.text for piece in split_answer(text, CITATIONS)) == text
    assert CITATIONS.checked(text)[0].count("Towers") == text.count("Towers")
    answer, support = checked(text)
    assert all(entry["sentence"] in answer for entry in support)


@pytest.mark.parametrize(
    "unit", ["\n", " ", "[", "[1", "[1]", "`", "```x", "a. ", "[a](", "http://", "1,", "a", "Sources:\n"]
)
def test_the_time_is_linear(unit):
    def seconds(count):
        started = time.process_time()
        checked(f"Towers {unit * count} x")
        return time.process_time() - started

    assert seconds(4000) < 24 * seconds(500) + 0.1
