"""`build --path` on published projects, with a scripted model: python -m benchmarks.published FOLDER [NAME...]

Each project is fetched, and gets one change that is right and one that is subtly wrong. It needs pip, npm, cargo and
go, and Debian's apt for the projects whose registries leave their tests out. FOLDER keeps the sources, the builds and
their reports, so a second run does only what is missing.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import yaml

from tests.loopback import Loopback
from tests.scripted import Script

CASES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())


def shell(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def debian_source(package: str, release: str, folder: Path) -> None:
    """With package lists of its own, since a machine rarely has those of the sources."""
    place = shell("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", cwd=folder)
    (folder / "apt/partial").mkdir(parents=True)
    (folder / "apt.list").write_text(f"deb-src {min(place.splitlines())} {release} main\n")
    settings = {"Etc::sourcelist": folder / "apt.list", "Etc::sourceparts": "-", "State::lists": folder / "apt"}
    options = [f"-oDir::{key}={value}" for key, value in {**settings, "Cache": folder / "apt"}.items()]
    shell("apt-get", *options, "update", cwd=folder)
    shell("apt-get", *options, "source", "--download-only", package, cwd=folder)


def debian_workspace(case: dict, folder: Path) -> Path:
    """A workspace is published as separate crates. This joins them again, and vendors what they depend on."""
    package = f"librust-{case['crate'].rpartition('-')[0]}-dev"
    needed = shell("apt-cache", "depends", "--recurse", "--important", package, cwd=folder)
    shell("apt-get", "download", *re.findall(r"^librust\S+", needed, re.M), cwd=folder)
    for each in folder.glob("*.deb"):
        shell("dpkg", "-x", each, "crates", cwd=folder)
    crates = folder / "crates/usr/share/cargo/registry"
    source = (crates / case["crate"]).rename(folder / "source")
    manifest = f"\n[workspace]\nmembers = {list(case['members'])}\n[patch.crates-io]\n"
    for place, crate in case["members"].items():
        (crates / crate).rename(source / place)
        manifest += f'{crate.rpartition("-")[0]}.path = "{place}"\n'
    (source / "Cargo.toml").write_text((source / "Cargo.toml").read_text() + manifest)
    shutil.copytree(crates, source / "vendor", ignore_dangling_symlinks=True)
    (source / ".cargo").mkdir()
    (source / ".cargo/config.toml").write_text('[source]\ncrates-io.replace-with = "own"\nown.directory = "vendor"\n')
    return source


def as_checkout(source: Path, version: str) -> None:
    """What a clone has: a tag, and none of the files that a release adds."""
    for made in [source / "PKG-INFO", *source.rglob("_version.py")]:
        made.unlink()
    for step in ("init", "add .", "commit -m release", f"tag {version}"):
        shell("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark", *step.split(), cwd=source)


def fetched(case: dict, folder: Path) -> Path:
    source = folder / "project"
    if not source.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fetch(case, folder).rename(source)
    return source


def fetch(case: dict, folder: Path) -> Path:
    if "crate" in case:
        return debian_workspace(case, folder)
    if "pip" in case:
        name = case["pip"].partition("==")[0]
        shell(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, case["pip"], cwd=folder)
    elif "npm" in case:
        shell("npm", "pack", case["npm"], cwd=folder)
    else:
        debian_source(case["debian"], case.get("release", "bookworm"), folder)
    archives = [path for path in folder.iterdir() if re.search(r"(?<!\.debian)\.(tar\.\w+|tgz)$", path.name)]
    with tarfile.open(archives[0]) as archive:
        archive.extractall(folder / "source", filter="data")
    source = next((folder / "source").iterdir())
    if case.get("checkout"):
        as_checkout(source, case["pip"].partition("==")[2])
    return source


def build(case: dict, line: str, source: Path, out: Path) -> dict:
    saved = out.with_suffix(".json")
    if saved.exists():
        return json.loads(saved.read_text())["report"]
    shutil.rmtree(out, ignore_errors=True)
    edit = f"{case['file']}\n```\n<<<<<<< SEARCH\n{case['old']}\n=======\n{line}\n>>>>>>> REPLACE\n```"
    with Loopback(Script(code=edit, tests="I have no tests.")) as server:
        environment = {**os.environ, "OPENAI_BASE_URL": f"{server.url}/v1", "TERCET_HOME": str(out.with_name("home"))}
        command = [sys.executable, "-m", "tercet", "build", f"Simplify {case['function']} in {case['file']}.", "--json"]
        command += ["--path", str(source), "--out", str(out), "--install", "--model", "openai:scripted"]
        command += ["--check", case["check"]] if "check" in case else []
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    saved.write_text(done.stdout)
    return json.loads(done.stdout)["report"]


def main() -> None:
    print("| Project | Its tests | Failed before | Right change | Wrong change | Why |\n|---|---|---|---|---|---|")
    mistakes = 0
    for name in sys.argv[2:] or CASES:
        case, folder = CASES[name], Path(sys.argv[1], name).resolve()
        source = fetched(case, folder)
        right, wrong = (build(case, case[kind], source, folder / kind) for kind in ("right", "wrong"))
        mistakes += (right["verdict"] == "failed") + (wrong["verdict"] == "verified")
        passed = [each for each in right["checks"] if each["origin"] == "project" and each["status"] == "passed"]
        own = ", ".join(f"{each['name']}: {each['detail']}" for each in passed)
        old = sum(each["status"] == "preexisting" for each in right["checks"])
        cells = [name, own, old, f"{right['verdict']} ({right['reason']})", wrong["verdict"], wrong["reason"][:160]]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nWrong verdicts: {mistakes}")
    sys.exit(bool(mistakes))


if __name__ == "__main__":
    main()
