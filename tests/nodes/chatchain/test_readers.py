import pytest

from tercet.errors import BadReply
from tercet.nodes.chatchain.phases.documents import borne_out
from tercet.nodes.chatchain.phases.endings import approves, conclusion
from tercet.nodes.chatchain.phases.tests import read_node_tests, read_tests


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
        ("**LGTM**\n\nThe names could be shorter.", False),
        ("Finished games are not saved.\nSave them.", False),
        ("Fix the loop. Once it is fixed I will say <INFO> Finished", False),
        ("<INFO> Finished. The code has no defects.", True),
        ("Looks good to me!", True),
        ("Looks good\nbut save() loses data", False),
        ("Looks good.\nsave() overwrites the file.", False),
        ("<INFO> Finish the save function", False),
        ("<INFO> Finished, except that save() loses data", False),
        ("<INFO> Approved users must be able to log in", False),
        ("<INFO> Not finished", False),
        ("The game is never finished.", False),
    ],
)
def test_approval(reply, approved):
    assert approves(reply) is approved


@pytest.mark.parametrize(
    "text",
    [
        "It doubles.\n\nStart it with:\n```sh\npython wrong.py\n```",
        "```markdown\nIt doubles.\n\n**Usage:**\n```sh\npython wrong.py\n```\n```",
        "manual.md\n```markdown\nIt doubles.\n\nExample:\n```sh\npython wrong.py\n```\nOr type `python wrong.py`.",
    ],
)
def test_a_manual_keeps_only_the_command_that_was_tested(text):
    assert borne_out(text, "python main.py", ["python main.py"]) == "It doubles."


@pytest.mark.parametrize(
    "invented",
    [
        "## Install\n\n```\ngit clone https://github.com/you/doubler.git\ncd doubler\n```",
        "Get it with `git clone git@example.com:you/doubler`.",
        "1. Run `pip install doubler` first.",
        "$ doubler --help",
        "Write to help@doubler.io.",
        "See [the licence](LICENSE) and www.doubler.example.",
        "Open http://localhost:3000/ in a browser.",
    ],
)
def test_a_manual_holds_nothing_that_was_made_up(invented):
    true = "It doubles. Open http://localhost:8000/items, or run `python main.py`. Type `serve now`."
    assert (
        borne_out(f"{true}\n\n{invented}", "python main.py\nserve(8000)\nroute('/items')", ["python main.py"]) == true
    )


def test_a_page_and_a_node_program_have_their_own_tests():
    assert "def test_1(page):" in read_tests("```python\nassert page.title() == 'Sum'\n```", {"index.html": ""}, "page")
    with pytest.raises(BadReply, match="fixture `page`"):
        read_tests("```python\nassert 1 == 1\n```", {"index.html": ""}, "page")
    tests = "const { double } = require('./main.js');\nassert.equal(double(1), 2);\n"
    assert read_node_tests(f"```js\n{tests}```", {"main.js": ""}) == tests
    with pytest.raises(BadReply, match="test nothing"):
        read_node_tests("```js\nassert.equal(2, 2);\n```", {"main.js": ""})


def test_tests_must_touch_the_project():
    sources = {"main.py": "def double(n):\n    return 2 * n\n"}
    assert read_tests("```python\nassert double(1) == 2\n```", sources).startswith("from main import double")
    assert read_tests("```python\ndef test_1():\n    assert subprocess.run(['python', 'main.py'])\n```", sources)
    with pytest.raises(BadReply, match="test nothing"):
        read_tests("```python\ndef test_1():\n    assert 2 * 1 == 2\n```", sources)
