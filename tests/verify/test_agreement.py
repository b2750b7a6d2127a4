"""Candidates that pass the same examples, compared on generated inputs."""

import ast

from tercet.project.snapshot import Snapshot
from tercet.verify import Job, compare, weigh
from tercet.verify.agreement import typed_calls, varied_calls
from tercet.verify.checks import check
from tercet.verify.verdict import judge
from tests.verify.projects import setup

PASSED = judge([check("example", "binding", True, "", True)])


def jobs(task, *programs):
    return [Job(task, Snapshot().apply({"main.py": program})) for program in programs]


def test_the_odd_one_out_is_found():
    bodies = ("2 * n", "n * n", "float(n + n)")
    agreement = compare(jobs("double(2) == 4", *(f"def double(n):\n    return {body}\n" for body in bodies)), setup())
    assert agreement["groups"] == [2, 1, 2]
    assert agreement["scores"][1] < agreement["scores"][0]
    assert weigh(PASSED, agreement, 0)["verdict"] == "verified"
    odd = weigh(PASSED, agreement, 1)
    assert (odd["verdict"], "double(" in odd["reason"]) == ("unverified", True)
    assert len(PASSED["checks"]) == 1


def test_commands_are_compared_too():
    programs = (f"import sys\nprint(int(sys.argv[1]) {rest})\n" for rest in ("* 2", "+ 2"))
    assert compare(jobs("$ python main.py 2\n4", *programs), setup())["groups"] == [1, 1]


def test_generated_inputs_are_like_the_examples():
    calls = varied_calls(["f([3, 1], 'ab')", "f([2], 'b')"])
    assert len(calls) > 10
    assert calls == varied_calls(["f([3, 1], 'ab')", "f([2], 'b')"])
    for call in calls:
        numbers, text = ast.literal_eval(call[1:])
        assert min(numbers) > 0
        assert set(text) <= {"a", "b"}
    assert typed_calls(["def f(n: list[int]): ..."], "Write f.")[0].startswith("f([")
