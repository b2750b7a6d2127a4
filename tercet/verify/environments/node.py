"""A JavaScript project's packages: those beside the original, or with --install those in its package.json."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from tercet.errors import TercetError, redact
from tercet.files import digest, home
from tercet.verify.checks import doubt
from tercet.verify.environments.python import INSTALL_SECONDS
from tercet.verify.harness import DRIVERS, Environment
from tercet.verify.job import Job, Setup

_FROM_REGISTRY = re.compile(r"(npm:@?[\w.-]+(/[\w.-]+)?@?)?(?!\.)[\w.^~<>=|*+ -]*(?<!\.tgz)(?<!\.gz)")
_RECORD = ".tercet-installed"
_HOOKS = ("reporting.cjs", "tracing.cjs")  # in this order, or a failed test would void what the others reached
_LOCKS = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml")
# pnpm and yarn would fetch themselves first. In a script they only run another script, or a command.
_STAND_IN = """#!/bin/sh
case "$1" in run|exec) shift;; esac
name=$1; shift
if node -e 'process.exit(+!require("./package.json").scripts?.[process.argv[1]])' -- "$name"
then exec npm run --silent "$name" -- "$@"
else exec "$name" "$@"
fi
"""


def manifest(project: Mapping[str, str], *keys: str) -> Any:
    """A value in package.json, or an empty object."""
    value: Any = {}
    with suppress(ValueError):
        value = json.loads(project.get("package.json", "").removeprefix("\ufeff"))
    for key in keys:
        value = value.get(key, {}) if isinstance(value, dict) else {}
    return value


def dependencies(project: Mapping[str, str], kind: str) -> dict[str, str]:
    found = manifest(project, kind)
    return {name: str(wanted) for name, wanted in found.items()} if isinstance(found, dict) else {}


def environment(job: Job, setup: Setup) -> Environment:
    stores: dict[str, Path] = {}
    if job.source:
        stores = {name: job.source / name for name in job.project.environments if name.endswith("node_modules")}
    complaint = None
    wanted = dependencies(job.project, "dependencies") | dependencies(job.project, "devDependencies")
    if setup.install and (beyond := _beyond_install(job, wanted)):
        if "node_modules" not in stores:
            complaint = (
                f"--install cannot fetch {beyond}. Run `{_tool(job)} install` in the project, and Tercet uses that"
            )
    elif setup.install and wanted:
        stores["node_modules"], complaint = _installed(job)
    links = {}
    for name, store in stores.items():  # entry by entry, so that tools can keep their caches in the copy
        for entry in store.iterdir() if store.is_dir() else ():
            for each in entry.iterdir() if entry.name.startswith("@") else [entry]:
                links[f"{name}/{each.relative_to(store)}"] = _target(each, job.source)
    tools = [Path(found).resolve() for found in map(shutil.which, ("node", "npm")) if found]
    return Environment(
        path=("node_modules/.bin", "../verify/tools"),
        scratch=tuple(map(str, stores.values())),
        files={f"../verify/tools/{tool}": _STAND_IN for tool in ("pnpm", "yarn")},
        readable=(*map(str, stores.values()), *(str(path.parent.parent) for path in tools if path.suffix == ".js")),
        variables={
            "NODE_OPTIONS": " ".join(f"--require {json.dumps(str(DRIVERS / name))}" for name in _HOOKS),
            "CI": "1",  # no watch mode, and no snapshot is written
            "npm_config_update_notifier": "false",
        },
        links={name: target for name, target in links.items() if not name.endswith("/.cache")},
        notes=(doubt("install", complaint),) if complaint else (),
    )


def keep_only_last(job: Job, setup: Setup) -> None:
    """Of the packages that earlier versions needed, leave the job's own, as `node_modules` if that is Tercet's."""
    others = list(job.folder.glob(f".tercet/*/node_modules/{_RECORD}")) if job.folder and setup.install else []
    if not others or not job.folder:
        return
    usual = job.folder / "node_modules"
    needed = next(
        (Path(each) for each in environment(job, setup).scratch if Path(each).is_relative_to(job.folder)), usual
    )
    if needed != usual and (usual / _RECORD).is_file() and not usual.is_symlink():
        shutil.rmtree(usual)
        needed.rename(usual)
    for record in others:
        if record.parent != needed or not needed.exists():
            shutil.rmtree(record.parent.parent)


def _beyond_install(job: Job, wanted: dict[str, str]) -> str:
    """What only the project's own tool can install, or ""."""
    if manifest(job.project, "workspaces") or "packages:" in job.project.get("pnpm-workspace.yaml", ""):
        return "the packages of a workspace"
    for name in (".npmrc", ".yarnrc", ".yarnrc.yml"):  # read in place, since one with a token is not copied
        settings = job.source / name if job.source else None
        text = settings.read_text(errors="replace") if settings and settings.is_file() else ""
        if re.search(r"^[^#;\n/]*registry\w*\W+https?://(?!registry\.(npmjs|yarnpkg)\.)", text, re.I | re.M):
            return f"from the registry that {name} names"
    return ", ".join(name for name, version in wanted.items() if not _FROM_REGISTRY.fullmatch(version))


