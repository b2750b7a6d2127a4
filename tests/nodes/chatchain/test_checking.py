"""What the checks decide: fixes, disputes, candidates, and which version is delivered."""

import shutil
from pathlib import Path

import pytest
from langgraph.types import Command

from tercet import InputError, verify
from tercet.graphs.chatchain import build_graph
from tercet.verify import probe_browser
from tests.conftest import thread
from tests.nodes.chatchain.companies import TASK, WRONG, build, statuses
from tests.scripted import PROGRAM, TESTS, Script, block, cut

EXAMPLE = {"task": "A function: double(2) returns 4"}
SQUARE = PROGRAM.replace("2 * n", "n * n")  # passes the example, and is wrong


def test_a_failure_goes_back_and_the_fix_is_tested():
    result = build(
        Script(code=block(WRONG), fix=lambda asked: block(PROGRAM) if "assert 5 == 4" in asked.text else "?")
    )
    assert (result["verdict"], result["loops"]["Test"]["rounds"]) == ("verified", 1)
    assert result["files"]["main.py"] == PROGRAM


def test_a_tester_who_writes_on_without_end_is_heard_for_five_tests():
    endless = "".join(f"\n\n\ndef test_{n}():\n    assert double({n}) == {2 * n}" for n in range(8))
    script = Script(tests=cut(f"```python\nfrom main import double{endless[:-5]}"))
    result = build(script)
    assert (result["verdict"], len(script.of("tests"))) == ("verified", 1)
    assert result["files"]["test_main.py"].endswith("def test_4():\n    assert double(4) == 8\n")


def test_a_wrong_test_never_outweighs_an_example():
    result = build(Script(tests=block(TESTS.replace("4", "5")), fix=block(WRONG)), EXAMPLE)
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)
    assert statuses(result)["test_main.py::test_double"] == "disputed"


def test_a_dispute_with_nothing_to_settle_it_is_unverified():
    result = build(Script(tests=block(TESTS.replace("4", "5")), fix="<INFO> Disputed: 2 * 2 is 4."))
    assert (result["verdict"], statuses(result)["test_main.py::test_double"]) == ("unverified", "disputed")


def test_the_programmer_cannot_weaken_the_tests():
    result = build(Script(code=block(WRONG), fix=block("def test_nothing():\n    assert True\n", "test_main.py")))
    assert (result["verdict"], result["files"]["test_main.py"]) == ("failed", TESTS)


def test_when_fixes_stop_helping_a_fresh_solution_is_tried():
    script = Script(code=block(WRONG), fix=lambda asked: block(WRONG if "checks failed" in asked.text else PROGRAM))
    result = build(script, EXAMPLE)
    assert (result["verdict"], result["loops"]["Test"]["rounds"]) == ("verified", 2)


def test_the_best_version_is_delivered():
    script = Script(code=block(WRONG), fix=block(PROGRAM + "oops()\n"))
    result = build(script, {"task": "double(3) == 6, double(2) == 4"})
    assert (result["verdict"], result["files"]["main.py"]) == ("failed", WRONG)
    assert result["loops"]["Test"]["ended_by"] == "no_progress"
    assert not script.of("manual")


def test_the_reviewer_sees_real_results():
    script = Script(code=block(WRONG), review=["It adds.", "<INFO> Finished"], modify=block(PROGRAM))
    assert build(script, EXAMPLE)["verdict"] == "verified"
    before, after = (asked.last for asked in script.of("review"))
    assert "it fails" in before and "5" in before.partition("it fails")[2]
    assert "passed these checks" in after


def test_a_review_that_broke_the_program_is_undone_and_says_so():
    script = Script(review="Add more.", modify=block(PROGRAM + "print(1 / 0)\n"))
    result = build(script)
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)
    assert result["loops"]["CodeReview"] == {"rounds": 2, "ended_by": "unchanged"}
    assert "ZeroDivisionError" in script.of("review")[1].last
    assert "undone" in result["notes"][0]


