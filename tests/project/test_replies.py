import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.graphs.chatchain import build_graph
from tercet.project.edits.fragments import Unseen
from tercet.project.edits.replies import prose_of, read_changes
from tercet.project.patches import patch
from tercet.project.snapshot import Snapshot
from tercet.project.views.excerpts import fenced
from tests.conftest import cases, write
from tests.scripted import Script

PIECES = [
    *("```", "```python\n", "```diff\n", "\n", "\n```\n", "main.py\n", "README.md\n", "../x.py\n", "def f():", "    "),
    *("<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "--- a/main.py\n", "+++ b/main.py\n", "@@ -1 +1 @@\n"),
    *(
        "+++ /dev/null\n",
        "-",
        "+",
        "x = 1\n",
        "Delete ",
        "Rename main.py to ",
        '"""',
        "# ...\n",
        "<think>",
        "é",
        "[",
        "\0",
    ),
]
CASES = [
    pytest.param(case, owner, id=f"{case['case']} ({owner})")
    for case in cases("code_replies")
    for owner in ("user", "run")
    if case.get("only", owner) == owner and (owner == "run" or "before" in case)
]
LINES = ["x = 1", "", "    y", "-- c", "++ d", "```", "@@ -1 +1 @@", "\tz ", "é\f"]


def edit(name, old, new):
    return f"{name}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


@pytest.mark.parametrize(("case", "owner"), CASES)
def test_code_replies(case, owner):
    files = case.get("before", {})
    before = Snapshot.of(files) if owner == "user" else Snapshot(changes=files)
    options = {key: case[key] for key in ("seen", "functions") if key in case}
    if "refuse" in case:
        with pytest.raises(BadReply, match=case["refuse"]):
            read_changes(case["reply"], before, **options)
    else:
        assert dict(before.apply(read_changes(case["reply"], before, **options))) == case["after"]


@pytest.mark.parametrize("fence", ["", "```python\n"])
@pytest.mark.parametrize(
    "markers",
    [
        ("------- SEARCH", "=======", "+++++++ REPLACE"),
        ("<<< SEARCH", "===", ">>> REPLACE"),
        ("<" * 12 + " SEARCH", "=" * 12, ">" * 12 + " REPLACE"),
        ("---SEARCH---", "=====", "---REPLACE---"),
        ("<<<<<<< SEARCH", "=======", "+++++++ REPLACE"),
        ("******* search", "=======", ">>>>>>> replace"),
        (">>>>>>> SEARCH", "=======", "<<<<<<< REPLACE"),
        ("<<<< OLD", "====", ">>>> NEW"),
    ],
    ids=" ".join,
)
def test_markers_of_any_length_and_sign_make_an_edit(markers, fence):
    one = "{}\n{{0}} = 1\n{}\n{{0}} = 2\n{}\n".format(*markers)
    reply = f"a.py\n{fence}{one.format('A')}{one.format('C')}{fence[:3]}"
    assert read_changes(reply, Snapshot.of({"a.py": "A = 1\nB = 1\nC = 1\n"})) == {"a.py": "A = 2\nB = 1\nC = 2\n"}


def test_the_prose_of_a_reply_holds_no_edit_and_is_never_refused():
    assert prose_of("a.py\n------- SEARCH\nA = 1\n=======\nA = 2\n+++++++ REPLACE\nIt is 2 now.") == "It is 2 now."
    assert prose_of("Here it is.\n```python\ndef f(") == prose_of("<<<<<<< SEARCH\nA = 1\n=======\n") == ""


def test_a_change_whose_replies_never_close_their_block_ends_with_a_verdict():
    write("old/main.py", "A = 1\n")
    graph = build_graph(Script(code="main.py\n```python\ndef f(").model, company="incremental", profile="small")
    assert graph.invoke({"task": "Add f.", "source": "old"})["verdict"] == "failed"


def test_an_edit_that_the_run_has_made_is_not_made_twice():
    reply = edit("a.py", "A = 1", "A = 1\nB = 2") + edit("a.py", "C = 1", "C = 2") + "Delete old.py"
    start = Snapshot.of({"a.py": "A = 1\nC = 1\n", "old.py": ""})
    once = start.apply(read_changes(reply, start))
    assert once.apply(read_changes(reply, once)) == once == {"a.py": "A = 1\nB = 2\nC = 2\n"}


def test_only_a_library_of_the_run_may_drop_its_demonstration():
    files, code = {"a.py": "def f():\n    return 1\n\n\nprint(f())\n"}, "def f():\n    return 2\n"
    assert read_changes(fenced("a.py", code), files, library=True) == {"a.py": code}
    for project, library in (files, False), (Snapshot.of(files), True):
        assert read_changes(fenced("a.py", code), project, library=library) == {"a.py": code + "\n\nprint(f())\n"}


def test_the_start_of_a_long_function_does_not_replace_it():
    project = Snapshot.of({"a.py": "def f():\n" + "".join(f"    x{n} = {n}\n" for n in range(200))})
    with pytest.raises(Unseen) as raised:
        read_changes(fenced("a.py", "def f():\n    x0 = 5\n"), project, seen=[])
    assert raised.value.names == ["a.py"]


def test_files_that_are_not_shown_cannot_be_written():
    for name, content in {".gitignore": "_v.py\n", "_v.py": "V = 1\n", "old.txt": b"caf\xe9", "pkg/a.py": ""}.items():
        write(f"old/{name}", content)
    Path("old/link").symlink_to("pkg")
    project = Snapshot.read(Path("old"))
    for name in "_v.py", "old.txt", "link/a.py":
        with pytest.raises(BadReply, match=r"cannot be changed|both a file and a folder"):
            read_changes(fenced(name, "x"), project)
    assert read_changes("Delete old.txt", project) == {"old.txt": None}


@given(st.lists(st.sampled_from(["```", "````sh", "text", "  x", "# a"]), min_size=1, max_size=8))
def test_a_file_shown_to_a_model_reads_back_the_same(lines):
    text = "\n".join(lines) + "\n"
    assert read_changes(fenced("notes.md", text), {}) == {"notes.md": text}


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_reply_gives_safe_changes_or_a_reason(reply):
    try:
        changes = read_changes(reply, Snapshot.of({"main.py": "x = 1\n"}))
    except BadReply as error:
        assert str(error).endswith((".", "?"))
    else:
        assert not any(name.startswith(("/", "../")) for name in changes)
        assert not any("<<<<<<< SEARCH" in (text or "").split("\n") for text in changes.values())


@given(
    st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([None, None, *LINES]))), st.sampled_from(["\n", "\r\n"])
)
def test_a_true_diff_gives_its_file(rows, end):
    old = "".join(f"line {n}{end}{line}{end}" for n, (line, _) in enumerate(rows))
    new = "".join(f"line {n}{end}{line if put is None else put}{end}" for n, (line, put) in enumerate(rows))
    before = Snapshot.of({"a.txt": old})
    reply = f"```diff\n{patch(before.apply({'a.txt': new}))}```"
    assert before.apply(read_changes(reply, before))["a.txt"] == new


