"""What shows that a change does what was asked, and the project's own linters."""

import shutil
import venv

import pytest

from tercet.verify import failures
from tercet.verify.suites import running
from tests.verify.projects import changed, needs_node, says, setup, statuses

CODE = "def size(n):\n    return n\n\n\ndef other():\n    return 1\n"
FIXED = CODE.replace("return n", "return abs(n)")
TEST = "import calc\n\n\ndef test_positive():\n    assert calc.size(2) == 2\n"
PROJECT = {"calc.py": CODE, "test_calc.py": TEST}
A_FIX = {"judge": says(keeps_behaviour=False), "using": setup(mode="none")}


@pytest.mark.parametrize(
    ("assertion", "before", "verdict"),
    [
        ("calc.size(-2) == 2", "failed", "verified"),
        ("calc.size(3) == 3", "passed", "unverified"),
        ("'abs' in open('calc.py').read()", "failed", "unverified"),
    ],
)
def test_a_new_test_counts_only_if_it_fails_without_the_change(assertion, before, verdict):
    change = {"calc.py": FIXED, "test_calc.py": f"{TEST}\n\ndef test_new():\n    assert {assertion}\n"}
    report = changed(PROJECT, change, **A_FIX)
    new = next(each for each in report["checks"] if each["name"] == "test_calc.py::test_new")
    assert (new["status"], new["before"], report["verdict"]) == ("passed", before, verdict)
    assert ("fails without it" in failures(report)) == (verdict == "unverified")


def test_a_test_that_fails_before_in_a_subtest_is_evidence():
    test = "import unittest, calc\nclass Sizes(unittest.TestCase):\n    def test_all(self):\n        for n in 2, -2:\n"
    test += "            with self.subTest(n):\n                self.assertEqual(calc.size(n), 2)\n"
    report = changed(PROJECT, {"calc.py": FIXED, "test_sizes.py": test}, **A_FIX)
    assert report["verdict"] == "verified" and "1 test failed before the change" in report["reason"]


def test_a_test_of_a_new_function_fails_before_by_its_import():
    test = "from calc import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
    change = {"calc.py": CODE + "\n\ndef half(n):\n    return n // 2\n", "test_half.py": test}
    assert "1 test failed before the change" in changed(PROJECT, change, **A_FIX)["reason"]


@pytest.mark.parametrize(("answer", "verdict"), [(True, "verified"), (False, "unverified"), (None, "unverified")])
def test_only_a_refactoring_rests_on_the_projects_tests(answer, verdict):
    assert changed(PROJECT, {"calc.py": FIXED}, **A_FIX | {"judge": says(keeps_behaviour=answer)})["verdict"] == verdict


def test_the_users_example_or_a_mended_test_is_enough():
    assert changed(PROJECT, {"calc.py": FIXED}, "size(-2) returns 2", **A_FIX)["verdict"] == "verified"
    failing = PROJECT | {"test_calc.py": TEST.replace("size(2)", "size(-2)")}
    assert changed(failing, {"calc.py": FIXED}, **A_FIX)["verdict"] == "verified"


@needs_node
def test_a_node_test_is_run_on_the_original_too():
    files = {"calc.js": "exports.size = (n) => {\n  return n;\n};\n"}
    test = "require('node:test')('size', () => require('assert').equal(require('./calc').size(N), 2));"
    fix = {"calc.js": files["calc.js"].replace("return n", "return Math.abs(n)")}
    verdicts = [changed(files, fix | {"calc.test.js": test.replace("N", n)}, **A_FIX)["verdict"] for n in ("-2", "2")]
    assert verdicts == ["verified", "unverified"]


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_a_rust_test_beside_its_code_is_run_on_the_original_too():
    code = "pub fn size(n: i32) -> i32 { n }\n#[cfg(test)]\nmod tests {\n"
    code += "    #[test]\n    fn positive() { assert_eq!(super::size(2), 2); }\n}\n"
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n[lib]\ndoctest = false\n', "src/lib.rs": code}
    new = (
        code.replace("{ n }", "{ n.abs() }")[:-2]
        + "    #[test]\n    fn negative() { assert_eq!(super::size(-2), 2); }\n}\n"
    )
    report = changed(files, {"src/lib.rs": new}, judge=says(keeps_behaviour=False))
    assert (report["verdict"], "1 test failed before" in report["reason"]) == ("verified", True)


@pytest.mark.parametrize(
    ("settings", "fault", "tool"),
    [
        ("[tool.ruff]\n", "import json\n", "ruff"),
        ("[tool.ruff.format]\n", "X  =  1\n", "ruff format"),
        ("[tool.mypy]\n", "X: int = 'one'\n", "mypy"),
    ],
)
def test_only_a_finding_that_the_change_brought_in_counts(settings, fault, tool):
    old = "import os\n\nOLD: str = 1\n\n\n" if tool != "ruff format" else ""
    files = PROJECT | {"pyproject.toml": settings, "calc.py": old + CODE}
    assert statuses(changed(files, {"calc.py": old + FIXED}))[tool] == "passed"
    report = changed(files, {"calc.py": fault + old + FIXED})
    assert (report["verdict"], statuses(report)[tool]) == ("failed", "failed")
    assert "calc.py" in failures(report) and "`os`" not in failures(report)


def test_a_ruff_that_is_installed_outside_the_projects_environment_is_used(tmp_path):
    venv.create(tmp_path / "bare")
    using = setup(mode="none", python=str(tmp_path / "bare"))
    assert (
        statuses(changed(PROJECT | {"ruff.toml": ""}, {"calc.py": "import os\n" + FIXED}, using=using))["ruff"]
        == "failed"
    )


def test_a_linter_that_is_not_installed_is_named_and_fails_nothing():
    report = changed(PROJECT | {".flake8": ""}, {"calc.py": FIXED}, using=setup(mode="none"))
    assert (report["verdict"], statuses(report)["flake8"]) == ("verified", "skipped")


def test_of_a_slow_suite_a_quick_check_runs_only_the_tests_near_the_change(monkeypatch):
    monkeypatch.setattr(running, "QUICK_SUITE", 0)
    files = PROJECT | {"far.py": "from calc import size as far\n", "test_far.py": "from far import far\n"}
    files["test_far.py"] += "\n\ndef test_far():\n    assert far(-1) == -1\n"
    quick, whole = (
        changed(files, {"calc.py": FIXED}, using=A_FIX["using"], near_tests_only=near) for near in (True, False)
    )
    assert (quick["verdict"], quick["is_partial"], whole["verdict"]) == ("verified", True, "failed")