def test_a_review_that_only_the_tests_show_up_is_undone_too():
    script = Script(review=["Square it.", "<INFO> Finished"], modify=block(SQUARE))
    script.replies["tests"] = block(TESTS.replace("(2) == 4", "(3) == 6"))
    result = build(script, EXAMPLE)
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)


def test_candidates_are_chosen_by_the_checks_and_then_by_agreement():
    solutions = [WRONG, SQUARE, PROGRAM, WRONG, PROGRAM.replace("2 * n", "n + n")]
    script = Script(code=[*map(block, solutions)], tests="None.")
    graph = build_graph(script.model, candidates=5, sandbox="none")
    nodes = [name for update in graph.stream(TASK | EXAMPLE, stream_mode="updates") for name in update]
    assert (nodes.count("Candidate"), len(script.of("code"))) == (4, 5)
    assert Path("out/main.py").read_text() in (solutions[2], solutions[4])
    assert "agreement" in Path("out/verdict.md").read_text()


def test_candidates_that_disagree_are_no_verified_solution():
    result = build(Script(code=[block(WRONG), block(SQUARE), block(PROGRAM)], tests="None."), EXAMPLE, candidates=3)
    assert result["verdict"] == "unverified"
    assert "double(" in next(each["detail"] for each in result["report"]["checks"] if each["name"] == "agreement")


def test_no_more_solutions_are_tried_than_allowed_or_needed():
    hopeless, lucky = Script(code=block(WRONG)), Script()
    assert build(hopeless, EXAMPLE, candidates=2)["loops"]["Test"]["ended_by"] == "no_progress"
    assert sum("Start it from a file" in asked.text for asked in hopeless.asked) == 2
    build(lucky, EXAMPLE | {"out": "again"}, candidates=2)
    assert len(lucky.of("code")) == 1
    with pytest.raises(InputError, match="candidates"):
        build_graph(candidates=0)


def test_a_budget_holds_across_candidates_and_none_is_paid_twice(store):
    script = Script(code=[block(WRONG), block(PROGRAM)])
    graph = build_graph(script.model, store, profile="small", max_calls=3, sandbox="none")
    assert graph.invoke(TASK | EXAMPLE, thread())["__interrupt__"][0].value["kind"] == "budget"
    assert len(script.asked) == 3
    result = graph.invoke(Command(resume=20), thread())
    assert (result["verdict"], result["usage"]["calls"]) == ("verified", len(script.asked))
    assert len(script.of("code")) == 5


def test_a_wave_follows_only_while_no_candidate_passes():
    script = Script(code=[*[block(WRONG)] * 6, block(PROGRAM)], tests="None.")
    assert build(script, EXAMPLE, candidates=20)["verdict"] == "verified"
    assert len(script.of("code")) == 9


@pytest.mark.parametrize(
    ("solutions", "written", "kept"),
    [([PROGRAM], 2, PROGRAM), ([PROGRAM, WRONG], 2, PROGRAM), ([SQUARE, PROGRAM], 4, PROGRAM)],
)
def test_a_small_model_gives_a_second_opinion_in_place_of_tests(solutions, written, kept):
    script = Script(code=[*map(block, solutions)])
    result = build(script, EXAMPLE, profile="small")
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", kept)
    assert (len(script.of("code")), len(script.of("tests"))) == (written, 0)
    assert len(script.asked) <= written + 3


@pytest.mark.parametrize(("checks", "verdict"), [([], "unverified"), (["python main.py"], "verified")])
def test_the_only_one_of_many_to_pass_the_examples_may_be_lucky(checks, verdict):
    result = build(Script(code=[*[block(WRONG)] * 8, block(SQUARE)]), EXAMPLE, profile="small", checks=checks)
    assert (result["verdict"], result["files"]["main.py"]) == (verdict, SQUARE)
    assert ("only 1 of 9 candidates" in result["report"]["reason"]) == (verdict == "unverified")


