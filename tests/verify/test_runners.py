"""Finding the project's own test command, and reading it test by test."""

import json
import shutil
import subprocess
import venv
from importlib.util import find_spec

import pytest

from tercet.project.snapshot import Snapshot
from tercet.verify import Job, verify
from tercet.verify.languages.go import Go
from tercet.verify.suites import pytests, scripts
from tests.conftest import write
from tests.verify.projects import changed, needs_loopback, needs_node, says, setup, statuses

CODE = "def double(n):\n    return n + n\n\n\ndef half(n):\n    return n / 2\n"
RIGHT, WRONG = CODE.replace("n + n", "2 * n"), CODE.replace("n + n", "n * n")
WEAK = "from calc import double\n\n\ndef test_two():\n    assert double(2) == 4\n"
PROJECT = {"calc.py": CODE, "tests/test_weak.py": WEAK}

SETTINGS = """SECRET_KEY = 'x'
INSTALLED_APPS = ['shop']
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
"""
MODELS = """from django.db import models
class Item(models.Model):
    price = models.IntegerField()
    def pair(self):
        return self.price + self.price
"""
CASE = """from django.test import TestCase
from shop.models import Item
class Items(TestCase):
    def test_pair(self):
        self.assertEqual(Item.objects.create(price=3).pair(), 6)
"""
START = """import os, sys
os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv%s)
"""
SHOP = {"settings.py": SETTINGS, "shop/__init__.py": "", "shop/models.py": MODELS, "shop/tests.py": CASE}
MENDED = {"shop/models.py": MODELS.replace("self.price + self.price", "2 * self.price")}
needs_django = pytest.mark.skipif(not find_spec("django"), reason="needs Django")


@needs_django
def test_djangos_runner_finds_the_broken_test():
    broken = {"shop/models.py": MODELS.replace("price + self", "price * self")}
    report = changed(SHOP | {"manage.py": START % ""}, broken)
    assert (report["verdict"], statuses(report)["shop/tests.py::Items::test_pair"]) == ("failed", "failed")
    assert "9 != 6" in report["reason"]


@needs_django
@pytest.mark.parametrize(
    ("runner", "checks"),
    [({"runtests.py": START % " + ['test']"}, []), ({"check.py": START % " + ['test']"}, ["python check.py"])],
)
def test_a_new_test_runs_under_the_projects_runner(runner, checks):
    change = MENDED | {"shop/test_more.py": CASE.replace("Items", "More")}
    report = changed(SHOP | runner, change, using=setup(checks=checks))
    assert (report["verdict"], statuses(report)["shop/test_more.py::More::test_pair"]) == ("verified", "passed")
    assert "preexisting" not in statuses(report).values()


@needs_django
def test_a_testers_functions_and_the_examples_get_djangos_settings():
    test = "from shop.models import Item\ndef test_one():\n    assert Item.objects.create(price=1).pair() == 2\n"
    change = MENDED | {"shop/test_task.py": test}
    report = changed(SHOP | {"manage.py": START % ""}, change, ">>> Item(price=4).pair()\n8", tests="shop/test_task.py")
    assert report["verdict"] == "verified"
    assert (
        statuses(report)["shop/test_task.py::test_one"] == statuses(report)["example Item(price=4).pair()"] == "passed"
    )


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"tox.ini": "commands = coverage run -m django test {posargs:app} --settings=t.s"},
            "python -m django test app --settings=t.s",
        ),
        (
            {"Makefile": "export DJANGO_SETTINGS_MODULE = t.s\ntest:\n\tcoverage run `which django-admin` test tests"},
            "python -m django test tests --settings=t.s",
        ),
        ({"site/manage.py": "import django"}, "cd site && python manage.py test"),
        ({"manage.py": "import django", "pytest.ini": ""}, "pytest"),
        ({"tests/settings.py": "INSTALLED_APPS = []"}, "python -m django test --settings=tests.settings"),
    ],
)
def test_the_command_that_a_project_has_written_down(files, command):
    assert pytests.runners(Snapshot.of(files))[0].command == command


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("import absent_package\n" + WEAK, "the package absent_package"),
        ("raise RuntimeError('no settings')\n" + WEAK, "RuntimeError: no settings"),
        (WEAK.replace("(2)", "(int(open('/srv/number').read()))"), "FileNotFoundError"),
        (WEAK.replace("(2)", "(int(__import__('os').environ['THE_NUMBER']))"), "THE_NUMBER"),
        (WEAK.replace("(2)", "(len(__import__('subprocess').getoutput('git tag 2>&-')))"), "assert 0 == 4"),
        ("import pytest\npytest.importorskip('absent_package')\n" + WEAK, "the package absent_package"),
        (WEAK.replace("def ", "async def "), "a plug-in of pytest"),
    ],
)
def test_what_could_not_run_is_never_preexisting(test, cause):
    files, task = PROJECT | {"tests/test_strict.py": test}, "Tidy it: double(2) returns 4."
    report = changed(files, {"calc.py": WRONG}, task, judge=says(mends_tests=False))
    assert (report["verdict"], cause in report["reason"]) == ("unverified", True)
    assert "preexisting" not in statuses(report).values()


