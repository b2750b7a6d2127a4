"""What --install reads from a project's files, and the requirements that are delivered."""

import pytest

from tercet.project.snapshot import Snapshot
from tercet.verify import Job
from tercet.verify import requirements as completed
from tercet.verify.environments import node
from tercet.verify.environments.requirements import needs, pins
from tests.conftest import write
from tests.verify.projects import changed, setup

POETRY = """[tool.poetry.dependencies]
python = "^3.9"
a = "^0.2.1"
b = {version = "~1.4", extras = ["fast"]}
c = "^1 || ^3"
d = [{version = "1.0", python = "<3.10"}, {version = "^2", python = ">=3.10"}]
optional = {version = "*", optional = true}
[tool.poetry.group.qa.dependencies]
e = "*"
[tool.poetry.group.docs]
optional = true
dependencies = {x = "*"}
"""


def test_a_new_programs_list_is_kept_and_completed():
    def of(files):
        return completed(Snapshot().apply(files))

    files = {"main.py": "import os, tkinter, board\nfrom PIL import Image\nimport numpy.linalg\n", "board.py": ""}
    assert of(files) == "numpy\npillow\n"
    assert of(files | {"requirements.txt": "# pins\ntkinter\nPillow==10.0"}) == "# pins\nPillow==10.0\nnumpy\n"
    app = {"main.py": "from fastapi import FastAPI\n"}
    assert of(app | {"requirements.txt": "fastapi\njinja2\n"}) == "fastapi\njinja2\nuvicorn\n"
    assert of(app | {"pyproject.toml": "[project]\ndependencies = ['jinja2']"}) == "fastapi\njinja2\nuvicorn\n"
    assert of({"main.js": ""}) is None


def test_a_projects_list_gains_only_what_the_change_brings_in():
    change = {"a.py": "import numpy, yaml\n"}
    listed = Snapshot.of({"a.py": "import numpy\n", "requirements.txt": "rich\r\n"})
    assert completed(listed.apply(change)) == "rich\r\npyyaml\r\n"
    packaged = Snapshot.of({"a.py": "import numpy\n", "pyproject.toml": "[project]\ndependencies = ['numpy']"})
    assert completed(packaged.apply(change)) is None


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "requirements.txt": "\ufeffa==2.1.0  # pin\r\n-r req/more.txt\r\n--pre\r\n-e .\r\n",
                "req/more.txt": "b>=1 \\\n  --hash=sha256:00\nc @ https://example.org/c.whl\n",
                "requirements-dev.txt": "d\n",
            },
            "a==2.1.0, b>=1, d",
        ),
        (
            {
                "pyproject.toml": '[project]\nname = "me"\ndependencies = ["a"]\n'
                '[project.optional-dependencies]\ncli = ["b"]\ndocs = ["x"]\ndev = ["y"]\n'
                '[dependency-groups]\nbase = ["c"]\ntests = ["me[cli]", {include-group = "base"}]\n'
            },
            "a, b, c",
        ),
        (
            {"pyproject.toml": POETRY},
            'a<0.3.0,>=0.2.1, b[fast]<1.5,>=1.4, c<4,>=3, d<3,>=2; python_version >= "3.10", '
            'd==1.0; python_version < "3.10", e',
        ),
        (
            {
                "pyproject.toml": '[project]\ndependencies = ["core"]\n[tool.uv.sources]\ncore = {workspace = true}\n'
                '[dependency-groups]\ndev = ["b"]\ntest = ["c"]\n',
                "packages/core/pyproject.toml": '[project]\nname = "core"\ndependencies = ["a"]\n',
            },
            "a, b, c",
        ),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\nchecks = ["a"]\n'}, "a"),
        (
            {
                "pyproject.toml": '[project]\nname = "me"\n[project.optional-dependencies]\ncli = ["b"]\n'
                '[tool.hatch.envs.default]\ndependencies = ["a"]\n[tool.hatch.envs.test]\nfeatures = ["cli"]\n'
            },
            "a, b",
        ),
        (
            {"Pipfile": '[packages]\na = "*"\nb = {version = ">=2", extras = ["x"]}\n[dev-packages]\nc = "==1"'},
            "a, b[x]>=2, c==1",
        ),
        ({"tox.ini": "[testenv]\ndeps =\n  a\n  old: b<1\n"}, "a"),
        (
            {
                "pyproject.toml": '[project]\nname = "me"\n[project.optional-dependencies]\nci = ["b"]\n'
                '[tool.setuptools.dynamic]\ndependencies = {file = "a.in"}\n'
                '[[tool.uv.index]]\nurl = "x"\nexplicit = true',
                "tox.ini": "[testenv]\nextras = ci\ndeps = -r {toxinidir}/c.in\n",
                "a.in": "a",
                "c.in": "c",
            },
            "a, b, c",
        ),
        ({"pyproject.toml": '[tool.tox.env_run_base]\ndeps = ["a", "-r more.in"]', "more.in": "b"}, "a, b"),
        ({"tox.toml": '[env_run_base]\ndeps = ["a"]'}, "a"),
        (
            {
                "backend/requirements.txt": "a",
                "backend/requirements-dev.txt": "b",
                "backend/tests/test_app.py": "",
                "site/manage.py": "",
                "site/requirements.txt": "c",
                "docs/requirements.txt": "x",
            },
            "a, b, c",
        ),
        ({"setup.py": "setup(install_requires=['a<2'], extras_require={'test': ['b']})"}, "a<2, b"),
        ({"setup.cfg": "[options]\ninstall_requires =\n  a\n  b\n"}, "a, b"),
    ],
)
def test_the_projects_own_declarations(files, expected):
    assert ", ".join(sorted(map(str, needs(files).packages))) == expected


