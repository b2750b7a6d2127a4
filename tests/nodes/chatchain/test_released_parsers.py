import pytest

from tercet.errors import BadReply
from tercet.nodes.chatchain.conclusions import approves, conclusion
from tercet.nodes.chatchain.delivery import manual
from tercet.nodes.chatchain.tester import read_tests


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