def test_a_test_of_other_code_that_cannot_run_is_named_and_does_not_count():
    test = "import calc\ndef test_half():\n    assert calc.half(int(open('/srv/number').read()))\n"
    report = changed(PROJECT | {"tests/test_half.py": test}, {"calc.py": RIGHT})
    assert (report["verdict"], "test_half" in report["reason"]) == ("verified", True)


@pytest.mark.parametrize(
    ("command", "verdict"), [("pytest tests/test_weak.py", "verified"), ("python calc.py", "unverified")]
)
def test_only_a_check_that_runs_tests_takes_the_place_of_the_guess(command, verdict):
    files = PROJECT | {"tests/test_other.py": "import absent_package\n" + WEAK}
    assert changed(files, {"calc.py": RIGHT}, using=setup(checks=[command]))["verdict"] == verdict


EXAMPLE = ">>> from calc import double\n>>> double(3)\n6\n"
UNIT = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n        assert calc.double(3) == 6\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/check_calc.py": UNIT, "Makefile": "test:\n\tpython -m unittest discover -s tests -p 'check_*.py'\n"},
        {"README.rst": EXAMPLE, "Makefile": "test:\n\tpytest\n\tpython -m doctest -v README.rst\n"},
        {"use.py": f'"""\n{EXAMPLE}"""\n', "tox.ini": "[testenv]\ncommands = pytest --cov --doctest-modules {posargs}"},
    ],
)
def test_tests_that_only_the_projects_own_command_finds(files):
    assert changed(PROJECT | files, {"calc.py": WRONG})["verdict"] == "failed"


def test_a_check_may_run_pytest_in_an_environment_that_lacks_it(tmp_path):
    venv.create(tmp_path / "bare")
    using = setup(python=str(tmp_path / "bare/bin/python"), checks=["pytest"])
    assert changed(PROJECT, {"calc.py": RIGHT}, using=using)["verdict"] == "verified"


def test_options_for_a_plug_in_that_is_not_installed_are_dropped():
    files = PROJECT | {"pytest.ini": "[pytest]\naddopts = --absent=calc\n"}
    assert changed(files, {"calc.py": RIGHT})["verdict"] == "verified"


@pytest.mark.parametrize(("code", "verdict"), [(RIGHT, "verified"), (WRONG, "unverified")])
def test_an_old_failure_hides_no_new_one_at_an_earlier_line(code, verdict):
    test = "import calc\ndef test_both():\n    assert calc.double(3) == 6\n    assert calc.half(1) == 0\n"
    report = changed(PROJECT | {"tests/test_both.py": test}, {"calc.py": code}, judge=says(mends_tests=False))
    assert report["verdict"] == verdict


