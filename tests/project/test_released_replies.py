import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.nodes.rewoo.plans import read_plan
from tercet.project import syntax
from tercet.project.listing import fenced
from tercet.project.replies import read_files
from tests.conftest import cases

TOOLS = ["Search", "LLM", "Calculator"]
PIECES = [
    "```",
    "python",
    "\n",
    "main.py",
    "def f():",
    "    ",
    "#E1",
    " = ",
    "LLM",
    "[",
    "]",
    "{",
    '"tool":',
    "<think>",
    "é",
]
noise = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("case", cases("code_replies"), ids=lambda case: case["case"])
def test_code_replies(case):
    before = case.get("before", {})
    if "refuse" in case:
        with pytest.raises(BadReply, match=case["refuse"]):
            read_files(case["reply"], before)
    else:
        assert before | read_files(case["reply"], before) == case["after"]


@given(st.lists(st.sampled_from(["```", "````sh", "text", "  x", "# a"]), min_size=1, max_size=8))
def test_a_file_shown_to_a_model_reads_back_the_same(lines):
    text = "\n".join(lines) + "\n"
    assert read_files(fenced("notes.md", text), {}) == {"notes.md": text}


@given(noise)
def test_any_reply_gives_safe_names_or_a_reason(reply):
    try:
        assert not any(name.startswith(("/", "..")) for name in read_files(reply, {"main.py": "x = 1\n"}))
        assert all(step["tool"] in TOOLS for step in read_plan(reply, TOOLS))
    except BadReply as error:
        assert str(error).endswith(".")


def test_unimplemented_bodies_are_found_by_syntax_tree():
    code = (
        "def a():\n    pass\ndef b():\n    'doc'\n    raise NotImplementedError\n"
        "def c():\n    try:\n        a()\n    except OSError:\n        pass\n"
        "class E(Exception):\n    pass\nclass H(Base):\n    def log(self):\n        pass\n"
    )
    assert syntax.unimplemented(code) == ["a", "b"]
