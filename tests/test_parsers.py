"""The pure functions that read what models and people write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.models.messages import Message, clip, tokens
from tercet.models.replies import is_looping, join, read_choice, without_reasoning
from tercet.nodes.chatchain.conclusions import approves, conclusion
from tercet.nodes.chatchain.delivery import manual
from tercet.nodes.chatchain.tester import read_tests
from tercet.nodes.rewoo.citations import attribute, check_citations
from tercet.nodes.rewoo.plans import read_plan
from tercet.project import syntax
from tercet.project.listing import fenced
from tercet.project.replies import read_files
from tercet.retrieval.passages import sentences
from tercet.runtime import journal
from tercet.tools.calculator import calculate
from tercet.verify import packages
from tercet.verify.examples import call_examples, shell_examples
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


@pytest.mark.parametrize("case", cases("plans"), ids=lambda case: case["case"])
def test_plans(case):
    if "refuse" in case:
        with pytest.raises(BadReply, match=case["refuse"].replace(", with the list of tools", ".*Search, LLM, Calc")):
            read_plan(case["plan"], TOOLS)
    else:
        assert [[s["id"], s["tool"], s["input"]] for s in read_plan(case["plan"], TOOLS)] == case["steps"]


@pytest.mark.parametrize("case", cases("speaker_replies")["cases"], ids=lambda case: case["reply"])
def test_speaker_replies(case):
    agents = cases("speaker_replies")["agents"]
    if case["speaker"]:
        assert read_choice(case["reply"], agents) == case["speaker"]
    else:
        with pytest.raises(BadReply, match="exactly one"):
            read_choice(case["reply"], agents)


@pytest.mark.parametrize(
    "reply",
    [
        "<INFO> Python",
        "**<INFO> Python**\n",
        "So.\n<info>: Python.",
        "`<INFO> Python`",
        "<INFO>\nPython",
        "[INFO] Python",
        "INFO: Python",
        "<INFO>Python</INFO> Thanks",
        '< INFO > "Python"',
    ],
)
def test_a_conclusion_in_any_spelling(reply):
    assert conclusion(reply) == "Python"


@pytest.mark.parametrize(
    ("reply", "approved"),
    [
        ("Good work. **<INFO> Finished**\n", True),
        ("<INFO> FINISHED.", True),
        ("Finished", True),
        ("**LGTM**\n\nThe names could be shorter.", True),
        ("Finished games are not saved.\nSave them.", False),
        ("Fix the loop. Once it is fixed I will say <INFO> Finished", False),
        ("<INFO> Not finished", False),
        ("The game is never finished.", False),
    ],
)
def test_approval(reply, approved):
    assert approves(reply) is approved


@pytest.mark.parametrize(
    ("line", "looping"),
    [
        (lambda n: "I will fix it.\n", True),
        (lambda n: f"def test_{n}():\n    print('Hello')\n\n", True),
        (lambda n: f"def test_{n}():\n    for i in range(6):\n        print(i{' * i' * (n // 3 + 2)})\n\n", True),
        (lambda n: f"{n}. Check the input again.\n", True),
        (lambda n: f"    assert square({n}) == {n * n}\n", False),
        (lambda n: f"    {[n * k * k % 7 % 2 for k in range(n % 11, n % 11 + 12)]},\n", False),
    ],
)
def test_a_loop_is_told_from_a_table(line, looping):
    assert is_looping("".join(map(line, range(60)))) is looping
    assert not is_looping("".join(map(line, range(4))))


@pytest.mark.parametrize(
    "text",
    [
        "It doubles.\n\nStart it with:\n```sh\npython wrong.py\n```",
        "```markdown\nIt doubles.\n\n**Usage:**\n```sh\npython wrong.py\n```\n```",
        "manual.md\n```markdown\nIt doubles.\n\nExample:\n```sh\npython wrong.py\n```\nOr type `python wrong.py`.",
    ],
)
def test_a_manual_keeps_only_the_command_that_was_tested(text):
    written = manual("p", text, {"command": "python main.py", "verdict": "verified", "reason": "it ran"}, {})
    assert written.startswith("# p\n\nIt doubles.\n\n## Run it\n\n```sh\npython main.py\n```")


def test_tests_must_touch_the_project():
    sources = {"main.py": "def double(n):\n    return 2 * n\n"}
    assert read_tests("```python\nassert double(1) == 2\n```", sources).startswith("from main import double")
    assert read_tests("```python\ndef test_1():\n    assert subprocess.run(['python', 'main.py'])\n```", sources)
    with pytest.raises(BadReply, match="test nothing"):
        read_tests("```python\ndef test_1():\n    assert 2 * 1 == 2\n```", sources)


@pytest.mark.parametrize(
    ("head", "tail", "whole"),
    [
        ("The cat sa", "t down.", "The cat sat down."),
        ("It was 1", "1 metres.", "It was 11 metres."),
        ("One. The second sentence is", "The second sentence is long.", "One. The second sentence is long."),
        ("```python\nx = 1\n", "```python\ny = 2\n```", "```python\nx = 1\ny = 2\n```"),
        ("```python\nx = 1\n", "```\ny = 2\n```", "```python\nx = 1\ny = 2\n```"),
        ("```python\nx = 1\n", "```\nDone.", "```python\nx = 1\n```\nDone."),
        ("```py\nx = 1\n", "```\nb.py\n```py\ny = 2\n```", "```py\nx = 1\n```\nb.py\n```py\ny = 2\n```"),
        ("```python\nx = 1\ny = su", "Continuing:\n```python\ny = sum(z)\n```", "```python\nx = 1\ny = sum(z)\n```"),
        ("Starting the answer", "Starting the answer again, whole.", "Starting the answer again, whole."),
    ],
)
def test_joining_a_continuation(head, tail, whole):
    assert join(head, tail) == whole


@pytest.mark.parametrize("reply", ["<think>no</think>yes", "no\n</think>\nyes", "yes\n<think>never closed"])
def test_reasoning_is_not_the_answer(reply):
    assert without_reasoning(reply) == "yes"


@given(st.text(max_size=2000), st.integers(20, 200))
def test_clipping_says_what_it_left_out(text, room):
    assert clip(text, room) == text if tokens(text) <= room else "left out" in clip(text, room)
    assert "".join(sentences(text)) == text


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "a\n\nb", "b\n\n\nc\n\n", ""]), max_size=8), min_size=1, max_size=5)
)
def test_packed_prompts_unpack_exactly(texts):
    prompts = [[Message("user", letter) for letter in text] for text in texts]
    earlier = [[], *prompts]
    calls = [{"id": i, "base": i - 1, "prompt": journal.pack(prompt, earlier[i])} for i, prompt in enumerate(prompts)]
    assert list(journal.prompts(calls).values()) == prompts


@pytest.mark.parametrize(
    ("task", "examples"),
    [
        (">>> f(1)\n2\n>>> f(2) == 4\n", [("f(1)", "2"), ("f(2)", "4")]),
        ("f([1, 2]) => [2, 4], and `f('a)')` returns 'b'.", [("f([1, 2])", "[2, 4]"), ("f('a)')", "'b'")]),
        ("f(3) should return true", [("f(3)", "True")]),
        ("f(n) = 2 for any n, f(1) = 1 + f(0), and sqrt(4) = 2", []),
    ],
)
def test_examples_in_a_task(task, examples):
    assert [(each["source"], each["want"]) for each in call_examples(task, {"f"})] == examples


def test_shell_examples_in_a_task():
    task = "So `python main.py 2` prints `4`.\n$ python main.py 3\n6\n\nThanks."
    assert [each["want"] for each in shell_examples(task)] == ["6", "4"]


def test_unimplemented_bodies_are_found_by_syntax_tree():
    code = (
        "def a():\n    pass\ndef b():\n    'doc'\n    raise NotImplementedError\n"
        "def c():\n    try:\n        a()\n    except OSError:\n        pass\n"
        "class E(Exception):\n    pass\nclass H(Base):\n    def log(self):\n        pass\n"
    )
    assert syntax.unimplemented(code) == ["a", "b"]


def test_requirements_come_from_imports():
    files = {"main.py": "import os, tkinter, board\nfrom PIL import Image\nimport numpy.linalg\n", "board.py": ""}
    assert packages.requirements(files) == "numpy\npillow\n"
    assert packages.requirements(files, "# pins\nPillow==10.0") == "# pins\nPillow==10.0\nnumpy\n"


def test_citations_are_checked_and_added():
    assert check_citations("A [1, 9]. B [Source 2]. C [7]. `x[5]`", {1, 2}) == ("A [1]. B [2]. C. `x[5]`", [7, 9])
    texts = {1: "Ghent lies on the Scheldt river.", 2: "Towers are tall."}
    assert attribute("Ghent lies on the Scheldt. Cats purr.", texts) == "Ghent lies on the Scheldt [1]. Cats purr."


@pytest.mark.parametrize(("expression", "value"), [("2^10", "1024"), ("0.1 + 0.2", "0.3"), ("15% of 1,200", "180")])
def test_calculator(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    "expression", ["9**9**9", "10**200 * 10**200", "__import__('os')", "'a' * 9", "1/0", "(-8)**0.5"]
)
def test_calculator_refuses(expression):
    with pytest.raises(ValueError, match=r"too large|not a|zero"):
        calculate(expression)