def test_a_change_that_makes_a_test_flaky_is_not_verified():
    test = "import calc\ndef test_three():\n    assert calc.double(3) == 6\n"
    at_times = "if n == 3 and not os.path.exists('seen'):\n        return open('seen', 'w')\n    return n + n"
    code = "import os\n" + CODE.replace("return n + n", at_times)
    report = changed(PROJECT | {"tests/test_three.py": test}, {"calc.py": code})
    assert (report["verdict"], "test_three fails at times" in report["reason"]) == ("unverified", True)


@pytest.mark.parametrize(("before", "after"), [(2, 4), (4, 2)])
def test_a_slow_test_near_its_limit_is_neither_broken_nor_mended(before, after):
    test = "import time, unittest\nclass T(unittest.TestCase):\n"
    test += "    def test_slow(self):\n        with self.subTest(n=1):\n"
    test += "            time.sleep(%d if 'n + n' in open('calc.py').read() else %d)\n"
    files = PROJECT | {"tests/test_slow.py": test % (before, after) + "def test_next():\n    time.sleep(2)\n"}
    report = changed(files, {"calc.py": RIGHT}, using=setup(seconds=3))
    assert report["verdict"] == "verified" and not any("before" in each for each in report["checks"])
    assert "since the change" not in str(report)


def test_every_module_of_a_go_workspace_is_tested(monkeypatch):
    monkeypatch.setattr(shutil, "which", str)
    files = {"go.work": "use (\n\t./a\n\t./b\n)\nuse ./c/\n", "a/a.go": ""}
    original = Snapshot.of(files | {f"{name}/go.mod": "" for name in "abcd"})
    runners = Go().runners(Job("Tidy it.", original.apply({"a/a.go": "package a\n"}), original))
    assert [runner.command.split()[1] for runner in runners] == ["a", "b", "c"]


def test_a_narrow_check_hides_no_broken_test():
    files = PROJECT | {"tests/test_strict.py": WEAK.replace("2", "3").replace("4", "6")}
    assert changed(files, {"calc.py": WRONG}, using=setup(checks=["pytest tests/test_weak.py"]))["verdict"] == "failed"


def test_a_check_cannot_be_passed_by_editing_its_tests():
    change = {"calc.py": CODE.replace("n + n", "n"), "tests/test_weak.py": WEAK.replace("4", "2")}
    assert changed(PROJECT, change, using=setup(checks=["pytest"]))["verdict"] == "failed"


def test_a_testers_wrong_test_does_not_fail_the_users_check():
    change = {"calc.py": RIGHT, "tests/test_task.py": WEAK.replace("4", "5")}
    report = changed(PROJECT, change, using=setup(checks=["pytest"]), tests="tests/test_task.py")
    assert (report["verdict"], statuses(report)["tests/test_task.py::test_two"]) == ("verified", "disputed")


def test_a_project_that_could_not_be_imported_before_either():
    files = {"calc/__init__.py": "from ._version import version\n" + CODE, "tests/test_weak.py": WEAK}
    change = {"calc/__init__.py": files["calc/__init__.py"].replace(CODE, RIGHT), "tests/test_new.py": WEAK}
    report = changed(files, change, "double(3) returns 6", setup(checks=["python -c 'import calc'"]))
    assert (report["verdict"], "calc._version" in report["reason"]) == ("unverified", True)
    files["pyproject.toml"] = '[tool.setuptools_scm]\nversion_file = "calc/_version.py"\n'
    assert changed(files, change, using=setup(install=True))["verdict"] == "verified"


def test_a_version_that_comes_from_git(tmp_path):
    test = f"import subprocess\nassert subprocess.check_output(['git', 'describe', '--dirty']) == b'v1.2\\n'\n{WEAK}"
    write(tmp_path / "calc.py", CODE)
    write(tmp_path / "test_calc.py", test)
    for step in ("init", "add .", "commit -m one", "tag v1.2"):
        subprocess.run(
            f"git -c user.name=a -c user.email=a {step}".split(), cwd=tmp_path, capture_output=True, check=True
        )
    original = Snapshot.read(tmp_path)
    job = Job("Tidy it.", original.apply({"calc.py": RIGHT}), original, source=tmp_path, judge=says())
    assert verify(job, setup())["verdict"] == "verified"


