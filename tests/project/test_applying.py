"""Build, apply, edit, follow up and apply again, in any order."""

import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tercet.project.applying import Conflict, apply_to
from tercet.project.patches import patch
from tercet.project.snapshot import Snapshot
from tests.conftest import write

SEEDS = int(os.environ.get("TERCET_TEST_SEEDS", 150))
MINE = Path("mine")


def texts(folder=MINE):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def function(name, *body):
    """Most of its lines are in every other function too, so that a diff can place it in several ways."""
    return "".join([f"def {name}(x):\n    if x is None:\n        return None\n", *body, "    return x\n\n\n"])


class Story:
    """A project as slots of text, each the run's or the user's. What the folder should hold follows from the slots."""

    def __init__(self, seed):
        self.dice, self.numbers = random.Random(seed), count()
        self.run = {(name, n): self.function() if n % 2 else "" for name in ("a.py", "b.py") for n in range(7)}
        self.user = {(name, n): self.function() for name, n in self.run}
        self.original = Snapshot.of(self.files(self.run, self.user))
        self.original.write_to(MINE)
        self.in_tree, self.committed = dict(self.run), (dict(self.run), dict(self.user))
        self.versions = []
        self.follow_up()

    def function(self):
        return function(f"f{next(self.numbers)}", f"    x += {next(self.numbers)}\n")

    def changed(self, text):
        if not text:
            return self.function()
        lines = text.splitlines(keepends=True)
        lines[3:4] = [f"    x += {next(self.numbers)}\n" for _ in range(self.dice.randint(1, 2))]
        return "".join(lines)

    def files(self, run, user):
        files = {}
        for slot, text in run.items():
            files[slot[0]] = files.get(slot[0], "") + user.get(slot, "") + text
        return {name: text for name, text in files.items() if text}

    def show(self):
        Snapshot(changes=self.files(self.in_tree, self.user)).write_to(MINE, since=Snapshot(changes=texts()))

    def follow_up(self):
        for slot in self.dice.sample([*dict.fromkeys([*self.run, ("new/c.py", 0)])], self.dice.randint(1, 3)):
            text = self.run.get(slot, "")
            self.run[slot] = "" if text and self.dice.random() < 0.3 else self.changed(text)
        files = self.files(self.run, self.user if not self.versions else self.first_user)
        self.first_user = self.first_user if self.versions else dict(self.user)
        self.versions.append(self.original.apply(files).changes)

    def edit(self):
        slot = self.dice.choice(list(self.user))
        self.user[slot] = self.changed(self.user[slot])
        self.show()

    def commit(self):
        self.committed = dict(self.in_tree), dict(self.user)

    def checkout(self):
        self.in_tree, self.user = map(dict, self.committed)
        self.show()

    def apply_by_hand(self):
        self.in_tree = dict(self.run)
        self.show()

    def apply(self):
        try:
            apply_to(self.original.apply(self.versions[-1]), MINE, "run", self.versions[:-1])
            self.in_tree = dict(self.run)
        finally:
            assert texts() == self.files(self.in_tree, self.user)


@pytest.mark.parametrize("others", [[], ["commit", "checkout"], ["apply_by_hand"]], ids=["plain", "git", "by hand"])
def test_the_folder_has_the_runs_last_version_and_every_edit_once(others, monkeypatch):
    conflicts = 0
    for seed in range(SEEDS):
        shutil.rmtree(MINE, ignore_errors=True)
        monkeypatch.setenv("TERCET_HOME", f"homes/{seed}")
        story = Story(seed)
        steps = [*story.dice.choices(["apply", "edit", "edit", "follow_up", *others], k=8), "apply", "apply"]
        try:
            for step in steps:
                getattr(story, step)()
        except Conflict:
            conflicts += 1
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {steps}") from error
    assert conflicts == 0


OLD = function("a") + function("b", "    x += 1\n")
NEW = function("a") + function("added", "    x *= 2\n") + function("b", "    x += 1\n")


@pytest.fixture
def change():
    project = Snapshot.of({"a.py": OLD, "gone.py": "G\n", "z.py": "Z = 1\n"})
    project.write_to(MINE)
    return project.apply({"a.py": NEW, "gone.py": None, "new/n.py": "N\n", "z.py": "Z = 2\n"})


