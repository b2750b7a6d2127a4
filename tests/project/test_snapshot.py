import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tercet.errors import InputError, TercetError
from tercet.files import home
from tercet.project import bases, reading
from tercet.project.snapshot import Snapshot, recover
from tests.conftest import write

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "A" * 64 + "\n"


def project(files):
    for name, content in files.items():
        write(f"old/{name}", content)
    return Path("old")


def held(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if not path.is_dir()}


def stored_bytes():
    return sum(path.stat().st_size for path in home().rglob("*") if path.is_file())


def test_a_copy_holds_all_but_secrets_and_a_model_sees_no_ignored_file():
    shown = {
        ".gitignore": "\ufeff_version.py\r\n*.cfg\r\nbuild/\r\n!\r\nbad\\\r\n",
        **dict.fromkeys(["pkg/venv/make.py", "credentials/__init__.py", ".env.example", "go.mod", "run.json"], "x\n"),
        **dict.fromkeys(["tracked.cfg", "build/tracked.py", "task.txt", "WareHouse/stock.py", "tool", ".npmrc"], "x\n"),
        "ca.pem": "-----BEGIN CERTIFICATE-----\n",
        "keys.py": 'START = "-----BEGIN PRIVATE KEY-----"\n',
    }
    unseen = {"pkg/_version.py": "v = 1\n", "build/out.js": "x", "logo.png": b"\x89\0", "old.txt": b"caf\xe9"}
    secrets = {".env": "K=1", ".env.local": "K=1", "deploy": KEY, ".aws/config": "x", "web/.npmrc": "_authToken=1"}
    secrets["account.json"] = json.dumps({"private_key": KEY})
    noise = {
        "env/pyvenv.cfg": "",
        "web/node_modules/a/index.js": "",
        "__pycache__/a.pyc": "",
        "target/CACHEDIR.TAG": "",
    }
    folder = project(shown | unseen | secrets | noise)
    (folder / "tool").chmod(0o755)
    (folder / "task.txt").chmod(0o600)
    (folder / "empty").mkdir()
    subprocess.run("git init -q && git add -f tracked.cfg build/tracked.py", shell=True, cwd=folder, check=True)
    snapshot = Snapshot.read(folder)
    snapshot.write_to(Path("copy"))
    assert dict(snapshot) == shown
    assert held("copy") == snapshot.names == {*shown, *unseen}
    assert all(Path("copy", name).read_bytes() == (folder / name).read_bytes() for name in snapshot.names)
    assert os.access("copy/tool", os.X_OK) and not os.access("copy/go.mod", os.X_OK) and Path("copy/empty").is_dir()
    assert Path("copy/task.txt").stat().st_mode & 0o777 == 0o600
    assert snapshot.environments == ["env", "web/node_modules"]
    assert len(snapshot.left_out) == len(secrets) and ".env (a secret)" in snapshot.left_out


