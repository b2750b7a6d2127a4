"""Text stays as it was written, and never becomes markup."""

import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.project.lines import split
from tercet.viewer.markup import answer_html, code_lines, markdown

PIECES = [
    "<b x>",
    "<",
    "&amp;",
    '"',
    "`",
    "```",
    "```html",
    "*",
    "**",
    "|",
    "|-|",
    "\\",
    "# ",
    "[1]",
    "a",
    "- ",
    "2. ",
    "> ",
]
TEXTS = st.lists(st.sampled_from([*PIECES, " ", "\n", "\r", "\f", "\u2028", "\ufeff"]), max_size=30).map("".join)
NAMES = r"p|pre|code|strong|em|b|span|button|table|thead|tbody|tr|th|td|h\d|hr|ul|ol|li|blockquote"
OWN_TAGS = rf"</?({NAMES})( [\w-]+=\"[\w -]*\")*>"


@pytest.mark.parametrize(
    "text",
    ["Edit __init__.py", "2*3*4 and a**b**c", ">>> f(*a, **k)", "- old\n+ new", "    x = 1", "1) a\\_b", "[l](u) &lt;"],
)
def test_unfenced_code_is_shown_as_written(text):
    assert unescape(markdown(text)) == f"<p>{text}</p>"


def test_plain_emphasis_code_and_citations_are_formatted():
    html = markdown("**Yes**, `x` [1] [2]", (1,))
    assert "<strong>Yes</strong>, <code>x</code> <button" in html and html.endswith("</button> [2]</p>")


@given(TEXTS)
def test_no_text_becomes_markup(text):
    assert "<" not in re.sub(OWN_TAGS, "", markdown(text, (1,)))


@given(TEXTS, TEXTS, TEXTS)
def test_marking_an_answers_sentence_changes_none_of_its_text(before, sentence, after):
    answer = before + sentence + after
    marked = answer_html(answer, (1,), [{"sentence": sentence, "status": "supported"}])
    assert re.sub(OWN_TAGS, "", marked) == re.sub(OWN_TAGS, "", markdown(answer, (1,), is_document=True))
    assert "<" not in re.sub(OWN_TAGS, "", marked)


def test_a_sentence_is_marked_where_it_stands_and_not_in_a_heading_with_its_words():
    support = [{"sentence": "It is (mostly) free.", "status": "unsupported"}]
    marked = answer_html("# It is mostly free\n\nSo. It is (mostly) free. Yes.", (), support)
    assert re.findall("<span.*?>(.*?)</span>", marked) == ["It is (mostly) free."]


@given(TEXTS, st.sampled_from(["a.py", "a.html", "a.md", "a"]))
def test_a_file_keeps_its_lines(text, name):
    lines = [re.sub(OWN_TAGS, "", line) for line in code_lines(text, name)]
    assert len(lines) == len(split(text)) and "<" not in "".join(lines)
