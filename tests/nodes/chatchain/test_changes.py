"""Changing a project that exists."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from tercet.graphs.chatchain import build_graph
from tests.conftest import thread, write
from tests.nodes.chatchain.companies import build, company, simple
from tests.scripted import PROGRAM, TESTS, Script, block

LONG = "".join(f"def times_{n}(number):\n    # Scales it.\n    return number * {n}\n\n\n" for n in range(2600))
SIGN = {"source": "old", "task": "Make times_1300 never negative: times_1300(-1) returns 1300."}


def edit(name, old, new):
    return f"{name}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


ABSOLUTE = edit("scale.py", "    return number * 1300", "    return abs(number) * 1300")


def test_an_existing_project_is_changed_in_a_copy(nothing_runs):
    source = {
        "main.py": "print(1)\r\n",
        "lib/a b.txt": "é",
        ".env": "TOKEN=hush",
        ".gitignore": "*.log\n",
        "x.log": "noise",
    }
    source |= {"lib/.gitignore": "!keep.log\n", "lib/keep.log": "kept", "logo.png": b"\x89\0"}
    for name, content in source.items():
        write(f"old/{name}", content)
    script = Script()
    result = build(script, {"source": "old"}, company="incremental")
    assert Path("old/main.py").read_bytes() == b"print(1)\r\n"
    assert result["files"]["main.py"] == PROGRAM.replace("\n", "\r\n")
    assert {"lib/a b.txt", "lib/keep.log"} <= result["files"].keys()
    assert Path("out/logo.png").read_bytes() == b"\x89\0"
    assert not any(word in asked.text for asked in script.asked for word in ("hush", "noise"))
    assert not Path("out/.env").exists()


def test_a_project_larger_than_the_window(nothing_runs):
    for n in range(40):
        write(f"old/part{n}.py", f"def part{n}():\n" + f"    x = {n}\n" * 60 + "    return x\n")
    changed = block("def part7():\n    return 0\n", "part7.py")
    script = Script(code=changed, tests="None.")
    result = build(script, {"source": "old", "task": "Make part7.py return zero."}, context_window=2048)
    shown = script.of("code")[0].text
    assert "x = 7" in shown and "left out" in shown and len(shown) < 2048 * 3
    assert len([name for name in result["files"] if name.startswith("part")]) == 40


@pytest.mark.parametrize("window", [8192, 1_000_000])
def test_one_line_of_a_long_file_costs_little_in_any_window(window):
    write("old/scale.py", LONG)
    script = Script(code=ABSOLUTE, tests="None.")
    result = build(script, SIGN, company="incremental", context_window=window)
    assert (result["verdict"], result["changed"]) == ("verified", {"scale.py": "modified"})
    assert result["files"]["scale.py"] == LONG.replace("number * 1300", "abs(number) * 1300")
    assert len(LONG) > 150_000 and sum(len(asked.text) for asked in script.asked) < 120_000
    assert "<<<<<<< SEARCH" in script.of("code")[0].last
    assert "+    return abs(number) * 1300" in script.of("review")[0].last
    assert "times_1300" in script.of("tests")[0].last and "abs(" not in script.of("tests")[0].last


def test_a_small_model_is_asked_for_whole_functions():
    write("old/scale.py", LONG[:20_000].rpartition("def ")[0])
    script = Script(code=block("def times_7(number):\n    return abs(number) * 7\n", "scale.py"))
    result = build(script, {"source": "old", "task": "times_7(-1) returns 7"}, company="incremental", profile="small")
    assert "only the functions" in script.asked[0].last and "SEARCH" not in script.asked[0].last
    assert "DELETE" not in script.asked[0].last
    assert result["verdict"] == "verified"
    assert "def times_200(" in result["files"]["scale.py"]


def test_a_small_model_tries_again_while_the_tests_of_its_change_still_fail():
    write("old/main.py", PROGRAM.replace("2 * n", "3 * n"))
    write("old/test_main.py", TESTS)
    script = Script(code=[block(PROGRAM.replace("2 * n", "4 * n")), block(PROGRAM)], meaning="no", tests="None.")
    result = build(script, {"source": "old", "task": "Mend it."}, profile="small")
    assert result["verdict"] == "verified" and len(script.of("code")) == 5


def test_no_tester_is_called_while_the_tests_of_the_change_still_fail():
    write("old/main.py", PROGRAM.replace("2 * n", "3 * n"))
    write("old/test_main.py", TESTS)
    script = Script(code=block(PROGRAM.replace("2 * n", "4 * n")), meaning="Hm.")
    assert build(script, {"source": "old", "task": "Mend it."})["verdict"] == "unverified"
    assert not script.of("tests")


def test_the_programmer_may_look_things_up_and_not_for_ever(nothing_runs):
    write("old/scale.py", LONG)
    script = Script(code=["SYMBOL times_2222", "SYMBOL times_2222", ABSOLUTE])
    assert build(script, SIGN, company="incremental")["changed"] == {"scale.py": "modified"}
    assert ["number * 2222" in asked.text for asked in script.of("code")] == [False, True, True]
    assert "nothing more can be shown" in script.of("code")[2].last


@pytest.mark.parametrize(
    ("replies", "calls"),
    [
        (["SYMBOL times_2222", "<INFO> Finished"], 2),
        (["SYMBOL times_2222"], 4),
        (["Search: it is too slow.\nMend it."], 1),
    ],
)
def test_so_may_the_reviewer_of_a_change(nothing_runs, replies, calls):
    write("old/scale.py", LONG)
    script = Script(code=ABSOLUTE, review=replies)
    chain = [simple("Coding"), simple("CodeReviewComment")]
    build(script, SIGN, company=company(chain), context_window=100_000)
    asked = script.of("review")
    assert ["number * 2222" in each.last for each in asked] == [False] + [True] * (calls - 1)
    assert all(later.messages[: len(each.messages)] == each.messages for each, later in pairwise(asked))
    assert ("Give your review now" in asked[-1].last) == (calls == 4)


def test_the_store_holds_the_change_and_the_result_every_file(store, nothing_runs):
    for n in range(60):
        write(f"old/part{n}.py", f"VALUE = {n}\n")
    write("old/main.py", "print(1)\n")
    graph = build_graph(Script(code=block(PROGRAM) + "DELETE part3.py\n", tests="None.").model, store)
    result = graph.invoke({"task": "Print 42 instead, and delete part3.py.", "source": "old", "out": "out"}, thread())
    assert result["changed"] == {"main.py": "modified", "part3.py": "deleted"}
    assert result["files"].keys() == {path.name for path in Path("out").glob("*.py")}
    assert len(result["files"]) == 60
    assert "part7" not in json.dumps(graph.get_state(thread()).values)


def test_a_repair_starts_from_the_failing_tests_and_ends_with_how_to_apply_it(cli, server):
    write("old/twice.py", "def twice(n):\n    return n + 2\n")
    write("old/test_twice.py", "from twice import twice\n\n\ndef test_it():\n    assert twice(5) == 10\n")
    wrong_test = block("from twice import twice\n\n\ndef test_1():\n    assert twice(1) == 3\n", "test_main.py")
    server.script = Script(
        code=edit("twice.py", "    return n + 2", "    return n * 2"), tests=wrong_test, fix="<INFO> Disputed"
    )
    done = cli("build", "Fix the failing test.", "--path", "old", "--out", "out")
    assert "assert 7 == 10" in server.script.asked[0].last
    assert " twice.py | 2 +-\n 1 file changed" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Apply it: tercet apply ")
    assert cli("show", "last", "--json").json["changed"] == {"twice.py": "modified"}


def test_a_built_folders_records_are_never_source():
    build(Script())
    script = Script(code=block(PROGRAM + "print(1 / 0)\n"))
    result = build(script, {"source": "out", "out": "next", "task": "Divide."}, company="incremental", candidates=1)
    assert "ChatChainConfig" not in script.asked[0].text and "dialogue.jsonl" not in script.asked[0].text
    assert Path("next/verdict.md").read_text().startswith("# Verdict: failed")
    assert result["changed"] == {"main.py": "modified"}


@pytest.mark.parametrize(
    ("added", "requirements"), [("import os\n", "termcolor==2.1.0"), ("import yaml\n", "termcolor==2.1.0\npyyaml\n")]
)
def test_requirements_gain_only_what_the_change_needs(added, requirements, nothing_runs):
    write("old/requirements.txt", "termcolor==2.1.0")
    write("old/main.py", PROGRAM)
    write("old/extra.py", "import numpy\n")
    result = build(Script(code=block(added + PROGRAM), tests="None."), {"source": "old"}, company="incremental")
    assert result["files"]["requirements.txt"] == requirements
    assert ("requirements.txt" in result["changed"]) == ("yaml" in added)


def test_follow_ups_add_up_and_a_fork_gets_a_whole_folder(cli, server, nothing_runs):
    for n in range(60):
        write(f"old/part{n}.py", f"VALUE = {n}\n")
    server.script = Script(code=[block("VALUE = -1\n", "part1.py"), block("MORE = 1\n", "more.py")])
    first = cli("build", "Negate the value in part1.py.", "--path", "old", "--json").json
    second = cli("resume", "last", "--reply", "Add more.py.", "--json").json
    assert second["changed"] == {"more.py": "added", "part1.py": "modified"}
    branch = cli("fork", first["run"], "--at", 2, "--json").json
    assert branch["path"] != first["path"] and branch["changed"] == first["changed"]
    assert {path.name: path.read_text() for path in Path(branch["path"]).glob("*.py")} == first["files"]


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        ("A = 1  \nprint(A)\n", block("A = 1\nprint(A)\n"), "A = 1\nprint(A)\n"),
        ("A = 1  \nprint(A)\n", edit("main.py", "A = 1  ", "A = 1"), "A = 1\nprint(A)\n"),
        ("print(1)\n\n\n", block("print(1)\n"), "print(1)\n"),
        ("print(1)", block("print(1)\n"), "print(1)\n"),
        ("if 1:\n\tprint(1)\n", edit("main.py", "\tprint(1)", "    print(1)"), "if 1:\n    print(1)\n"),
    ],
)
def test_a_change_to_white_space_alone_is_taken(old, reply, new):
    write("old/main.py", old)
    inputs = {"source": "old", "task": "Tidy the white space."}
    result = build(Script(code=reply, tests="None."), inputs, company="incremental", checks=["python main.py"])
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", new)


@pytest.mark.parametrize(
    ("profile", "reply", "verdict", "calls"),
    [("capable", '{"answer": "yes"}', "verified", 1), ("capable", "Hm.", "failed", 2), ("small", "yes", "failed", 0)],
)
def test_only_a_capable_model_lets_an_edited_test_stand_and_is_asked_once(profile, reply, verdict, calls):
    write("old/main.py", PROGRAM)
    write("old/test_main.py", TESTS)
    code = block(PROGRAM.replace("2 * n", "3 * n")) + block(TESTS.replace("4", "6"), "test_main.py")
    script = Script(code=code, meaning=reply, tests="None.")
    result = build(script, {"source": "old", "task": "Triple it."}, profile=profile, candidates=1)
    assert (result["verdict"], len(script.of("meaning"))) == (verdict, calls)
    assert all("+    assert double(2) == 6" in asked.text for asked in script.of("meaning"))
