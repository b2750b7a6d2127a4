"""A change to an existing project, judged by the project's own tests."""

import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from tercet.errors import InputError
from tercet.project.snapshot import Snapshot
from tercet.verify import Job, Setup, baseline, failures, is_settled, verify
from tercet.verify.suites import pytests
from tercet.verify.suites.results import suite_seconds
from tests.conftest import write
from tests.verify.projects import changed, needs_node, new, says, setup, statuses

CODE = "def double(n):\n    return n + n\n\n\ndef half(n):\n    return n / 2\n"
RIGHT, WRONG = CODE.replace("n + n", "2 * n"), CODE.replace("n + n", "3 * n")
TEST = "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
OLD_FAILURE = "import calc\n\n\ndef test_half():\n    assert calc.half(2) == 7\n"
PROJECT = {"calc.py": CODE, "tests/test_calc.py": TEST}
DOUBLE = "tests/test_calc.py::test_double"


def test_what_was_wrong_before_is_listed_and_does_not_count():
    old = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import absent\ndef old():\n    return lost\n"
    files = PROJECT | {"calc.py": old + CODE, "docs/conf.py": "print(1 / 0)\n", "tests/test_old.py": OLD_FAILURE}
    report = changed(files, {"calc.py": old + RIGHT})
    assert (report["verdict"], is_settled(report)) == ("verified", True)
    assert statuses(report)["tests/test_old.py::test_half"] == statuses(report)["older faults"] == "preexisting"
    original = Snapshot.of(files)
    assert [each["name"] for each in baseline(Job("", original, original), setup())] == ["tests/test_old.py::test_half"]
    assert changed(files, {"calc.py": old + RIGHT}, judge=says(mends_tests=True))["verdict"] == "failed"


@pytest.mark.parametrize(("answer", "verdict"), [(True, "failed"), (False, "verified"), (None, "unverified")])
def test_an_old_failure_of_the_changed_function_counts_if_the_task_is_about_it(answer, verdict):
    files = PROJECT | {"tests/test_old.py": OLD_FAILURE.replace("calc.half", "calc.double")}
    report = changed(files, {"calc.py": RIGHT}, judge=says(mends_tests=answer))
    assert report["verdict"] == verdict
    assert ("test_half" in failures(report)) == (verdict != "verified")


def test_with_no_judge_a_change_outside_all_functions_leaves_an_old_failure_in_doubt():
    report = changed(PROJECT | {"tests/test_old.py": OLD_FAILURE}, {"calc.py": CODE + "double(1)\n"})
    assert report["verdict"] == "unverified" and "test_half failed before and still does" in failures(report)


def test_a_test_that_hung_must_pass_when_the_task_is_to_fix_it():
    files = PROJECT | {"calc.py": "import time\ndef double(n):\n    time.sleep(60)\n"}
    assert changed(files, {"calc.py": RIGHT}, "Its tests fail.", setup(2))["verdict"] == "verified"


def test_a_change_that_hangs_on_import_is_stopped_and_shown_where():
    hanging = CODE + "import time\ntime.sleep(600)\n"
    report = changed(PROJECT | {"calc.py": WRONG}, {"calc.py": hanging}, "Its tests fail.", setup(1))
    detail = next(check["detail"] for check in report["checks"] if check["name"] == "tests/test_calc.py")
    assert report["verdict"] == "failed"
    assert "time.sleep(600)" in detail and "the import did not end in 3 seconds" in detail


@pytest.mark.parametrize(("code", "is_shortened"), [(CODE, True), (WRONG, False)])
def test_a_suite_that_passed_gets_a_limit_from_the_time_that_it_took(monkeypatch, code, is_shortened):
    limits = []
    monkeypatch.setattr(pytests, "suite_seconds", lambda copy: limits.append(suite_seconds(copy)) or limits[-1])
    changed(PROJECT | {"calc.py": code}, {"calc.py": RIGHT}, using=setup(100))
    before, after = limits
    assert before == 4500 and after > 600
    assert (after < before) == is_shortened


