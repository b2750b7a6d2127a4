"""The manual's examples run, its links lead somewhere, and its diagrams are true."""

import re
import runpy
import shlex

import pytest
from markdown_it import MarkdownIt

from tests import generated
from tests.conftest import ROOT, write
from tests.scripted import Script
from tests.scripted import block as block_of

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SOLUTIONS = {
    "5050": block_of("print(5050)\n"),
    "total(": block_of("def total(prices):\n    return sum(prices)\n", "prices.py"),
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_and_links(page, cli, server, shared_checks):
    text = page.read_text(encoding="utf-8")
    write("notes/ghent.md", "The Scheldt runs through Ghent.")
    write("my-project/main.py", "print(2 * 21)\n")
    for block in (token for token in MarkdownIt().parse(text) if token.type == "fence"):
        language, _, name = block.info.partition(" title=")  # `python from=...` is an excerpt, and is not run
        if name:
            write(name, block.content)
            if "__main__" in block.content:
                runpy.run_path(name, run_name="__main__")
        elif language == "python":
            exec(block.content, {"__name__": "__main__"})
        elif language == "sh":
            for line in block.content.splitlines():
                _, *arguments = shlex.split(re.sub(r"hf:\S+", "openai:m", line), comments=True)
                fitting = [code for word, code in SOLUTIONS.items() if word in line]
                server.script = Script(code=fitting[0]) if fitting else Script()
                if arguments != ["test"]:
                    done = cli(*arguments)
                    assert done.returncode == int(line.partition("# exits")[2] or 0), f"{line}\n{done.stderr}"
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example_programs(example, server, capsys):
    runpy.run_path(str(example))
    assert re.search("has read|They agreed", capsys.readouterr().out)


def test_the_generated_pages_are_current():
    for path, text in generated.pages().items():
        assert path.read_text() == text, "run python -m tests.generated"


def test_each_message_in_troubleshooting_is_one_of_the_products():
    folders = ("tercet", "nodes", "checkpoints", "prompts")
    source = "".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    messages = re.findall(r'^\| "([^"]+)"', (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(messages) > 20 and [message for message in messages if message not in source] == []
