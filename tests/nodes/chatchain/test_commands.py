"""The programmer's commands, in the real sandbox."""

import gc
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tercet.checkpoints import open_store
from tercet.nodes.chatchain import checking
from tercet.verify import judge, shell
from tests.conftest import ROOT, thread, write
from tests.nodes.chatchain.engineers import SHOP, TASK, Engineer, call, change, commit, git, graph, shop

KEY = "ghp_" + "Zt7Qm2Lx9Vb4Nc8Rk1Wd5Hs3Jf6Gy0Pa2UeT"


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    monkeypatch.setattr(checking.verify, "verify", lambda job, setup: judge([]))
    monkeypatch.setattr(checking.verify, "baseline", lambda job, setup: [])


def ran(*commands, **options):
    script = Engineer([call("run", command=command) for command in commands], "Done.")
    return change(script, sandbox="auto", **options), script.results


def test_it_can_query_the_projects_database_and_read_a_library():
    shop()
    with sqlite3.connect("shop/shop.db") as database:
        database.executescript("create table t (price); insert into t values ('1,50')")
    query = "import sqlite3; print(sqlite3.connect('shop.db').execute('select * from t').fetchall())"
    result, outputs = ran(f'python -c "{query}"', "cat $(python -c 'import yaml; print(yaml.__file__)'); exit 3")
    assert outputs[0] == "[('1,50',)]\n[exit status 0]" and result["changed"] == {}
    assert "characters left out" in outputs[1] and outputs[1].endswith("[exit status 3]") and len(outputs[1]) < 11_000


def test_what_a_command_changes_is_part_of_the_change_but_caches_and_ignored_files_are_not():
    shop(**{".gitignore": "*.log\n", "old.txt": "old\n", "old.png": b"\0old", "logo.png": b"\0logo"})
    commit("Start")
    write("shop/.git/info/exclude", "mine.txt\n")
    caches = "mkdir -p __pycache__ target; touch __pycache__/a target/CACHEDIR.TAG target/a .coverage a.log mine.txt"
    result, outputs = ran(
        f"sed -i s/total/amount/ shop.py; git mv old.txt new.txt; rm old.png; {caches}; echo kept > ~/scratch",
        "printf '\\0x' > logo.png; ln -s /etc/hosts link; mkfifo pipe",
        "cat logo.png ~/scratch; ls link; git status --short",
    )
    assert result["changed"] == {"new.txt": "added", "old.png": "deleted", "old.txt": "deleted", "shop.py": "modified"}
    assert "def amount" in Path("out/shop.py").read_text() and not Path("out/old.png").exists()
    assert "undone: link, logo.png, pipe" in outputs[1]
    assert outputs[2].startswith("logokept\nls: cannot access") and " M shop.py" in outputs[2]


def test_a_folder_that_became_a_link_is_not_followed(tmp_path):
    shop()
    write(tmp_path / "outside/test_shop.py", "mine\n")
    script = Engineer(
        call("run", command=f"rm -r tests; ln -s {tmp_path}/outside tests"),
        call("write", path="tests/test_shop.py", content="new\n"),
        call("run", command="cat tests/*; cd ..; rm -r project; ln -s / project"),
        call("run", command="ls"),
        "Done.",
    )
    result = change(script, sandbox="auto")
    assert (tmp_path / "outside/test_shop.py").read_text() == "mine\n"
    assert result["changed"] == {"tests/test_shop.py": "modified"}
    assert script.results[2].startswith("new\n") and "undone" in script.results[2] and "shop.py" in script.results[3]


def test_too_much_or_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(shell, "MAX_CHANGED_FILES", 5)
    shop()
    script = Engineer([call("run", command="touch {1..9}"), call("run", command="ls; sleep 60", seconds=1)], "Done.")
    assert change(script, sandbox="auto")["changed"] == {}
    assert "undone" in script.results[0] and script.results[1].endswith("tests\n[stopped at the time limit]")


