"""The programmer's tools for files."""

from pathlib import Path

import pytest

from tercet.agent import files
from tercet.agent.files import FileTools
from tercet.errors import BadReply
from tercet.project.private import mask_of
from tercet.project.snapshot import Snapshot
from tests.conftest import write

PASSWORD = "hunter2-Xq81"


def tools(room=3000, **texts):
    own = {".gitignore": "local.py\n", "local.py": "PIN = 'private words'\n", "logo.png": b"\0PNG"}
    for name, content in (own | {"settings.py": f'PASSWORD = "{PASSWORD}"\nDEBUG = True\n'} | texts).items():
        write(f"project/{name}", content)
    project = Snapshot.read(Path("project"))
    return FileTools(project, mask_of(project), room)


def test_a_long_file_is_read_in_pages_that_miss_no_line():
    lines = [f"value_{number} = {number}" for number in range(1000)]
    box, read = tools(500, **{"a.py": "\n".join(lines)}), []
    while len(read) < len(lines):
        header, *page = box.read("./a.py", len(read) + 1).split("\n")
        read += page
        assert (f"Read on from line {len(read) + 1}." in header) == (len(read) < 1000)
    assert read == lines
    assert box.read("a.py", 2, 3) == "a.py, lines 2 to 3 of 1000.\nvalue_1 = 1\nvalue_2 = 2"
    assert box.read("a.py", 2000) == "a.py has 1000 lines."


def test_a_folder_is_listed_without_private_files():
    box = tools(**{"src/a.py": ""})
    assert box.read(".").split() == [".gitignore", "logo.png", "settings.py", "src/a.py"]
    assert box.read("src/") == "a.py"


@pytest.mark.parametrize(
    ("path", "message"),
    [("local.py", "private"), ("logo.png", "not UTF-8"), ("../x", "outside"), ("/etc/x", "outside"), ("b", "no file")],
)
def test_what_cannot_be_read_or_edited_is_refused_by_name(path, message):
    box = tools()
    for action in lambda: box.read(path), lambda: box.edit(path, "PIN", "x"):
        with pytest.raises(BadReply, match=message):
            action()


@pytest.mark.parametrize("path", ["local.py", "../x", ".git/config", "node_modules/a/index.js", "settings.py/a"])
def test_what_cannot_be_written_is_refused(path):
    with pytest.raises(BadReply):
        tools().write(path, "x")


def test_a_secret_cannot_be_read_or_guessed_and_survives_an_edit():
    box = tools()
    text = box.read("settings.py").partition("\n")[2]
    assert PASSWORD not in text and box.search("hunter2") == box.search("private words") == "No line matches."
    with pytest.raises(BadReply) as refused:
        box.edit("settings.py", 'PASSWORD = "hunter2', "x")
    assert PASSWORD not in str(refused.value)
    box.write("settings.py", text.replace("True", "False"))
    assert box.draft["settings.py"] == f'PASSWORD = "{PASSWORD}"\nDEBUG = False\n'


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        (r"def \w+\(", None, ["src/a.py:1", "tests/test_a.py:1"]),
        ("f(x)", ".", ["src/a.py:1"]),
        ("f(", "src", ["src/a.py:1"]),
        ("f(", ".\\src\\a.py", ["src/a.py:1"]),
        ("(?i)RETURN", "*.py", ["src/a.py:2"]),
        ("def", "tests/**/*.py", ["tests/test_a.py:1"]),
    ],
)
def test_search_takes_a_pattern_or_plain_text(pattern, path, found):
    box = tools(**{"src/a.py": "def f(x):\n    return x\n", "tests/test_a.py": "def test(): ...\n"})
    assert [line.partition(": ")[0] for line in box.search(pattern, path).split("\n")] == found


def test_search_names_the_files_of_the_matches_that_do_not_fit():
    found = tools(600, **{f"m{number}.py": "old_name()\n" * 20 for number in range(12)}).search("old_name")
    assert all(f"m{number}.py" in found for number in range(12)) and "more lines are not shown" in found


def test_a_search_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(files, "SEARCH_SECONDS", 0.05)
    with pytest.raises(BadReply, match="too long"):
        tools(**{"a.txt": "a" * 60 + "!"}).search(r"(a|aa)+\1$")


@pytest.mark.parametrize(
    ("text", "old", "new", "edited"),
    [
        ("\ufeffa = 1\r\nb = 2", "1\nb", "3\nc", "\ufeffa = 3\r\nc = 2"),
        ("a = 1\nb = 2\n", "a = 1\n", "", "b = 2\n"),
        ("if a:\n\tb()\n\tc()\n", "    b()\n    c()", "    b()\n    d()", "if a:\n\tb()\n\td()\n"),
    ],
)
def test_an_edit_keeps_the_files_style(text, old, new, edited):
    box = tools(**{"a.py": text})
    assert box.edit("a.py", old, new) == "Edited a.py." and box.draft.changes == {"a.py": edited}


def test_an_edit_that_fits_twice_or_nowhere_changes_nothing():
    box = tools(**{"a.py": "total = 1\nprint(total)\n"})
    for old, message in ("total", "2 times"), ("print(totals)", "nearest real lines"), ("", "empty"):
        with pytest.raises(BadReply, match=message):
            box.edit("a.py", old, "x")
    assert not box.draft.changes
    assert "syntax error" in box.edit("a.py", "total", "(", everywhere=True)
