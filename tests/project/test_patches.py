import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import TercetError
from tercet.project.applying import Conflict, apply_to
from tercet.project.patches import diffstat, patch
from tercet.project.snapshot import Snapshot
from tests.conftest import write

TEXT = "".join(f"line {n}\n" for n in range(20))
texts = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "-- c\n", "é\f\u2028", "d\n" * 8]), max_size=12).map("".join)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), os.access(path, os.X_OK)) for path in files}


def assert_git_and_apply_agree(project):
    with tempfile.TemporaryDirectory() as scratch:
        by_git, by_us, expected = (Path(scratch, name) for name in "abc")
        project.original.write_to(by_git)
        project.original.write_to(by_us)
        project.write_to(expected)
        if project.changed:
            subprocess.run(["git", "apply"], input=patch(project).encode(), cwd=by_git, check=True, capture_output=True)
        assert list(apply_to(project, by_us, "run")) == list(project.changed)
        assert contents(by_git) == contents(by_us) == contents(expected)
        assert apply_to(project, by_us, "run") == apply_to(project, by_git, "run") == {}


@given(st.none() | texts, st.none() | texts)
def test_git_takes_any_patch(old, new):
    assert_git_and_apply_agree(Snapshot.of({} if old is None else {"a b.txt": old}).apply({"a b.txt": new}))


def test_git_takes_odd_names_modes_links_and_binary_files():
    for name, content in {'q"é.py': "1\n", "tool": "T\n", "logo.png": b"\x89\0", "pkg": "file\n"}.items():
        write(f"old/{name}", content)
    Path("old/tool").chmod(0o755)
    Path("old/link").symlink_to("pkg")
    changes = {'q"é.py': "2\n", "tool": None, "bin/go": "T\n", "logo.png": None, "link": None, "工具.sh": "#!/bin/sh\n"}
    assert_git_and_apply_agree(Snapshot.read(Path("old")).apply(changes | {"pkg": None, "pkg/a.py": ""}))


@pytest.fixture
def change():
    project = Snapshot.of({"a.py": TEXT, "gone.py": "G\n"})
    project.write_to(Path("mine"))
    return project.apply({"a.py": TEXT.replace("line 3\n", "three\n"), "gone.py": None, "new/n.py": "N\n"})


def test_diffstat(change):
    assert diffstat(change).splitlines() == [
        " a.py     | 2 +-",
        " gone.py  | 1 -",
        " new/n.py | 1 +",
        " 3 files changed, 2 insertions(+), 2 deletions(-)",
    ]
    assert diffstat(change.original) == ""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_later_edits_and_modes_are_kept(change, end):
    edited = "top\n" + TEXT.replace("line 4\n", "four\n")
    write("mine/a.py", edited.replace("\n", end)).chmod(0o750)
    apply_to(change, Path("mine"), "run")
    assert Path("mine/a.py").read_bytes().decode() == edited.replace("line 3\n", "three\n").replace("\n", end)
    assert Path("mine/a.py").stat().st_mode & 0o777 == 0o750
    assert apply_to(change, Path("mine"), "run") == {}


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("a.py", TEXT.replace("line 3\n", "mine\n"), "a.py"),
        ("gone.py", "edited\n", "gone.py"),
        ("new/n.py", "mine\n", "new/n.py"),
        ("new", "a file\n", "new/n.py"),
    ],
)
def test_a_conflict_changes_nothing(change, name, text, named):
    write(f"mine/{name}", text)
    before = contents("mine")
    with pytest.raises(Conflict) as raised:
        apply_to(change, Path("mine"), "run")
    assert raised.value.names == [named] and contents("mine") == before


def test_a_folder_that_became_a_link_is_not_written_through(change):
    Path("elsewhere").mkdir()
    Path("mine/new").symlink_to("../elsewhere")
    with pytest.raises(Conflict, match="link"):
        apply_to(change, Path("mine"), "run")
    assert not contents("elsewhere")


def test_a_failure_half_way_puts_everything_back(change, monkeypatch):
    before, replace = contents("mine"), Path.replace

    def failing(source, target):
        if target.name == "n.py":
            raise PermissionError(13, "Permission denied", str(target))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(TercetError, match="Nothing was changed"):
        apply_to(change, Path("mine"), "run")
    assert contents("mine") == before