def test_private_files_stay_private_from_a_command_and_from_the_log(store):
    shop(**{"old.env": "A=first-secret\n", "app.py": 'PASSWORD = "second-secret-9"\n', "notes.txt": "third-secret"})
    commit(f"Start with {KEY}")
    Path("shop/old.env").unlink()
    git("rm", "--cached", "notes.txt")
    shop(**{".gitignore": "notes.txt\n_version.py\n", "app.py": f'TOKEN = "{KEY}"\nA = 1\n', "_version.py": "v = 7\n"})
    commit("Take the password out")
    shop(**{".env": "B=fourth-secret\n", "shop.py": SHOP["shop.py"] + "# unsaved\n"})
    everything = f"grep -r . . --exclude-dir=.git; git cat-file --batch-all-objects --batch; cat {Path.cwd()}/shop/.env"
    commands = [f"({everything}) 2>&1 | grep -aiE 'secret|ghp_' | rev", "git log -p app.py; git log -1 -p; cat _v*"]
    script = Engineer([call("run", command=each) for each in [*commands, "sed -i 's/A = 1/A = 2/' app.py"]], "Done.")
    result = graph(script, store, sandbox="auto").invoke(TASK, thread())
    seen = script.results[0][::-1] + script.results[1]
    assert not any(word in seen for word in ("first-", "second-", "third-", "fourth-", KEY)) and "<secret" in seen
    assert all(text in script.results[1] for text in ("Take the password out", "A. Author", "+A = 1", "+# unsaved"))
    assert git("rev-parse", "HEAD")[:12] in script.results[1] and "v = 7" in script.results[1]
    assert result["files"]["app.py"] == f'TOKEN = "{KEY}"\nA = 2\n'


def test_killed_at_any_step_it_ends_with_the_same_files_and_repeats_nothing():
    shop()
    done = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import kill_everywhere; kill_everywhere()"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    whole, *resumed = json.loads(done.stdout)
    assert whole["files"]["log.txt"] == "one\ntwo\n" and len(resumed) > 20
    assert all(each == whole for each in resumed)


def kill_everywhere():
    """Kills a build after each record of the journal and after each checkpoint in turn, and resumes it."""
    checking.verify.verify, checking.verify.baseline = lambda job, setup: judge([]), lambda job, setup: []
    appending = [call("run", command=f"echo {word} >> log.txt") for word in ("one", "two")]
    moves = [[appending[0], call("edit", path="shop.py", old="[1:]", new="")], appending[1], "Done."]

    def attempt(run, inputs, fatal):
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        script, store, saved = Engineer(*moves), open_store(), []

        def logging(action, name):
            def logged(*arguments):
                with Path(f"{run}.log").open("a") as log:
                    log.write(f"{name(*arguments)}\n")
                return action(*arguments)

            return logged

        def dying(save, counts):
            def saving(*arguments):
                result = save(*arguments)
                saved.extend([1] * counts(*arguments))
                if len(saved) == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)
                return result

            return saving

        store.put = dying(store.put, lambda *_: 1)
        store.put_writes = dying(store.put_writes, lambda _, writes, *rest: "tercet" in str(writes[0][0]))
        shell.Shell.run = logging(shell.Shell.run, lambda *arguments: arguments[4])
        Engineer.__call__ = logging(Engineer.__call__, lambda _, asked: f"{asked.agent} {len(asked.messages)}")
        result = graph(script, store, company="incremental").invoke(inputs, thread(run))
        files = {path.name: path.read_text() for path in Path(result["path"]).glob("[ls]*")}
        Path(f"{run}.json").write_text(json.dumps(files))
        os._exit(0)

    # What every fork would otherwise load again.
    change(Engineer(*moves), company="incremental")
    gc.freeze()
    outcomes = []
    for fatal in range(100):
        run, inputs = f"run{fatal}", TASK | {"out": f"out{fatal}"}
        was_killed = attempt(run, inputs, fatal or None) == -signal.SIGKILL
        assert not was_killed or attempt(run, None, None) == 0
        outcomes.append({"files": json.loads(Path(f"{run}.json").read_text()), "made": Path(f"{run}.log").read_text()})
        if fatal and not was_killed:
            break
    print(json.dumps(outcomes))
