"""The chain: its loops, its dialogues, its companies and the folder that it delivers."""

import itertools
import subprocess
from pathlib import Path

import pytest
from langgraph.types import Command

from tercet import InputError
from tercet.graphs.chatchain import build_graph
from tests.conftest import thread, write
from tests.nodes.chatchain.companies import TASK, WRONG, build, company, loop, phase, simple
from tests.scripted import PROGRAM, Script, block, cut

REVIEW = loop("CodeReview", 10, "CodeReviewComment", "CodeReviewModification")


def ever_changing():
    counter = itertools.count()
    return lambda asked: block(f"{PROGRAM}# {next(counter)}\n")


def test_a_clean_run_is_cheap_and_delivers_everything():
    script = Script(code=block(PROGRAM + "# padding\n" * 195), manual="Doubles.\n```\npython wrong.py\n```")
    result = build(script, sandbox="auto")
    assert (result["verdict"], result["review_rounds"]) == ("verified", 1)
    assert len(script.asked) == result["usage"]["calls"] == 6
    assert sum(len(asked.text) for asked in script.asked) < 20_000
    assert script.of("review")[0].text.startswith("You are Code Reviewer")
    assert {path.name for path in Path("out").iterdir()} == {
        *("main.py", "test_main.py", "requirements.txt", "manual.md", "verdict.md", ".tercet")
    }
    assert {path.name for path in Path("out/.tercet").iterdir()} == {
        *("task.txt", "run.json", "dialogue.jsonl", "calls.jsonl"),
        *("ChatChainConfig.json", "PhaseConfig.json", "RoleConfig.json"),
    }
    assert "python main.py" in result["files"]["manual.md"]
    assert "wrong.py" not in result["files"]["manual.md"]


@pytest.mark.parametrize(
    ("replies", "rounds", "modifications", "rule"),
    [
        ({"modify": ever_changing()}, 10, 10, "round_limit"),
        ({"modify": block(PROGRAM.replace("\n", "  \n") + "\n\n")}, 2, 2, "unchanged"),
        ({"modify": ["No.", block(PROGRAM + "# 1\n")]}, 4, 4, "unchanged"),
        ({"review": ["Add a comment.", "**<INFO> Finished**\n"], "modify": ever_changing()}, 2, 1, "approved"),
    ],
)
def test_the_review_ends_for_a_named_reason(replies, rounds, modifications, rule, nothing_runs):
    script = Script(**{"review": "Not good enough."} | replies)
    result = build(script, company=company([simple("Coding"), REVIEW]))
    assert result["loops"]["CodeReview"] == {"rounds": rounds, "ended_by": rule}
    assert (len(script.of("review")), len(script.of("modify"))) == (rounds, modifications)


def test_the_programmer_may_ask_one_question(nothing_runs):
    script = Script(review=["Rename it.", "<INFO> Finished"], modify="To what?", answer="To twice.")
    build(script)
    assert len(script.of("answer")) == 1
    assert [("To twice." in asked.text) for asked in script.of("modify")] == [False, True]


def test_an_unusable_reply_goes_back_and_a_cut_one_is_joined(nothing_runs):
    script = Script(code=[block(PROGRAM, "../main.py"), cut(block(PROGRAM)[:45]), block(PROGRAM)[45:]])
    assert build(script)["files"]["main.py"] == PROGRAM
    assert "outside the project" in script.of("code")[1].last


def test_stubs_are_completed(nothing_runs):
    script = Script(code=block(PROGRAM.replace("return 2 * n", "pass")), complete=block(PROGRAM))
    assert build(script)["loops"]["CodeCompleteAll"] == {"rounds": 1, "ended_by": "complete"}


