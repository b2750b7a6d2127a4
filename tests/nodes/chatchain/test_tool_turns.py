"""The programmer in the tool loop: its history, its last reply, its questions, and the way back to text."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from langgraph.types import Command

from tercet.runs.runner import make_job
from tests.conftest import thread, write
from tests.nodes.chatchain.companies import company, phase
from tests.nodes.chatchain.engineers import FIX, NEW_TEST, SHOP, TASK, TEST, Engineer, call, change, graph, shop
from tests.scripted import PROGRAM, TESTS, block, cut

READ = call("read", path="shop.py")
MENDED = SHOP["shop.py"].replace("prices[1:]", "prices")


def test_a_fix_with_its_own_test_needs_the_programmer_and_the_reviewer_alone():
    shop(**{"CLAUDE.md": "Prices are whole cents."})
    Path("shop/AGENTS.md").symlink_to("CLAUDE.md")
    summary = "The sum skipped the first price:\n```python\ndef total(prices):\n    ...\n```\nI doubt nothing."
    script = Engineer(READ, [FIX, TEST, call("run", command="python -m pytest -q")], summary)
    result = change(script)
    assert (result["verdict"], result["summary"]) == ("verified", summary)
    assert result["changed"] == {"shop.py": "modified", "tests/test_total.py": "added"}
    assert Path("out/shop.py").read_text() == MENDED and Path("shop/shop.py").read_text() == SHOP["shop.py"]
    assert script.agents == ["Programmer"] * 3 + ["Code Reviewer"]
    assert script.requests[0][1] == ["read", "search", "edit", "write", "run", "ask_user"]
    assert script.own[0].text.startswith("You are Programmer") and "2 passed" in script.results[-1]
    assert "I doubt nothing" in script.asked[-1].text and "I doubt nothing" in Path("out/verdict.md").read_text()
    assert "These tests fail without the change, and pass with it" in script.asked[-1].text
    assert all("instructions" in each.text and "whole cents" in each.text for each in script.asked)


def test_one_history_grows_through_the_findings_and_the_review():
    shop()
    breaking = call("edit", path="shop.py", old="len(prices)", new="0")
    mending = call("edit", path="shop.py", old="return 0", new="return len(prices)")
    comment = call("edit", path="shop.py", old="def total", new="# Cents.\ndef total")
    moves = [[FIX, breaking], "Done.", mending, "Mended.", TEST, "Tested.", comment, "All of it."]
    script = Engineer(*moves, review=["Say the unit.", "<INFO> Finished"])
    result = change(script)
    assert (result["verdict"], result["summary"], result["review_rounds"]) == ("verified", "All of it.", 2)
    assert "test_count" in script.own[2].last and "Add a test" in script.own[4].last
    assert "Say the unit." in script.own[6].last and "Software Test Engineer" not in script.agents
    assert all(later.messages[: len(earlier.messages)] == earlier.messages for earlier, later in pairwise(script.own))


def test_the_tester_supplies_the_evidence_that_the_programmer_will_not():
    shop()
    script = Engineer(FIX, "Done.", tests=block(TEST["args"]["content"], "test_task.py"))
    assert change(script)["verdict"] == "verified"
    assert script.agents == ["Programmer"] * 3 + ["Code Reviewer", "Software Test Engineer"]


@pytest.mark.usefixtures("nothing_runs")
def test_edits_that_are_taken_back_count_as_an_unchanged_modification():
    shop()
    scratch = [call("write", path="a.txt", content="a"), call("edit", path="shop.py", old="sum(", new="max(")]
    back = [call("edit", path="shop.py", old="max(", new="sum(")]
    script = Engineer([FIX, scratch[0]], "Done.", *[scratch[1], back, "I disagree."] * 2, review="Use max.")
    assert change(script)["loops"]["CodeReview"] == {"rounds": 2, "ended_by": "unchanged"}
    assert "I disagree." in script.of("review")[1].text


def test_it_hears_that_its_modification_was_undone():
    shop()
    breaking = call("edit", path="shop.py", old="len(prices)", new="0")
    script = Engineer([FIX, TEST], "Good.", breaking, "Bad.", review="Return 0.")
    result = change(script)
    assert (result["verdict"], result["files"]["shop.py"]) == ("verified", MENDED)
    assert "shop.py: A change from the review was undone" in script.own[-1].last


def test_finding_that_no_change_is_needed_reaches_the_reviewer_and_the_user():
    shop()
    finding = "The first item is a header, so `total` is right:\n```python\ndef total(prices):\n    return 0\n```"
    script = Engineer(READ, finding)
    result = change(script)
    assert (result["verdict"], result["summary"], result["changed"]) == ("unverified", finding, {})
    assert script.agents == ["Programmer", "Programmer", "Code Reviewer"] and "a header" in script.asked[-1].text


def test_a_question_pauses_the_run_and_its_answer_joins_the_task(store):
    shop()
    script = Engineer([call("ask_user", question="Which totals?"), FIX], TEST, "Done.")
    workflow = graph(script, store)
    [pause] = workflow.invoke(TASK, thread())["__interrupt__"]
    assert (pause.value["kind"], pause.value["question"]) == ("question", "Which totals?")
    result = workflow.invoke(Command(resume="All: total([5]) returns 5."), thread())
    assert result["verdict"] == "verified" and script.results[0] == "All: total([5]) returns 5."
    assert any(each["origin"] == "user" for each in result["report"]["checks"])
    assert "Which totals?" in script.of("review")[0].text and len(script.own) == 3


@pytest.mark.usefixtures("nothing_runs")
@pytest.mark.parametrize("unattended", [True, False])
def test_nobody_is_asked_in_a_batch_or_without_a_checkpointer(unattended):
    shop()
    inputs = make_job({"workflow": "build", **TASK}, {}, unattended=unattended).inputs
    script = Engineer(call("ask_user", question="Which?"), "I guessed.")
    assert change(script, inputs)["summary"] == "I guessed."
    assert ("ask_user" in script.requests[0][1]) != unattended
    assert script.results[0].startswith("Error: there is no tool" if unattended else "Nobody can answer")


def test_a_new_program_needs_no_call_for_its_form_or_language_and_keeps_its_records_aside():
    files = [call("write", path="main.py", content=PROGRAM), call("write", path="test_main.py", content=TESTS)]
    script = Engineer(files, "It doubles.")
    result = graph(script).invoke({"task": "Double a number.", "out": "out"})
    assert result["verdict"] == "verified"
    assert script.agents == ["Programmer", "Programmer", "Code Reviewer", "Chief Product Officer"]
    assert "this program in Python against" in script.of("review")[0].text
    listed = {path.name for path in Path("out").iterdir()}
    assert listed == {"main.py", "test_main.py", "requirements.txt", "manual.md", "verdict.md", ".tercet"}


@pytest.mark.usefixtures("nothing_runs")
@pytest.mark.parametrize(
    "moves",
    [
        [block(MENDED, "shop.py") + "Mended."],
        [READ, "shop.py\n```\n<<<<<<< SEARCH\nprices[1:]\n=======\nprices\n>>>>>>> REPLACE\n```\nMended."],
        ["I would mend it.", block(MENDED, "shop.py") + "Mended."],
        ["shop.py\n```\n<<<<<<< SEARCH\nnowhere\n=======\nx\n>>>>>>> REPLACE\n```", FIX, "Mended."],
    ],
)
def test_edits_written_as_text_are_taken(moves):
    shop()
    result = change(Engineer(*moves))
    assert (result["files"]["shop.py"], result["summary"]) == (MENDED, "Mended.")


@pytest.mark.parametrize("move", [call("read", path="no.py"), call("read", file=1), call("shell", line="ls"), READ])
def test_a_model_that_cannot_use_its_tools_goes_on_without_them(move):
    shop()
    script = Engineer(move, code=block(MENDED, "shop.py"), tests=block(TEST["args"]["content"], "test_task.py"))
    result = change(script)
    assert result["verdict"] == "verified" and len(script.own) <= 6
    assert any("`going_round`" in note for note in result["notes"])


@pytest.mark.usefixtures("nothing_runs")
def test_a_reply_that_loops_to_its_limit_ends_the_work_with_tools_at_once():
    shop()
    script = Engineer(cut("I will search the project.\n" * 90), code=block(MENDED, "shop.py"))
    result = change(script)
    assert result["files"]["shop.py"] == MENDED and len(script.own) == 2
    assert any("`going_round`" in note for note in result["notes"])


def test_small_models_and_a_companys_own_prompts_keep_the_text_path():
    own = company(phases={"Coding": phase("Programmer", "Write it: {task}")})
    for number, options in enumerate([{"profile": "small", "candidates": 1}, {"company": own}]):
        script = Engineer("Never said.")
        assert graph(script, **options).invoke({"task": "Double.", "out": f"{number}"})["files"]["main.py"] == PROGRAM
        assert not any(tools for _, tools in script.requests) and script.of("modality")


@pytest.mark.usefixtures("nothing_runs")
def test_a_full_history_is_compacted_and_the_task_stays():
    shop(**{f"{number}.txt": f"line {number}\n" * 600 for number in range(9)})

    class Reader(Engineer):
        def __call__(self, asked):
            if "about to be cleared" in asked.last:
                return "I have read a lot."
            self.moves = [FIX, "Done."] if "I have read a lot." in asked.text else self.moves
            return super().__call__(asked)

    script = Reader(*(call("read", path=f"{number}.txt") for number in range(9)))
    assert change(script, context_window=12_000)["files"]["shop.py"] == MENDED
    assert "Totals are too low." in script.own[-1].text and "line 0\n" * 50 not in script.own[-1].text


def test_one_who_changes_nothing_hears_of_the_tests_that_still_fail():
    shop(**{"tests/test_total.py": NEW_TEST})
    script = Engineer(READ, "It is right as it is.", block(MENDED, "shop.py"), meaning="Perhaps.")
    result = change(script)
    assert "test_total_has_the_first_price failed before and still does" in script.own[-1].last
    assert (result["verdict"], result["files"]["shop.py"]) == ("verified", MENDED)


def test_the_command_line_shows_each_step_and_takes_the_answer(cli, server):
    from tests.loopback import Ending

    def calling(move):
        return Ending("", "tool_calls", {"name": move["name"], "arguments": move["args"]})

    shop()
    moves = [call("ask_user", question="Which?"), FIX, call("run", command="printf 'a\\033[31mb'"), TEST]
    server.script = Engineer(code=[*map(calling, moves), "The first price was skipped."])
    server.script.requests.append(([], []))
    waiting = cli("build", TASK["task"], "--path", "shop", "--sandbox", "none", "--json")
    assert (waiting.returncode, waiting.json["interrupt"]["question"]) == (3, "Which?")
    done = cli("resume", "last", "--reply", "All.")
    assert done.returncode == 0 and "The first price was skipped." in done.stdout
    assert "edit shop.py\n" in done.stderr and "+    return sum(prices)" in done.stderr
    assert "$ printf" in done.stderr and "\033[31m" not in done.stderr
    write("jobs.jsonl", json.dumps({"workflow": "build", **TASK, "sandbox": "none"}))
    cli("batch", "jobs.jsonl", "--out", "results.jsonl")
    offered = [request["body"]["tools"] for request in server.chats if "tools" in request["body"]]
    assert (len(offered[0]), len(offered[-1])) == (6, 5)


def test_code_that_answers_a_failure_is_taken_from_a_user_of_tools():
    broken = call("write", path="main.py", content="doubles it\n" + PROGRAM)
    script = Engineer(broken, "It is written.", f"Here is the corrected code:\n```python\n{PROGRAM}```")
    result = graph(script).invoke({"task": "Double a number. double(4) returns 8."})
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)
