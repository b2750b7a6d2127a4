import gc
import json
import os
import re
import socket
import subprocess
import sys
from copy import deepcopy
from dataclasses import fields, replace
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from tercet import verify
from tercet.checkpoints import open_store
from tercet.files import digest
from tests.loopback import Loopback

ROOT = Path(__file__).parent.parent
SERVICES = "TERCET|OPENAI|OLLAMA|WATSONX|ANTHROPIC|AZURE|AWS|GOOGLE|GEMINI|DEEPSEEK|SERPER|TAVILY|LANGSMITH|LANGCHAIN"
REPORTS = {}
TERCET = [sys.executable, "-m", "tercet"]

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Those that run programs come first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("verify", "chatchain", "runs", "server"))
    gc.freeze()  # or every full collection of garbage walks through all the libraries


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """A home and a folder of its own, no key, and no way to reach a live model by accident."""
    if not request.node.get_closest_marker("real"):
        for name in list(os.environ):
            if re.match(f"({SERVICES})_(?!TEST)", name):
                monkeypatch.delenv(name)
        monkeypatch.setenv("TERCET_MODEL", "openai:m")
        monkeypatch.setenv("TERCET_EMBEDDER", "none")
    monkeypatch.setenv("TERCET_HOME", str(tmp_path / "home"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def shared_checks(monkeypatch):
    """For tests that build the same program again and again, and are not about its checks. Each job is checked once."""
    run_checks = verify.verify

    def once(job, setup):
        asked = []
        key = name_of_job(job, setup)
        report = REPORTS.get(key) or run_checks(replace(job, judge=lambda *q: asked.append(q) or job.judge(*q)), setup)
        if not asked:  # a judge's answer is a call of this run's model
            REPORTS[key] = report
        return deepcopy(report)

    monkeypatch.setattr(verify, "verify", once)


def name_of_job(job, setup):
    facts = {field.name: getattr(job, field.name) for field in fields(job) if field.name not in ("folder", "judge")}
    return digest(facts | {"project": dict(job.project), "original": dict(job.original)}, setup)


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture
def server(monkeypatch):
    with Loopback() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("OLLAMA_HOST", running.url)
        yield running


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, which is many times quicker than starting one."""
    from tercet.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tercet", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        done = subprocess.CompletedProcess(arguments, ended.value.code, out, err)
        done.json = json.loads(out) if "--json" in arguments and out else None
        return done

    return run


def cases(name):
    return yaml.safe_load((ROOT / "tests" / "cases" / f"{name}.yaml").read_text(encoding="utf-8"))


def thread(name="t"):
    return {"configurable": {"thread_id": name}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