@pytest.mark.parametrize(
    "edited",
    [
        NEW.replace("x *= 2", "x *= 3"),
        NEW.replace("added", "renamed").replace("x *= 2", "x *= 3"),
        OLD + function("added", "    x *= 2\n"),
    ],
)
def test_an_edit_of_the_runs_own_lines_is_kept(change, edited):
    apply_to(change, MINE, "run")
    write("mine/a.py", edited)
    assert apply_to(change, MINE, "run") == {}
    assert list(apply_to(change.apply({"z.py": "Z = 3\n"}), MINE, "run")) == ["z.py"]
    with pytest.raises(Conflict):
        apply_to(change.apply({"a.py": NEW.replace("x *= 2", "x *= 4")}), MINE, "run")
    assert texts()["a.py"] == edited


@pytest.mark.parametrize("edited", [NEW.replace("x *= 2", "x *= 3"), OLD + function("added", "    x *= 2\n")])
def test_without_a_record_lines_like_the_runs_are_a_conflict_and_never_doubled(change, edited):
    subprocess.run(["git", "apply"], input=patch(change).encode(), cwd=MINE, check=True)
    write("mine/a.py", edited)
    with pytest.raises(Conflict):
        apply_to(change, MINE, "run")


def test_each_folder_and_each_lineage_has_its_own_record(change):
    change.original.write_to(Path("other"))
    apply_to(change, MINE, "run")
    assert list(apply_to(change, Path("other"), "run")) == list(change.changed)
    apply_to(change.original.apply({"more.py": "M\n"}), MINE, "another run")
    assert texts() == {**change, "more.py": "M\n"}
    fork = change.original.apply({"z.py": "Z = 9\n"})
    apply_to(fork, MINE, "run")
    assert texts() == {**fork, "more.py": "M\n"}


def test_a_follow_up_may_bring_back_a_link_and_a_file_where_a_folder_was():
    write("mine/pkg", "P\n")
    Path("mine/link").symlink_to("pkg")
    original = Snapshot.read(MINE)
    apply_to(original.apply({"link": None, "pkg": None, "pkg/a.py": "A\n"}), MINE, "run")
    apply_to(original, MINE, "run")
    assert texts() == {"link": "P\n", "pkg": "P\n"} and Path("mine/link").is_symlink()


def test_a_read_only_file_is_changed_and_stays_read_only(monkeypatch):
    write("mine/a.py", "A = 1\n").chmod(0o444)
    original, opening = Snapshot.read(MINE), Path.open

    def as_a_user(path, mode="r", *more, **options):  # root may write any file
        assert "r" in mode or not path.exists() or path.stat().st_mode & 0o200
        return opening(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", as_a_user)
    apply_to(original.apply({"a.py": "A = 2\n"}), MINE, "run")
    assert texts() == {"a.py": "A = 2\n"} and Path("mine/a.py").stat().st_mode & 0o777 == 0o444


KILLED = """
import os, pathlib, signal, sys
from tercet.cli.patches import _unwinding_on
from tercet.project.applying import apply_to
from tercet.project.snapshot import Snapshot

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
replace, left = pathlib.Path.replace, int(sys.argv[2])
def dying(*paths):
    global left
    if (left := left - 1) == -1:
        os.kill(os.getpid(), int(sys.argv[1]))
    return replace(*paths)
pathlib.Path.replace = dying
with _unwinding_on(signal.SIGTERM, signal.SIGHUP):
    apply_to(Snapshot.of({!r}).apply({!r}), pathlib.Path("mine"), "run")
"""


@pytest.mark.parametrize(
    ("number", "moves"), [(signal.SIGTERM, 3), (signal.SIGHUP, 4), *((signal.SIGKILL, n) for n in (1, 3, 5, 6))]
)
def test_a_killed_apply_is_undone_at_once_or_by_the_next(change, number, moves):
    script = KILLED.format(dict(change.original), change.changes)
    killed = subprocess.run([sys.executable, "-c", script, str(int(number)), str(moves)])
    assert killed.returncode in (-number, 128 + number)
    if number == signal.SIGKILL:
        apply_to(change.original, MINE, "another run")
    assert texts() == dict(change.original) and not list(MINE.glob(".tercet*"))
    apply_to(change, MINE, "run")
    assert texts() == dict(change) and not list(MINE.glob(".tercet*"))
