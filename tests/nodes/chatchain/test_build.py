"""The chain: its loops, its dialogues, its companies and the folder that it delivers."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
from langgraph.types import Command

from tercet import InputError
from tercet.graphs.chatchain import build_graph
from tercet.prompts import FOLDER
from tests.conftest import thread, write
from tests.scripted import PROGRAM, Script, block, cut

TASK = {"task": "Double a number.", "out": "out"}


def build(script, inputs=None, **options):
    return build_graph(script.model, **options).invoke(TASK | (inputs or {}))


def company(chain=None, phases=None, roles=None, **switches):
    default = json.loads((FOLDER / "companies/default/ChatChainConfig.json").read_text())
    configs = {"ChatChain": default | switches | ({"chain": chain} if chain else {}), "Phase": phases, "Role": roles}
    for name, data in configs.items():
        if data:
            write(f"company/{name}Config.json", "\ufeff" + json.dumps(data, indent=1).replace("\n", "\r\n"))
    return "company"


def simple(phase, turns=1, reflect="False"):
    return {"phase": phase, "phaseType": "SimplePhase", "max_turn_step": turns, "need_reflect": reflect}


def ever_changing():
    counter = itertools.count()
    return lambda asked: block(f"{PROGRAM}# {next(counter)}\n")


def test_a_clean_run_is_cheap_and_delivers_everything():
    script = Script(code=block(PROGRAM + "# padding\n" * 195), manual="Doubles.\n```\npython wrong.py\n```")
    result = build(script)
    assert (result["verdict"], result["review_rounds"]) == ("verified", 1)
    assert len(script.asked) == result["usage"]["calls"] == 6
    assert sum(len(asked.text) for asked in script.asked) < 20_000
    assert script.of("review")[0].text.startswith("You are Code Reviewer")
    assert {path.name for path in Path("out").iterdir()} == {
        *("main.py", "test_main.py", "requirements.txt", "manual.md", "task.txt", "verdict.md", "run.json"),
        *("dialogue.jsonl", "calls.jsonl", "ChatChainConfig.json", "PhaseConfig.json", "RoleConfig.json"),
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
def test_the_review_ends_for_a_named_reason(replies, rounds, modifications, rule):
    script = Script(**{"review": "Not good enough."} | replies)
    result = build(script)
    assert result["loops"]["CodeReview"] == {"rounds": rounds, "ended_by": rule}
    assert (len(script.of("review")), len(script.of("modify"))) == (rounds, modifications)


def test_the_programmer_may_ask_one_question():
    script = Script(review=["Rename it.", "<INFO> Finished"], modify="To what?", answer="To twice.")
    build(script)
    assert len(script.of("answer")) == 1
    assert [("To twice." in asked.text) for asked in script.of("modify")] == [False, True]


def test_an_unusable_reply_goes_back_and_a_cut_one_is_joined():
    script = Script(code=[block(PROGRAM, "../main.py"), cut(block(PROGRAM)[:45]), block(PROGRAM)[45:]])
    assert build(script)["files"]["main.py"] == PROGRAM
    assert "outside the project" in script.of("code")[1].last


def test_stubs_are_completed():
    script = Script(code=block(PROGRAM.replace("return 2 * n", "pass")), complete=block(PROGRAM))
    assert build(script)["loops"]["CodeCompleteAll"] == {"rounds": 1, "ended_by": "complete"}


def test_a_company_adds_a_phase_and_a_role_with_dialogue_and_reflection():
    naming = {"assistant_role_name": "Poet", "user_role_name": "Counselor", "phase_prompt": ["Name {{it}}: {task}"]}
    coding = {
        "assistant_role_name": "Programmer",
        "user_role_name": "Poet",
        "phase_prompt": ["Start it from a file: {Naming}"],
    }
    loop = {"phase": "CodeReview", "phaseType": "ComposedPhase", "cycleNum": 3}
    loop["Composition"] = [simple("CodeReviewComment"), simple("CodeReviewModification")]
    folder = company(
        [simple("Naming", 2, "True"), simple("Coding"), loop],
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


def test_a_person_reviews_later_and_their_edit_is_kept(store):
    script = Script(modify=block(PROGRAM + "# as asked\n"))
    paused = build_graph(script.model, store, company="Human").invoke(TASK, thread())
    assert paused["__interrupt__"][0].value["kind"] == "review"
    write("out/main.py", "mine")
    later = build_graph(script.model, store)  # the run itself knows its company
    later.invoke(Command(resume="Add a remark."), thread())
    result = later.invoke(Command(resume=""), thread())
    assert "Add a remark." in script.of("modify")[0].text
    assert result["loops"]["HumanAgentInteraction"]["ended_by"] == "person"
    assert Path("out/main.py").read_text() == "mine"
    assert Path("out/main.py.tercet-new").read_text().endswith("# as asked\n")
    assert "main.py.tercet-new" in result["notes"][0]


def test_an_existing_project_is_changed_in_a_copy():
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


def test_a_project_larger_than_the_window():
    for n in range(40):
        write(f"old/part{n}.py", f"def part{n}():\n" + f"    x = {n}\n" * 60 + "    return x\n")
    changed = block("def part7():\n    return 0\n", "part7.py")
    script = Script(code=changed, tests="None.")
    result = build(script, {"source": "old", "task": "Make part7.py return zero."}, context_window=2048)
    shown = script.of("code")[0].text
    assert "x = 7" in shown and "left out" in shown and len(shown) < 2048 * 3
    assert len([name for name in result["files"] if name.startswith("part")]) == 40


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