def test_a_company_adds_a_phase_and_a_role_with_dialogue_and_reflection():
    naming = {"assistant_role_name": "Poet", "user_role_name": "Counselor", "phase_prompt": ["Name {{it}}: {task}"]}
    coding = {
        "assistant_role_name": "Programmer",
        "user_role_name": "Poet",
        "phase_prompt": ["Start it from a file: {Naming}"],
    }
    folder = company(
        [simple("Naming", 2, "True"), simple("Coding"), REVIEW | {"cycleNum": 3}],
        {"Naming": naming, "Coding": coding},
        {"Poet": ["You are Poet."]},
    )
    script = Script(other=["Hm.", "Well?", "Er.", "So?", "<INFO> Twofold"], review="More.", modify=ever_changing())
    result = build(script, {"task": "Double {a} number."}, company=folder)
    assert [asked.agent for asked in script.of("other")] == ["Poet", "Counselor"] * 2 + ["Chief Executive Officer"]
    assert script.asked[0].last.startswith("Name {it}: Double {a} number.")
    assert script.of("code")[0].last.endswith(": Twofold")
    assert (result["review_rounds"], result["verdict"]) == (3, "verified")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"with_memory": "True"}, "with_memory is not supported"),
        ({"chain": [simple("ArtDesign")]}, "Art phase is not supported"),
        ({"chain": [simple("Codign")]}, "ChatChainConfig.json.*Did you mean 'Coding'"),
        ({"gui_desing": "True"}, "Did you mean 'gui_design'"),
        ({"phases": {"Coding": phase("Programmer", "{Manual}")}}, "{Manual} would be empty"),
        ({"phases": {"Manual": phase("Programmer", "{CodeReview}")}}, "{CodeReview} would be empty"),
        ({"phases": {"Coding": phase("Programmer", "{task}", kind="cod")}}, "Did you mean 'code'"),
        ({"roles": {"Programmer": ["{task.__class__}"]}}, "RoleConfig.json: Programmer: unknown placeholder"),
    ],
)
def test_a_company_is_checked_up_front(config, message):
    with pytest.raises(InputError, match=message):
        build_graph(company=company(**config))


def test_the_switches(server, monkeypatch):
    server.routes["/wiki"] = {"query": {"pages": {"1": {"title": "Two", "fullurl": "u", "extract": "Twice is 2n."}}}}
    monkeypatch.setenv("TERCET_WIKIPEDIA_URL", f"{server.url}/wiki")
    on = dict.fromkeys(["gui_design", "self_improve", "git_management", "web_spider", "clear_structure"], "True")
    script = Script(other="A better task.", plan="#E1 = Search[doubling]", solve="Multiply by two [1].")
    result = build(script, company=company(**on))
    assert all(part in script.of("code")[0].text for part in ("graphical", "A better task.", "Multiply by two"))
    assert result["usage"]["calls"] == len(script.asked)
    log = subprocess.check_output(["git", "log", "--reverse", "--format=%s"], cwd="out", text=True)
    assert log.split() == ["Coding", "Test", "EnvironmentDoc", "Deliver"]


def test_a_person_reviews_later_and_the_work_goes_on_from_their_edit(store, nothing_runs):
    script = Script(modify=block(PROGRAM + "# mine\n# as asked\n"))
    paused = build_graph(script.model, store, company="Human").invoke(TASK, thread())
    assert paused["__interrupt__"][0].value["kind"] == "review"
    write("out/main.py", PROGRAM + "# mine\n")
    later = build_graph(script.model, store)  # the run itself knows its company
    later.invoke(Command(resume="Add a remark."), thread())
    result = later.invoke(Command(resume=""), thread())
    assert "Add a remark." in script.of("modify")[0].text and "# mine" in script.of("modify")[0].text
    assert result["loops"]["HumanAgentInteraction"]["ended_by"] == "person"
    assert Path("out/main.py").read_text().endswith("# mine\n# as asked\n")


def test_a_file_that_is_edited_while_the_run_changes_it_is_kept(nothing_runs):
    script = Script(review="Add a remark.", modify=lambda _: write("out/main.py", "mine") and block(PROGRAM + "# a\n"))
    result = build(script)
    assert Path("out/main.py").read_text() == "mine"
    assert Path("out/main.py.tercet-new").read_text().endswith("# a\n")
    assert "main.py.tercet-new" in result["notes"][0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"task": " "}, "task: it is empty"),
        ({"out": "../elsewhere"}, "outside the allowed"),
        ({"out": "."}, "not empty"),
        ({"sandbox": "none"}, "unknown key"),
    ],
)
def test_bad_input_costs_no_call(inputs, message):
    write("mine.txt", "mine")
    script = Script()
    with pytest.raises(InputError, match=message):
        build(script, inputs)
    assert not script.asked


def test_an_easy_task_with_examples_takes_at_most_five_calls():
    script = Script()
    assert build(script, {"task": "Double a number: double(2) returns 4."})["verdict"] == "verified"
    assert [asked.kind for asked in script.asked] == ["language", "code", "review", "tests", "manual"]


def test_a_small_model_is_not_asked_for_tests_that_could_not_count():
    script = Script()
    assert build(script, {"task": "`python main.py` prints 42."}, profile="small")["verdict"] == "verified"
    assert [asked.kind for asked in script.asked] == ["code", "review", "manual"]


def test_a_chatdev_company_runs_as_written():
    chain = [simple("DemandAnalysis"), simple("LanguageChoose"), simple("Coding"), REVIEW, simple("Manual")]
    folder = company(chain, {"CodeReviewComment": phase("Code Reviewer", "Look: {task}")}, candidates="False")
    script = Script(code=block(WRONG))
    build(script, {"task": "In Python, double(2) returns 4."}, company=folder, profile="small")
    assert [asked.kind for asked in script.asked] == ["modality", "language", "code", "review", "manual"]
    assert script.of("review")[0].last == "Look: In Python, double(2) returns 4."