def _tool(job: Job) -> str:
    return "pnpm" if "pnpm-lock.yaml" in job.original else "yarn" if "yarn.lock" in job.original else "npm"


def _target(entry: Path, source: Path | None) -> str:
    """A workspace's link must lead to the changed copy."""
    real = entry.resolve()
    if source and real.is_relative_to(source) and "node_modules" not in real.relative_to(source).parts:
        return str(real.relative_to(source))
    return str(entry)


def _installed(job: Job) -> tuple[Path, str | None]:
    """Only packages from the registry are fetched, and none of their scripts is run."""
    npm, folder = shutil.which("npm"), job.folder or home()
    if not npm:
        return folder / "node_modules", "installing needs npm: install Node.js"
    wanted: dict[str, object] = {kind: dependencies(job.project, kind) for kind in ("dependencies", "devDependencies")}
    wanted["overrides"] = manifest(job.original, "overrides")
    wanted["pnpm"] = {"overrides": manifest(job.original, "pnpm", "overrides")}
    files = {"package.json": json.dumps(wanted)} | {name: job.original[name] for name in _LOCKS if name in job.original}
    key = digest(files)
    with FileLock(home() / f"install-{digest(str(folder))}.lock"):
        for store in (folder / "node_modules", folder / ".tercet" / key / "node_modules"):
            record = store / _RECORD
            if record.is_file() and record.read_text() == key:
                break
            if not store.exists() and not store.is_symlink():
                return store, _fetch(npm, files, store, key)
    return store, None


def _fetch(npm: str, files: dict[str, str], store: Path, key: str) -> str | None:
    try:
        store.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tercet-", dir=store.parent) as draft:
            for name, text in files.items():
                Path(draft, name).write_text(text, encoding="utf-8")
            command = [npm, "install", "--no-audit", "--no-fund", "--legacy-peer-deps", "--prefix", draft]
            if lock := files.get("pnpm-lock.yaml"):
                pnpm = "pnpm@8" if re.search(r"lockfileVersion: '?[56]", lock) else "pnpm@10"
                command = [npm, "exec", "--yes", "--", pnpm, "install", "--no-frozen-lockfile", "--ignore-workspace"]
            command.append("--ignore-scripts")
            done = subprocess.run(command, cwd=draft, capture_output=True, text=True, timeout=INSTALL_SECONDS)
            if done.returncode:
                return redact(f"installing failed: {' '.join((done.stderr or done.stdout).split())[:300]}")
            fetched = Path(draft, "node_modules")
            fetched.mkdir(exist_ok=True)
            (fetched / _RECORD).write_text(key)
            fetched.rename(store)
    except (OSError, subprocess.SubprocessError) as error:
        raise TercetError(f"Cannot install into {store}: {error}") from None
    return None
