"""Tercet beside mini-swe-agent on real bugs, judged by the maintainers' later tests: python -m benchmarks.real_bugs

    prepare DIR [BUG...]   fetch and install the projects, and confirm that the hidden tests tell bug from fix
    run DIR AGENT BUG      run `tercet` or `mini` against the server that OPENAI_BASE_URL names
    score DIR [BUG...]     judge every finished run

Both agents get the same report, the server's window and 250 calls. The fixed releases exist only in temporary folders,
while `prepare` or `score` runs. mini-swe-agent runs the model's commands unconfined, and `score` runs the changed code
unconfined: use a machine that you can throw away. It needs pip, npm and git.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import yaml

from benchmarks.published import fetch, shell

BUGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
MINI = "mini-swe-agent==2.4.6"
CALLS = 250  # mini-swe-agent's own budget on SWE-bench
REPLY_SECONDS = 3000
TEST_SECONDS = 900
UNTRACKED = ["node_modules", "__pycache__", "*.egg-info", ".*_cache"]


def release(bug: dict, which: str, folder: Path) -> Path:
    """The `buggy` or `fixed` release as a clone would have it: without what its build made, and ready to test."""
    source = fetch({bug["registry"]: bug[which]}, folder)
    for pattern in ["PKG-INFO", "src/*.egg-info", *bug.get("remove", [])]:
        for made in list(source.glob(pattern)):
            shutil.rmtree(made) if made.is_dir() else made.unlink()
    for tests in list(source.glob("src/**/*.test.ts")):
        if tests.name.removesuffix(".test.ts") not in bug["suite"]:
            tests.unlink()
    for name, text in bug.get("add", {}).items():
        (source / name).write_text(text)
    return source


def make_environment(folder: Path, *packages: str | Path) -> None:
    shell(sys.executable, "-m", "venv", "--clear", "--without-pip", folder, cwd=folder.parent)
    shell(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *packages, cwd=folder.parent)


def variables(home: Path, copy: Path) -> dict[str, str]:
    """For commands in a copy of the project: its environment, the copy's own code, and no way to a later release."""
    return {
        "PATH": os.pathsep.join([str(home / "env/bin"), str(copy / "node_modules/.bin"), os.environ["PATH"]]),
        "PYTHONPATH": str(copy / "src" if (copy / "src").is_dir() else copy),
        "HOME": str(copy.parent),
        "LANG": "C.UTF-8",
        "CI": "1",
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "npm_config_offline": "true",
    }


