"""The wheel holds everything, and runs beside a user's own prompts.py and nodes.py."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from tests.conftest import ROOT, write

FOLDERS = ("tercet", "graphs", "nodes", "prompts", "checkpoints")


def test_the_wheel(server, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    wanted = {
        path.relative_to(source).as_posix() for name in FOLDERS for path in (source / name).rglob("*") if path.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if "dist-info" not in name}
        wheel.extractall(site)
    assert packed == {name if name.startswith("tercet/") else f"tercet/{name}" for name in wanted}

    for name in "prompts.py", "nodes.py":
        write(name, "raise SystemExit('the wrong module')")
    script = f"import tercet.cli; assert tercet.cli.__file__.startswith({str(site)!r}); tercet.cli.main()"
    for command in ["build", "Double it."], ["ask", "What?"], ["chat", "email"]:
        output = subprocess.check_output(
            [sys.executable, "-c", script, *command, "--json", "-q"], env=os.environ | {"PYTHONPATH": str(site)}
        )
        assert json.loads(output)["status"] == "done"
    assert Path("WareHouse").is_dir()


def test_a_dependency_below_one_is_bound_to_its_minor_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for each in map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())):
        least = next((Version(bound.version) for bound in each.specifier if bound.operator == ">="), None)
        if least and not least.major:
            assert f"0.{least.minor + 1}" not in each.specifier, each