@pytest.mark.parametrize("checks", [[], ["python -m unittest || true"]])
def test_an_old_failure_in_one_subtest_hides_no_other(checks):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n"
    test += "        for n, want in (1, 7), (3, 6):\n            with self.subTest(n=n):\n"
    test += "                self.assertEqual(calc.double(n), want)\n"
    report = changed({"calc.py": CODE, "test_calc.py": test}, {"calc.py": WRONG}, using=setup(checks=checks))
    assert (report["verdict"], "9 != 6" in report["reason"]) == ("failed", True)


def test_a_test_with_the_time_in_its_name_stays_the_projects():
    test = "import time, pytest, calc\n@pytest.mark.parametrize('n', [time.time()])\nclass TestNow:\n"
    test += "    def test_double(self, n):\n        assert calc.double(n) == n + n\n"
    test += "    def test_old(self, n):\n        assert calc.half(n) == 0\n"
    added = test + "def test_new():\n    assert calc.double(1) == 2\n"
    report = changed({"calc.py": CODE, "test_calc.py": test}, {"calc.py": RIGHT, "test_calc.py": added})
    assert report["verdict"] == "verified"
    assert [each["name"] for each in report["checks"] if each["origin"] == "model"] == ["test_calc.py::test_new"]


def test_only_what_changed_is_named_as_unreached():
    code = "RATE = 2\n\ndef double(n):\n    return RATE * n\n\ndef other(n):\n    return RATE\n"
    report = changed(PROJECT | {"calc.py": code}, {"calc.py": code.replace("RATE = 2", "RATE = 1 + 1")})
    assert (report["verdict"], "coverage" in statuses(report)) == ("verified", False)


@pytest.mark.parametrize(
    "output",
    [
        "ok 1 - adds\nnot ok 2 - divides\n  ---\n  error: 'off by one'\n  ...\nok 3 - later # SKIP\n",
        "✔ adds (3ms)\n✖ divides (1.5ms)\n﹣ later\n\n✖ failing tests:\n\n✖ divides (1.5ms)\n  Error: off by one\n",
    ],
)
def test_the_output_of_runners_that_write_no_report(output):
    results = scripts.read_tap(output)
    assert {name: each.state for name, each in results.items()} == {
        "adds": "passed",
        "divides": "failed",
        "later": "skipped",
    }
    assert "off by one" in results["divides"].detail


def test_vitests_errors_outside_tests_are_told_apart():
    def errors(*messages):
        parts = [f"⎯⎯⎯ Unhandled Source Error ⎯⎯⎯\n{text}\n ❯ src/a.ts:{n}:1\n\n" for n, text in enumerate(messages)]
        return scripts.errors_outside_tests(f"⎯⎯ Unhandled Errors ⎯⎯\n\nVitest caught some.\n\n{''.join(parts)}⎯⎯⎯⎯\n")

    old = errors("TypeCheckError: no name", "Error: port 5011 is taken")
    assert len(old) == 2 and errors("Error: port 6022 is taken").keys() < old.keys()
    assert len(errors("TypeCheckError: no name", "TypeCheckError: no name").keys() - old.keys()) == 1


# Stands where Jest and Vitest do: it compiles the code, starts a program as some tests do, and writes their report.
# The real ones are run by benchmarks.published.
RUNNER = """#!/usr/bin/env node
const fs = require("fs"), calc = {};
new Function("exports", fs.readFileSync("calc.js", "utf8"))(calc);
require("child_process").execSync("node calc.js");
fs.writeFileSync(__dirname + "/cache", "");
const tests = [["old", calc.half(2) === 7], ["doubles", calc.double(3) === 6]].map(([title, ok]) => (
  { ancestorTitles: ["calc"], title, status: ok ? "passed" : "failed", failureMessages: ok ? [] : ["expect failed"] }));
const report = { testResults: [{ name: process.cwd() + "/calc.test.js", status: "failed", assertionResults: tests }] };
fs.writeFileSync(process.argv.join(" ").match(/--outputFile(?:.json)?=(\\S+)/)[1], JSON.stringify(report));
console.log("FAIL calc.test.js " + Date.now() + "ms");
process.exit(1);
"""
SCRIPT = "exports.double = (n) => {\n  return n + n;\n};\nexports.half = (n) => n / 2;\n"