@contextmanager
def clean_copy(home: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield shutil.copytree(home / "project", Path(folder, home.name), symlinks=True)


def passing(home: Path, copy: Path, tests_of: Path, selection: list[str]) -> set[str]:
    """Puts the test folders of `tests_of` into the copy, and names the selected tests that pass there."""
    for tests in [*tests_of.glob("tests"), *tests_of.glob("src/**/tests")]:
        shutil.rmtree(copy / tests.relative_to(tests_of), ignore_errors=True)
        shutil.copytree(tests, copy / tests.relative_to(tests_of))
    report = copy.with_name("report.xml")
    report.unlink(missing_ok=True)
    if BUGS[home.name]["registry"] == "npm":
        command = ["vitest", "run", "--reporter=junit", f"--outputFile={report}"]
    else:
        command = ["python", "-m", "pytest", "--continue-on-collection-errors", f"--junitxml={report}"]
    with suppress(subprocess.TimeoutExpired):
        environment = variables(home, copy)
        subprocess.run([*command, *selection], cwd=copy, env=environment, capture_output=True, timeout=TEST_SECONDS)
    passed, others = set(), set()
    for test in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        failed = any(child.tag in ("failure", "error", "skipped") for child in test)
        (others if failed else passed).add(f"{test.get('classname')}::{test.get('name')}")
    return passed - others


def prepare(home: Path) -> None:
    bug, project = BUGS[home.name], home / "project"
    shutil.rmtree(project, ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        shutil.move(release(bug, "buggy", Path(folder)), project)
    if bug["registry"] == "npm":
        shell("npm", "pkg", "set", "scripts.test=vitest run", cwd=project)
        shell("npm", "install", "--save-dev", "--ignore-scripts", "--no-package-lock", *bug["install"], cwd=project)
    else:
        make_environment(home / "env", "--editable", project, *bug["install"])
    shell("git", "init", cwd=project)
    (project / ".git/info/exclude").write_text("\n".join(UNTRACKED) + "\n")
    for step in ("add .", "commit -m release"):
        shell("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark", *step.split(), cwd=project)

    with tempfile.TemporaryDirectory() as folder, clean_copy(home) as buggy, clean_copy(home) as mended:
        fixed = release(bug, "fixed", Path(folder))
        shutil.copytree(fixed, mended, dirs_exist_ok=True)
        before, after = (passing(home, copy, fixed, bug["hidden"]) for copy in (buggy, mended))
        functions = [{name.partition("[")[0] for name in names} for names in (after, after - before)]
        if len(after) != bug["cases"] or functions[0] != functions[1]:
            sys.exit(
                f"{home.name}: of {bug['cases']} hidden cases, {len(before)} pass with the bug, {len(after)} after."
            )
        old = passing(home, buggy, project, [])
        kept = old & passing(home, mended, project, [])  # an old test that the maintainers' release breaks binds nobody
    (home / "old_tests.json").write_text(json.dumps(sorted(kept)))
    print(
        f"{home.name}: {len(after - before)} of {len(after)} hidden cases fail with the bug, and none after the fix. "
        f"{len(old)} old tests pass, {len(kept)} of them after the fix too.",
        flush=True,
    )


@contextmanager
def recording(base_url: str, folder: Path) -> Iterator[str]:
    """The address of a proxy that keeps each answered request as N.json. It holds the key, so no agent does."""
    server, numbers = urlsplit(base_url), itertools.count(1)
    folder.mkdir()

    class Proxy(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower().startswith("x-tercet")}
            headers["Content-Type"] = "application/json"
            headers["Authorization"] = f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"
            request = urllib.request.Request(f"{server.scheme}://{server.netloc}{self.path}", body or None, headers)
            try:
                reply = urllib.request.urlopen(request, timeout=REPLY_SECONDS)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            except OSError as error:
                self.send_error(502, explain=str(error))
                return
            if reply.status == 200 and self.path.endswith("/chat/completions"):
                (folder / f"{next(numbers)}.json").write_bytes(body)
            with reply:
                self.send_response(reply.status)
                self.send_header("Content-Type", reply.headers.get("Content-Type", "application/json"))
                self.end_headers()
                self.wfile.writelines(reply)

        do_GET = do_POST = forward

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{server.path}"
        finally:
            proxy.shutdown()


def run_tercet(home: Path, folder: Path, model: str, server: dict[str, str]) -> bytes:
    """Leaves Tercet's result in the folder, and returns its change as a patch."""
    environment = {**os.environ, **server, "TERCET_HOME": str(folder / "home"), "TERCET_TIMEOUT": str(REPLY_SECONDS)}

    def tercet(*arguments: str | Path) -> bytes:
        command = [sys.executable, "-m", "tercet", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        return done.stdout

    options = ["--path", home / "project", "--out", folder / "out", "--model", f"openai:{model}", "--json"]
    options += ["--max-calls", str(CALLS), *(["--python", home / "env"] if (home / "env").exists() else [])]
    (folder / "result.json").write_bytes(tercet("build", BUGS[home.name]["report"], *options) or b"{}")
    return tercet("diff", "last")


def run_mini(home: Path, folder: Path, model: str, server: dict[str, str]) -> bytes:
    """Leaves mini-swe-agent's trajectory in the folder, and returns its change as a patch."""
    settings = ["mini.yaml", f"agent.step_limit={CALLS}", f"model.model_kwargs.timeout={REPLY_SECONDS}"]
    settings.append("environment.timeout=300")  # its 30 s would cut a test suite short on a busy machine
    command = [home.parent / "mini/bin/python", "-I", "-m", "minisweagent.run.mini", "--yolo", "--exit-immediately"]
    command += ["--agent-class", "default", "--cost-limit", "0", "--output", folder / "trajectory.json"]
    command += ["--model", f"openai/{model}", "--task", BUGS[home.name]["report"]]
    command += [f"--config={setting}" for setting in settings]
    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_COST_TRACKING": "ignore_errors", "MSWEA_CONFIGURED": "1"}
    with clean_copy(home) as copy:
        start = shell("git", "rev-parse", "HEAD", cwd=copy).strip()
        subprocess.run(command, cwd=copy, env={**variables(home, copy), **server, **offline}, stdin=subprocess.DEVNULL)
        shell("git", "add", "--all", cwd=copy)
        return subprocess.check_output(["git", "diff", "--cached", "--binary", start], cwd=copy)


AGENTS = {"tercet": run_tercet, "mini": run_mini}


def run(home: Path, agent: str, model: str) -> None:
    folder = home.parent / "runs" / f"{agent}-{home.name}"
    if "OPENAI_BASE_URL" not in os.environ:
        sys.exit("Set OPENAI_BASE_URL to the server's address.")
    if not (home / "old_tests.json").exists():
        sys.exit(f"Prepare {home.name} first.")
    if folder.exists():
        sys.exit(f"{folder} holds an earlier run. Move or delete it to run again.")
    folder.mkdir(parents=True)
    with recording(os.environ["OPENAI_BASE_URL"], folder / "requests") as url:
        patch = AGENTS[agent](home, folder, model, {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "held-by-the-proxy"})
    (folder / "change.patch").write_bytes(patch)
    print(f"{agent} has finished {home.name}: {folder}")


def as_read(request: dict) -> str:
    """A request in the order in which a model reads it, without the escapes and the empty fields of its JSON."""
    parts = [json.dumps(request[key], ensure_ascii=False) for key in ("tools", "response_format") if request.get(key)]
    for message in request["messages"]:
        content = message.get("content") or ""
        parts.append(message["role"])
        parts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        parts += [call["function"]["name"] + call["function"]["arguments"] for call in message.get("tool_calls") or []]
    return "\n".join(parts)


def cost(folder: Path) -> dict[str, int]:
    """`uncached` is what lies beyond the longest prefix that a request shares with an earlier one."""
    paths = sorted(folder.glob("*.json"), key=lambda path: int(path.stem))
    texts = [as_read(json.loads(path.read_bytes())) for path in paths]
    cached = 0
    for index, text in enumerate(texts):
        prefixes = [os.path.commonprefix([text, earlier]) for earlier in texts[:index]]  # noqa: RUF071
        cached += max(map(len, prefixes), default=0)
    sent = sum(map(len, texts))
    return {"calls": len(texts), "sent": sent, "uncached": sent - cached}


def fault(home: Path, patch: Path, fixed: Path) -> str:
    """Why the change does not resolve the bug, or "" if it does."""
    bug = BUGS[home.name]
    if not patch.read_bytes().strip():
        return "no change"
    with clean_copy(home) as copy:
        if subprocess.run(["git", "apply", "--whitespace=nowarn", patch], cwd=copy).returncode:
            return "the patch does not apply"
        if missing := bug["cases"] - len(passing(home, copy, fixed, bug["hidden"])):
            return f"{missing} of {bug['cases']} hidden cases fail"
        broken = set(json.loads((home / "old_tests.json").read_text()))
        for _ in range(2):  # some of the old tests measure time
            if not (broken := broken - passing(home, copy, home / "project", [])):
                return ""
    return f"{len(broken)} old tests fail, such as {min(broken)}"


def judged(verdict: str, resolved: bool) -> str:
    if verdict not in ("verified", "failed"):
        return "no claim"
    return "true" if (verdict == "verified") == resolved else "false"


def score(homes: list[Path]) -> None:
    print("| Bug | Agent | Resolved | Verdict | Calls | Characters sent | Uncached | Ratio to mini's |")
    print("|---|---|---|---|---|---|---|---|")
    rows: dict[str, dict[str, Counter[str]]] = {agent: {} for agent in AGENTS}

    def show(bug: str, agent: str, resolved: str, verdict: str, names: list[str]) -> None:
        total = sum((rows[agent][name] for name in names), Counter())
        shared = [name for name in names if name in rows["mini"]] if agent == "tercet" else []
        ours, theirs = (sum(rows[each][name]["uncached"] for name in shared) for each in AGENTS)
        figures = [f"{total[key]:,}" for key in ("calls", "sent", "uncached")]
        ratio = f"{ours / theirs:.2f}" if theirs else ""
        print("|", " | ".join([bug, agent, resolved, verdict, *figures, ratio]), "|", flush=True)

    verdicts: Counter[str] = Counter()
    for home in homes:
        runs = {agent: home.parent / "runs" / f"{agent}-{home.name}" for agent in reversed(AGENTS)}
        if not (runs := {agent: folder for agent, folder in runs.items() if (folder / "change.patch").exists()}):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            fixed = release(BUGS[home.name], "fixed", Path(scratch))
            faults = {agent: fault(home, folder / "change.patch", fixed) for agent, folder in runs.items()}
        for agent, why in faults.items():
            rows[agent][home.name] = Counter(cost(runs[agent] / "requests"), resolved=int(not why))
            verdict = ""
            if agent == "tercet":
                said = json.loads((runs[agent] / "result.json").read_text()).get("verdict") or "none"
                verdicts[judged(said, not why)] += 1
                verdict = f"{said} ({judged(said, not why)})"
            show(home.name, agent, f"no: {why}" if why else "yes", verdict, [home.name])
    for agent, bugs in reversed(rows.items()):
        resolved = f"{sum(row['resolved'] for row in bugs.values())} of {len(bugs)}"
        claims = ", ".join(f"{verdicts[kind]} {kind}" for kind in ("true", "false", "no claim"))
        show("All", agent, resolved, claims if agent == "tercet" else "", list(bugs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("prepare", "run", "score"):
        command = commands.add_parser(name)
        command.add_argument("folder", metavar="DIR", type=lambda text: Path(text).resolve())
        if name == "run":
            command.add_argument("agent", choices=AGENTS)
            command.add_argument("--model", default="relay", help="the model's name on the server")
        command.add_argument("bugs", metavar="BUG", nargs=1 if name == "run" else "*", help=", ".join(BUGS))
    given = parser.parse_args()
    if unknown := set(given.bugs) - set(BUGS):
        parser.error(f"there is no bug {min(unknown)}: choose from {', '.join(BUGS)}")
    homes = [given.folder / name for name in given.bugs or BUGS]
    if given.command == "run":
        run(homes[0], given.agent, given.model)
    elif given.command == "score":
        score(homes)
    else:
        for home in homes:
            if not (home / "old_tests.json").exists():
                prepare(home)
        if not (given.folder / "mini/bin/mini").exists():
            make_environment(given.folder / "mini", MINI)


if __name__ == "__main__":
    main()
