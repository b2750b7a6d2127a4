import os
from pathlib import Path

import pytest

from tercet.files import allowed_folders, permit, write_atomically


def test_a_tilde_is_a_home_only_where_there_is_one(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    allow = allowed_folders(["~", "~old"])
    assert [permit(name, allow) for name in ("~/a.md", "~$a.docx")] == [Path.cwd() / "a.md", Path.cwd() / "~$a.docx"]


def test_an_atomic_write_sets_or_keeps_the_mode_and_leaves_no_draft():
    umask = os.umask(0o027)
    try:
        for name, text, mode in ("plain", "", None), ("script", "#!/bin/sh", None), ("given", "", 0o444):
            write_atomically(Path(name), text, mode)
        write_atomically(Path("given"), "again")
    finally:
        os.umask(umask)
    Path("folder").mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(Path("folder"), "")
    modes = {path.name: path.stat().st_mode & 0o777 for path in Path().iterdir() if path.is_file()}
    assert modes == {"plain": 0o640, "script": 0o740, "given": 0o444} and Path("given").read_text() == "again"