@needs_node
@needs_loopback
@pytest.mark.parametrize(
    ("test", "new", "verdict"),
    [
        ("jest", "n * n", "failed"),
        ("vitest run", "2 * n", "verified"),
        ("vitest run && pnpm lint --quiet", "n + n /* ugly */ + 0", "failed"),
        ("vitest run && tsc", "2 * n", "unverified"),
    ],
)
def test_a_package_script_is_read_step_by_step_and_test_by_test(tmp_path, test, new, verdict):
    package = json.dumps({"scripts": {"test": test, "lint": "! grep ugly calc.js"}})
    for name, text in {"package.json": package, "calc.js": SCRIPT, "calc.test.js": "calc.double"}.items():
        write(tmp_path / name, text)
    (tmp_path / "node_modules/.bin").mkdir(parents=True)
    for name, path in {"jest": "jest/bin/jest.js", "vitest": "vitest/vitest.mjs"}.items():
        module = "import { createRequire } from 'module';\nconst require = createRequire(import.meta.url);\n"
        module += "const __dirname = new URL('.', import.meta.url).pathname;\n"
        text = RUNNER.replace("\n", f"\n{module}", 1) if name == "vitest" else RUNNER
        write(tmp_path / "node_modules" / path, text).chmod(0o755)
        (tmp_path / "node_modules/.bin" / name).symlink_to(f"../{path}")
    original = Snapshot.read(tmp_path)
    project = original.apply({"calc.js": SCRIPT.replace("n + n", new)})
    report = verify(Job("Tidy.", project, original, source=tmp_path, judge=says()), setup())
    assert (report["verdict"], statuses(report)["calc.test.js::calc > old"]) == (verdict, "preexisting")
    assert not list(tmp_path.glob("node_modules/**/cache"))
    assert not any(name.startswith("the project's tests") for name in statuses(report))  # since one of them fails


@needs_node
@pytest.mark.parametrize(("hook", "verdict"), [("posttest", "verified"), ("pretest", "unverified")])
def test_a_hook_that_cannot_run_matters_only_before_the_tests(hook, verdict):
    test = "const calc = {};\nnew Function('exports', require('fs').readFileSync('calc.js', 'utf8'))(calc);\n"
    test += "console.log(calc.double(3) === 6 ? 'ok 1 - doubles' : 'not ok 1 - doubles');\n"
    package = json.dumps({"scripts": {"test": "node calc.test.js", hook: "absent-audit"}})
    files = {"package.json": package, "calc.js": SCRIPT, "calc.test.js": test}
    assert changed(files, {"calc.js": SCRIPT.replace("n + n", "2 * n")})["verdict"] == verdict


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_a_change_that_breaks_another_member_of_a_workspace():
    crate = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    code = "pub fn double(n: i32) -> i32 { n + n }\n#[test]\nfn works() { assert_eq!(double(2), 4); }\n"
    files = {
        "Cargo.toml": crate % "calc" + '[workspace]\nmembers = ["shop"]\n',
        "src/lib.rs": code,
        "shop/Cargo.toml": crate % "shop" + '[dependencies]\ncalc = { path = ".." }\n',
        "shop/src/lib.rs": "#[test]\nfn works() { assert_eq!(calc::double(3), 6); }\n",
    }
    report = changed(files, {"src/lib.rs": code.replace("n + n", "n * n")})
    assert (report["verdict"], statuses(report)["shop::works"]) == ("failed", "failed")
