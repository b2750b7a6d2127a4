from pathlib import Path

from tercet.files import allowed_folders, permit


def test_a_tilde_is_a_home_only_where_there_is_one(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    allow = allowed_folders(["~", "~old"])
    assert [permit(name, allow) for name in ("~/a.md", "~$a.docx")] == [Path.cwd() / "a.md", Path.cwd() / "~$a.docx"]