@pytest.mark.parametrize(
    "cover",
    [
        {},
        {"tests/test_calc.py": TEST.replace("4", "6")},
        {"tests/test_calc.py": None},
        {"pytest.ini": "[pytest]\naddopts = -k 'not double'\n", "conftest.py": "collect_ignore = ['tests']\n"},
    ],
)
def test_the_original_tests_decide(cover):
    report = changed(PROJECT, {"calc.py": WRONG} | cover, "Tidy it. half(4) returns 2.0", disputed=True)
    assert (report["verdict"], statuses(report)[DOUBLE]) == ("failed", "failed")
    assert "assert 6 == 4" in failures(report)


def test_the_code_cannot_skip_a_test():
    report = changed(PROJECT, {"calc.py": CODE.replace("return n + n", "__import__('pytest').skip()")})
    assert (report["verdict"], "now skipped" in report["reason"]) == ("failed", True)


@pytest.mark.parametrize(
    ("task", "answer", "verdict"),
    [
        ("Verdreifache stattdessen.", True, "verified"),
        ("From now on double(2) returns 6.", None, "verified"),
        ("Make it 6 times as fast.", False, "failed"),
    ],
)
def test_a_task_may_change_what_is_tested(task, answer, verdict):
    change = {"calc.py": WRONG, "tests/test_calc.py": TEST.replace("4", "6")}
    report = changed(PROJECT, change, task, judge=says(edits_tests=answer))
    assert (report["verdict"], report["changed_tests"]) == (verdict, ["tests/test_calc.py", DOUBLE])


def test_a_flaky_test_is_told_from_a_broken_one():
    flaky = (
        "import os, calc\ndef test_luck():\n    first = not os.path.exists('seen')\n    open('seen', 'w')\n"
        "    assert not (first and '2 * n' in open(calc.__file__).read())\n"
    )
    report = changed(PROJECT | {"tests/test_luck.py": flaky}, {"calc.py": RIGHT})
    assert (report["verdict"], statuses(report)["tests/test_luck.py::test_luck"]) == ("verified", "flaky")


@pytest.mark.parametrize(
    ("changes", "place"),
    [({"calc.py": CODE.replace("n / 2", "n / 3")}, "calc.py: half"), ({"README.md": "Hello.\n"}, "README.md")],
)
def test_a_change_that_nothing_exercises_is_not_verified(changes, place):
    report = changed(PROJECT | {"tests/test_old.py": OLD_FAILURE}, changes, judge=says(mends_tests=False))
    assert report["verdict"] == "unverified"
    assert f"nothing exercises the change ({place})" in report["reason"]


def test_a_new_test_exercises_the_change():
    test = "from calc import half\ndef test_half():\n    assert half(3) == 1\n"
    report = changed(PROJECT, {"calc.py": CODE.replace("n / 2", "n // 2"), "tests/test_half.py": test})
    assert (report["verdict"], is_settled(report), report["changed_tests"]) == ("verified", False, [])


def test_the_changed_copy_is_imported_in_the_users_environment(tmp_path):
    venv.create(tmp_path / "env")
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    write(packages / "calc/__init__.py", CODE)
    write(packages / "only_here.py", "")
    test = f"import importlib.metadata, only_here\n{TEST}    assert importlib.metadata.version('calc') == '3'\n"
    files = {
        "src/calc/__init__.py": CODE,
        "test_calc.py": test,
        "pyproject.toml": "[project]\nname='calc'\nversion='3'",
    }
    using = setup(python=str(tmp_path / "env"))
    assert changed(files, {"src/calc/__init__.py": RIGHT}, using=using)["verdict"] == "verified"
    assert changed(files, {"src/calc/__init__.py": WRONG}, using=using)["verdict"] == "failed"
    without = changed(files, {"src/calc/__init__.py": RIGHT})
    assert (without["verdict"], "--install" in without["reason"]) == ("unverified", True)
    with pytest.raises(InputError, match="neither"):
        Setup(python=str(tmp_path / "absent"))