def test_renamed_phases_behave_by_their_kind():
    phases = {
        "Draft": phase("Programmer", "{task}", kind="code"),
        "Critique": phase("Code Reviewer", "{codes}", "{check_results}", kind="Review"),
        "Revise": phase("Programmer", "{codes}", "{comments}", kind="modification"),
        "Mend": phase("Programmer", "{codes}", "{test_reports}", kind="fix"),
    }
    chain = [simple("Draft"), loop("Polish", 9, "Critique", "Revise"), loop("Prove", 3, "Mend")]
    replies = {"Draft": block(WRONG), "Critique": "Hm.", "Revise": "No.", "Mend": block(PROGRAM)}
    script = Script(other=lambda asked: replies[asked.phase])
    result = build(script, {"task": "double(2) returns 4"}, company=company(chain, phases))
    assert result["loops"] == {
        "Polish": {"rounds": 2, "ended_by": "unchanged"},
        "Prove": {"rounds": 1, "ended_by": "passed"},
    }
    assert (result["review_rounds"], result["verdict"]) == (2, "verified")


def test_a_later_prompt_can_name_a_phase_that_gives_files(nothing_runs):
    phases = {"Harden": phase("Programmer", "{codes}"), "Audit": phase("Counselor", "{Coding} Then: {Harden}")}
    script = Script(other=["I added a guard.\n" + block(PROGRAM + "# guard\n"), "Fine."])
    build(script, company=company([simple("Coding"), simple("Harden"), simple("Audit")], phases))
    assert script.asked[-1].last.startswith(f"{block(PROGRAM).strip()} Then: I added a guard.")


def test_a_lock_left_by_a_killed_git_is_cleared(monkeypatch, nothing_runs):
    monkeypatch.setattr("tercet.nodes.chatchain.folder.LOCK_PATIENCE", 0)

    def modify(asked):
        write("out/.git/index.lock", "")
        return block(PROGRAM + "# more\n")

    script = Script(review=["More.", "<INFO> Finished"], modify=modify)
    build(script, company=company([simple("Coding"), REVIEW], git_management="True"))
    assert "CodeReviewModification, round 1" in subprocess.check_output(["git", "log"], cwd="out", text=True)


def test_no_link_in_the_folder_is_followed(nothing_runs):
    elsewhere = write("elsewhere/kept.txt", "kept").resolve()

    def code(asked):
        Path("out").mkdir()
        for name in "main.py", "main.py.tercet-new", "verdict.md":
            Path("out", name).symlink_to(elsewhere)
        return block(PROGRAM)

    result = build(Script(code=code), company=company([simple("Coding")]))
    assert elsewhere.read_text() == "kept"
    assert "main.py.tercet-new" in result["notes"][0]
    assert Path("out/main.py.tercet-new").read_text() == PROGRAM


def test_a_persons_comment_is_part_of_the_task_from_then_on(store):
    broken = block(PROGRAM + "print(undefined)\n")
    script = Script(modify=broken, fix=broken, code=[block(PROGRAM), broken])
    graph = build_graph(script.model, store, company="human", sandbox="none")
    graph.invoke(TASK, thread())
    graph.invoke(Command(resume="Also print a farewell."), thread())
    result = graph.invoke(Command(resume="OK"), thread())
    assert result["verdict"] == "failed"  # the version from before the comment runs, and is not what was asked for
    assert all("farewell" in asked.text for asked in [*script.of("fix"), *script.of("code")[1:]])
    assert "undefined" in result["files"]["main.py"]


def test_a_follow_up_is_the_next_change_on_top_of_the_last(cli, server):
    server.script = Script()
    first = cli("build", "Double a number: double(2) returns 4.", "--out", "out", "--json").json
    tripled = PROGRAM.replace("2 * n", "3 * n")
    server.script = script = Script(code=block(tripled), tests="None.")
    second = cli("resume", "last", "--reply", "Triple it instead: double(2) returns 6.", "--json").json
    assert (second["run"], second["path"], second["verdict"]) == (first["run"], first["path"], "verified")
    assert all(part in script.asked[0].last for part in ("return 2 * n", "Double a number", "Triple it instead"))
    assert Path("out/main.py").read_text() == tripled
    assert "Triple it" in Path("out/.tercet/task.txt").read_text()
    assert not list(Path("out").glob("*tercet-*"))
    server.script = Script(code=block(tripled))
    third = cli("resume", "last", "--reply", "Print a farewell too.", "--json").json
    assert (third["verdict"], third["report"]["checks"][0]["name"]) == ("failed", "request")