def test_links_stay_inside_the_copy():
    folder = project({"a.py": "A = 1\n", "docs/x.md": "x"})
    write("outside.txt", "private")
    links = {"docs/near": "../a.py", "whole": folder.resolve() / "a.py", "round": "../old/a.py", "loop": "loop"}
    for name, target in (links | {"out": "../outside.txt"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    snapshot = Snapshot.read(folder)
    snapshot.apply({"a.py": "A = 2\n"}).write_to(Path("copy"))
    assert [Path("copy", name).read_text() for name in ("docs/near", "whole", "round")] == ["A = 2\n"] * 3
    assert snapshot.left_out == ["out (a link that leads out of the project)", "pipe (not a regular file)"]


def test_writing_never_follows_a_link_out():
    write("outside/a.py", "mine")
    Path("copy").mkdir()
    Path("copy/pkg").symlink_to("../outside")
    Path("copy/b.py").symlink_to("../outside/a.py")
    Snapshot(changes={"b.py": "B"}).write_to(Path("copy"))
    for name in ("pkg/a.py", "../outside/a.py", ".git/config"):
        with pytest.raises(TercetError, match=r"is a link|outside the project"):
            Snapshot(changes={name: "theirs"}).write_to(Path("copy"))
    assert Path("outside/a.py").read_text() == "mine" and Path("copy/b.py").read_text() == "B"


def test_records_are_never_source():
    summary = json.dumps({"task": "t", "verdict": "verified", "loops": {}})
    own = {"main.py": "", "manual.md": "", "task.txt": "the project's own"}
    first = {"run.json": summary, "verdict.md": "", "tercet-task.txt": "", "RoleConfig.json": "", "calls.jsonl": ""}
    second = {"tercet-run.json": summary, "tercet-verdict.md": "", "tercet-tercet-task.txt": ""}
    others = {"main.py.tercet-new": "", ".tercet/shot.png": "", "WareHouse/a_b_20260101120000/main.py": ""}
    assert Snapshot.read(project(own | first | others)).names == own.keys()
    assert Snapshot.read(project(second)).names == own.keys()


def test_a_run_outlives_its_source_and_a_second_one_stores_little():
    folder = project({f"m{n}.py": os.urandom(300).hex() for n in range(600)})
    first, text = Snapshot.read(folder), (folder / "m1.py").read_text()
    size = stored_bytes()
    write("old/m1.py", "edited")
    second = Snapshot.read(folder)
    assert stored_bytes() < size * 1.4
    shutil.rmtree(folder)
    assert Snapshot(first.base)["m1.py"] == text
    bases.release(first.base, bases.claim(first.base))
    Snapshot(second.base).write_to(Path("copy"))
    assert len(held("copy")) == 600
    bases.release(second.base, bases.claim(second.base))
    assert stored_bytes() == 0


def test_a_lost_base_is_read_again_only_from_an_unchanged_source():
    folder = project({"a.py": "A = 1\n"})
    base = Snapshot.read(folder).base
    shutil.rmtree(home() / "projects")
    recover(base, folder)
    assert Snapshot(base) == {"a.py": "A = 1\n"}
    shutil.rmtree(home() / "projects")
    write("old/a.py", "A = 2\n")
    with pytest.raises(TercetError, match="TERCET_HOME"):
        recover(base, folder)


def test_changes_are_minimal_and_a_rename_keeps_the_mode():
    folder = project({"a.py": "A", "b.py": "B", "bin/tool": "T"})
    (folder / "bin/tool").chmod(0o755)
    before = Snapshot.read(folder)
    after = before.apply({"a.py": "A2", "b.py": "B", "bin/tool": None, "go": "T", "never.py": None})
    assert after.changed == {"a.py": "modified", "bin/tool": "deleted", "go": "added"}
    assert before.since(after) == {"a.py": "A", "bin/tool": "T", "go": None}
    assert after.apply(before.since(after)).fingerprint == before.fingerprint != after.fingerprint
    before.write_to(Path("copy"))
    after.write_to(Path("copy"), since=before)
    assert held("copy") == set(after) == {"a.py", "b.py", "go"}
    assert os.access("copy/go", os.X_OK) and not Path("copy/bin").exists()


def test_limits(monkeypatch):
    folder = project({".gitignore": "data/\n_v.py\n", "a.py": "", "_v.py": "1", "data/big": "x" * 500})
    monkeypatch.setattr(reading, "MAX_IGNORED_BYTES", 100)
    snapshot = Snapshot.read(folder)
    assert "_v.py" in snapshot.names and snapshot.left_out == ["data (ignored by git, and large)"]
    monkeypatch.setattr(reading, "MAX_FILES", 1)
    with pytest.raises(InputError, match="more than 1 files"):
        Snapshot.read(folder)
    with pytest.raises(InputError, match="no UTF-8 text"):
        Snapshot.read(write("pictures/a.png", b"\0").parent)