@given(st.integers(0, 19), st.integers(1, 8), st.sampled_from(["css", "yaml", "md", "go", "py", "js", "lua"]))
def test_a_fragment_loses_no_other_line(start, count, ending):
    shapes = {"css": ".a{0} {{ top: {1}; }}", "yaml": "a{0}: {1}", "go": "func a{0}() {{ b({1}) }}"}
    shapes |= {"py": "def a{0}(): return {1}", "js": "function a{0}() {{ b({1}) }}"}
    shape = shapes.get(ending, "a{0} = {1}") + "\n"
    old = [shape.format(n, 0) for n in range(20)]
    fragment = "".join(shape.format(n, 1) for n in range(20)[start : start + count])
    reply, before = fenced(f"a.{ending}", fragment), Snapshot.of({f"a.{ending}": "".join(old)})
    if ending in ("go", "py", "js"):  # whole definitions replace those of their names
        expected = "".join([*old[:start], fragment, *old[start + count :]])
        assert read_changes(reply, before) == {f"a.{ending}": expected}
    else:
        with pytest.raises(BadReply, match="would be lost"):
            read_changes(reply, before)


@pytest.mark.parametrize(
    "piece", ["\n", " ", "`", "a.py:", "```python\n", '"""\n```\n', "[a]", "# rest ", "Delete a ", "-\n", "--- NEW\n"]
)
def test_repetition_is_read_in_linear_time(piece):
    """Quadratic time would take minutes here, so the limit need not be close."""
    started = time.process_time()
    for frame in "{}x", "a.py\n```python\n{}\n```", "```diff\n{}+x\n```":
        with suppress(BadReply):
            read_changes(frame.format(piece * 20_000), {"a.py": "x = 1\n" * 2000})
    assert time.process_time() - started < 5


def test_functions_given_with_a_few_lines_around_them_lose_no_other_line():
    old = "RATE = 2\nFEE = 1\nCURRENCY = 'EUR'\n\n\ndef price(n):\n    return n * RATE + FEE\n"
    project = Snapshot.of({"shop.py": old})

    def given(text):
        return read_changes(f"shop.py\n```python\n{text}```", project, functions=True)["shop.py"]

    mended, no_currency = old.replace("+ FEE", "- FEE"), "CURRENCY = 'EUR'\n"
    assert given(mended.replace(no_currency, "")) == mended
    for meant in old.replace(no_currency, ""), old.replace("FEE = 1\n", "").replace(" + FEE", ""):
        assert given(meant) == meant