def test_a_lock_file_pins():
    assert pins({"uv.lock": '[[package]]\nname = "a"\nversion = "1.2"\n'}) == ["a==1.2"]
    assert pins({"Pipfile.lock": '{"default": {"a": {"version": "==1.2"}}, "develop": {}}'}) == ["a==1.2"]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\ndependencies = ["ours"]\n[tool.uv.sources]\nours = {git = "https://x/y"}'},
        {"pyproject.toml": '[tool.poetry.dependencies]\nours = {version = "^1", source = "private"}'},
        {"Pipfile": '[packages]\nours = {git = "https://x/y"}'},
        {"requirements.txt": "git+https://x/ours\n"},
        {"requirements.txt": "--extra-index-url https://x/simple\nours==1\n"},
        {"pyproject.toml": '[project]\ndependencies = ["ours"]\n[[tool.uv.index]]\nurl = "https://x/simple"'},
        {"pyproject.toml": '[tool.poetry.dependencies]\nours = "^1"\n[[tool.poetry.source]]\nurl = "https://x/simple"'},
        {"Pipfile": '[[source]]\nurl = "https://x/simple"\n[packages]\nours = "*"'},
    ],
)
def test_a_package_from_elsewhere_is_never_taken_from_the_registry(files):
    assert needs(files) == ([], ["ours"])


def test_a_package_of_a_private_npm_registry_is_not_fetched(tmp_path):
    write(tmp_path / ".npmrc", "@ours:registry=https://x/\n//x/:_authToken=abc\n")
    project = Snapshot.of({"package.json": '{"dependencies": {"@ours/lib": "1"}}'})
    notes = node.environment(Job("Tidy it.", project, project, source=tmp_path), setup(install=True)).notes
    assert "the registry that .npmrc names" in notes[0]["detail"]


def test_what_install_cannot_fetch_is_named(tmp_path):
    files = {"a.py": "N = 1\n", "test_a.py": "import a\ndef test():\n    assert a.N\n"}
    files["requirements.txt"] = "ours @ git+https://x/y\n"
    report = changed(files, {"a.py": "N = 2\n"}, using=setup(install=True), folder=tmp_path)
    assert report["verdict"] == "unverified"
    assert "not ours" in report["reason"] and "--python" in report["reason"]
