"""The tester's earlier tests, after a later request."""

from pathlib import Path

import pytest

from tercet.errors import BadReply
from tercet.graphs.chatchain import build_graph
from tercet.nodes.chatchain.phases.earlier_tests import EarlierTests
from tests.conftest import contents, thread
from tests.nodes.chatchain.companies import TASK
from tests.scripted import PROGRAM, Script, block

ZERO = "def test_1():\n    assert double(0) == 0\n"
TWO = "def test_2():\n    assert double(2) == 4\n"
TRIPLED = PROGRAM.replace("2 * n", "3 * n")


def file_of(*tests):
    return "\n\n".join(["from main import double\n", *tests])


@pytest.fixture
def follow_up(store):
    first = Script(tests=block(file_of(ZERO, TWO), "test_main.py"))
    build_graph(first.model, store, sandbox="none").invoke(TASK, thread())

    def run(request, script, **options):
        graph = build_graph(script.model, store, sandbox="none", **options)
        return graph.invoke({"task": request, "follow_up": True}, thread())

    return run


def test_they_stay_when_it_stops(follow_up):
    before = contents("out")
    assert "__interrupt__" in follow_up("Triple it.", Script(), max_calls=0)
    assert contents("out") == before


def test_new_tests_join_them(follow_up):
    new = block("from main import half\n\n\ndef test_1():\n    assert half(4) == 2\n", "test_main.py")
    result = follow_up("Add half.", Script(code=block("def half(n):\n    return n // 2\n"), tests=new))
    imports = file_of(ZERO, TWO).replace("double\n", "double\nfrom main import half\n", 1)
    assert result["files"]["test_main.py"] == f"{imports}\n\ndef test_1_2():\n    assert half(4) == 2\n"
    assert result["verdict"] == "verified"


def test_one_that_the_tester_finds_overruled_goes_before_anything_is_mended(follow_up):
    script = Script(code=block(TRIPLED), tests="DELETE test_2 FROM test_main.py")
    result = follow_up("Triple it instead.", script, candidates=3)
    assert [asked.kind for asked in script.asked] == ["code", "tests", "review", "manual"]
    assert "assert 6 == 4" in script.of("tests")[0].last
    assert (result["verdict"], Path("out/test_main.py").read_text()) == ("verified", file_of(ZERO))


def test_one_that_it_does_not_overrule_catches_a_regression(follow_up):
    new = block(file_of("def test_3():\n    assert double(1) > 0\n"), "test_main.py")
    result = follow_up("Remove the old comment.", Script(code=block(TRIPLED), tests=new))
    assert result["verdict"] == "failed" and TWO in result["files"]["test_main.py"]


def test_a_request_may_be_about_them(follow_up):
    more = file_of(ZERO, TWO, "def test_negative():\n    assert double(-1) == -2\n")
    script = Script(code=block(more, "test_main.py"), tests="None.", meaning="yes")
    result = follow_up("Test a negative number too.", script)
    assert TWO in script.of("code")[0].last
    assert (result["verdict"], result["files"]["test_main.py"]) == ("verified", more)


def test_a_file_of_node_tests_may_lack_only_what_is_overruled():
    earlier = EarlierTests("a.test.js", "test('adds', f);\ntest('is two', g);\n", {"checks": []})
    with pytest.raises(BadReply, match="must stay: is two"):
        earlier.revised("", lambda reply: "test('adds', f);\n")
    assert earlier.revised("DELETE 'is two' FROM a.test.js", lambda reply: "test('adds', f);\n") == "test('adds', f);\n"