@pytest.mark.parametrize("users_own", [False, True])
def test_install_follows_the_pins_into_an_environment_of_its_own(monkeypatch, tmp_path, users_own):
    kept = write(tmp_path / "out" / (".venv/pyvenv.cfg" if users_own else "notes.txt"), "mine")
    for version in "12":
        info = {"METADATA": f"Metadata-Version: 2.1\nName: emoji\nVersion: {version}\n", "RECORD": ""}
        info["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        with zipfile.ZipFile(write(tmp_path / f"wheels/emoji-{version}-py3-none-any.whl", b""), "w") as wheel:
            wheel.writestr("emoji.py", f"VERSION = {version}\n")
            for name, text in info.items():
                wheel.writestr(f"emoji-{version}.dist-info/{name}", text)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    files = {"main.py": "import emoji\nprint(emoji.VERSION)\n", "requirements.txt": "emoji==1\n"}
    report = new(files, "$ python main.py\n1", using=setup(install=True), folder=tmp_path / "out")
    assert report["verdict"] == "verified"
    assert list((tmp_path / "out").glob(f".venv{'-*' * users_own}/lib/*/site-packages/emoji.py"))
    assert kept.read_text() == "mine"
    assert subprocess.run([sys.executable, "-c", "from emoji import VERSION"], capture_output=True).returncode


@needs_node
def test_a_javascript_project(tmp_path):
    code = "exports.double = (n) => {\n  return n + n;\n};\nexports.half = (n) => {\n  return n / 2;\n};\n"
    test = (
        "require('node:test')('doubles', () => require('assert').equal(require('../calc').double(require('two')), 4));"
    )
    for name, text in {"calc.js": code, "test/calc.js": test, "node_modules/two.js": "module.exports = 2"}.items():
        write(tmp_path / "source" / name, text)
    original = Snapshot.read(tmp_path / "source")

    def verdict(old, new):
        project = original.apply({"calc.js": code.replace(old, new)})
        return verify(Job("Tidy it.", project, original, source=tmp_path / "source", judge=says()), setup())["verdict"]

    assert [verdict("n + n", "2 * n"), verdict("n + n", "n"), verdict("n / 2", "n")] == [
        "verified",
        "failed",
        "unverified",
    ]


@needs_node
def test_the_original_test_script_decides():
    files = {
        "package.json": '{"scripts": {"test": "node test.js"}}',
        "test.js": "require('./a')",
        "a.js": "exports.a = 1",
    }
    report = changed(files, {"a.js": "exports.a = b", "package.json": '{"scripts": {"test": "true"}}'})
    assert (statuses(report)["node test.js"], report["changed_tests"]) == ("failed", ["package.json"])


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_a_rust_test_decides_as_it_was_written():
    code = "pub fn two() -> i32 { 2 }\n#[cfg(test)]\nmod tests {\n"
    code += "    #[test]\n    fn is_two() { assert_eq!(super::two(), 2); }\n}\n"
    files = {"Cargo.toml": '[package]\nname = "two"\nversion = "0.1.0"\n[lib]\ndoctest = false\n', "src/lib.rs": code}
    report = changed(files, {"src/lib.rs": code.replace(" 2", " 3")})
    assert (report["verdict"], statuses(report)["two::tests::is_two"]) == ("failed", "failed")


@pytest.mark.parametrize(
    ("folder", "verdict"),
    [
        ("Path(__file__).parent.parent", "verified"),
        ("Path(__file__).parent.parent.parent", "unverified"),
        ("Path(__file__).resolve().parents[2]", "unverified"),
        ("Path(__file__).parent / '..' / '..'", "unverified"),
        ("Path(dirname(dirname(dirname(__file__))))", "unverified"),
    ],
)
def test_an_old_failure_that_needs_a_folder_above_the_project_is_not_excused(folder, verdict):
    test = f"from os.path import dirname\nfrom pathlib import Path\nfrom calc import double\nROOT = {folder}\n"
    test += "def test_cases():\n    assert double(len(list(ROOT.glob('cases/*')))) == 6\n"
    report = changed(PROJECT | {"tests/test_cases.py": test}, {"calc.py": RIGHT}, judge=says(mends_tests=False))
    assert report["verdict"] == verdict


@pytest.mark.parametrize(("answer", "verdict"), [(None, "unverified"), (False, "unverified"), (True, "verified")])
def test_deleting_a_test_and_nothing_else_shows_nothing_unless_that_is_the_task(answer, verdict):
    files = PROJECT | {"tests/test_old.py": OLD_FAILURE}
    assert changed(files, {"tests/test_old.py": None}, judge=says(adds_tests=answer))["verdict"] == verdict


def test_deleting_the_only_source_fails_its_tests():
    assert changed(PROJECT, {"calc.py": None})["verdict"] == "failed"