def test_a_small_model_is_asked_for_no_fix_after_all_its_candidates():
    script = Script(code=block(WRONG))
    result = build(script, EXAMPLE, profile="small")
    assert (result["verdict"], result["loops"]["Test"]["ended_by"]) == ("failed", "no_progress")
    assert (len(script.of("code")), script.of("fix")) == (13, [])


def test_no_second_opinion_is_asked_for_where_nothing_can_be_compared():
    script = Script()
    build(script, {"task": "Double 21. `python main.py` prints 42."}, profile="small")
    assert len(script.of("code")) == 1


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_tester_writes_node_tests_for_a_node_program():
    code = "main.js\n```js\nmodule.exports = { double: function double(n) { return n + 1; } };\n```"
    tests = "const test = require('node:test'), assert = require('node:assert'), { double } = require('./main.js');\n"
    tests += "test('two', () => assert.equal(double(2), 4));\n"
    script = Script(code=code, tests=f"```js\n{tests}```", fix=code.replace("n + 1", "n * 2"), modality="library")
    result = build(script, {"task": "A JavaScript function that doubles."})
    assert "node:test" in script.of("tests")[0].last
    assert (result["verdict"], result["loops"]["Test"]["rounds"]) == ("verified", 1)


def test_a_page_gets_browser_tests_and_a_screenshot():
    if not probe_browser()[0]:
        pytest.skip("needs Playwright with Chromium")
    html = '<input id="n"><button onclick="out.innerText = n.value * 2">Go</button><p id="out"></p>'
    page = f"index.html\n```html\n{html}\n```"
    tests = "def test_1(page):\n    page.fill('#n', '4')\n    page.click('button')\n"
    tests += "    assert page.inner_text('#out') == '8'\n"
    script = Script(code=page, tests=f"```python\n{tests}```", language='{"choice": "HTML"}')
    result = build(script, {"task": "A web page that doubles a number."})
    assert "fixture `page`" in script.of("tests")[0].last and 'id="n"' in script.of("tests")[0].last
    assert (result["verdict"], statuses(result)["test_page.py::test_1"]) == ("verified", "passed")
    assert all("(.tercet/screenshot.png)" in Path("out", name).read_text() for name in ("manual.md", "verdict.md"))
    assert Path("out/.tercet/screenshot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("modality", "verdict"), [("command-line program", "failed"), ("library", "verified")])
def test_the_demand_analysis_says_whether_the_product_must_start(modality, verdict):
    script = Script(modality=modality, code=block("def double(n):\n    return 2 * n\n"))
    assert build(script, {"task": "A package tracker"})["verdict"] == verdict
    assert f"Write this {modality}" in script.of("code")[0].last


def test_the_programmers_requirements_are_delivered_as_they_were_checked(monkeypatch):
    checked = []
    original = verify.verify
    monkeypatch.setattr(verify, "verify", lambda job, setup: checked.append(job.project) or original(job, setup))
    code = block("import yaml\n" + PROGRAM) + block("jinja2\ntkinter\n", "requirements.txt")
    result = build(Script(code=code))
    assert result["files"]["requirements.txt"] == Path("out/requirements.txt").read_text() == "jinja2\npyyaml\n"
    assert {each["requirements.txt"] for each in checked} == {"jinja2\npyyaml\n"}


def test_a_follow_up_that_changes_nothing_has_one_verdict(cli, server):
    server.script = Script(code=[block(PROGRAM), "It does that already."])
    cli("build", "Double a number: double(2) returns 4.", "--out", "out")
    result = cli("resume", "last", "--reply", "Triple it.", "--json").json
    assert (result["verdict"], result["report"]["strength"]) == ("failed", "No check passed.")
    assert "passed" not in Path("out/verdict.md").read_text().partition("## Checks")[2].partition("\n## ")[0]
