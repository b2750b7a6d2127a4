import os

import pytest

from tercet import InputError
from tercet.sandbox import Sandbox, collect, put, workspace
from tests.conftest import write


@pytest.mark.parametrize(
    "link", ["ln -s $0 data", "mkdir data; ln -s $0/a.py data/a.py", "cd ..; mv project p; ln -s $0 project"]
)
def test_a_link_that_the_code_left_is_never_followed(tmp_path, link):
    outside = write(tmp_path / "outside/a.py", "mine").parent
    with workspace({}) as folder:
        assert Sandbox().run(["sh", "-c", link, str(outside)], folder).code == 0
        files, skipped = collect(folder)
        assert not files and skipped[0].endswith("(a link)")
        put(folder, "data/a.py", "new")
        assert collect(folder) == ({"data/a.py": b"new"}, [])
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("a.py", "mine")]
    assert not folder.parent.exists()


def test_odd_entries_are_skipped_and_named():
    with workspace({"a": "a", "b": "bbb"}) as folder:
        (folder / os.fsdecode(b"\xff")).touch()
        (folder / "loop").symlink_to("loop")
        os.mkfifo(folder / "pipe")
        skipped = ["b (too large)", "loop (a link)", "pipe (not an ordinary file)", "\ufffd (its name is not UTF-8)"]
        assert collect(folder, max_bytes=3) == ({"a": b"a"}, skipped)


@pytest.mark.parametrize("name", ["../a", "/a", ".git/config", "", "a\0", "n" * 300])
def test_a_name_that_cannot_be_a_projects_is_refused(tmp_path, name):
    with pytest.raises(InputError):
        put(tmp_path, name, "")
