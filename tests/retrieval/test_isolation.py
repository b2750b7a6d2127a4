import pytest

from tercet.retrieval.blocks import Source, Unreadable
from tercet.retrieval.readers import isolation
from tests.conftest import write
from tests.retrieval.made import Read, pdf, saved


@pytest.mark.parametrize(("code", "fault"), [("os.abort()", "crashed"), ("time.sleep(60)", "took too long")])
def test_a_native_crash_or_a_hang_costs_one_file(monkeypatch, tmp_path, code, fault):
    write(tmp_path / "faulty.py", f"import os, time\ndef read(source):\n    {code}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(isolation, "_idle", [])
    with monkeypatch.context() as patch, pytest.raises(Unreadable, match=fault):
        patch.setattr(isolation, "SECONDS", 60 if fault == "crashed" else 0.2)
        list(isolation.read("faulty", Source(write("a.pdf", "x"), "a.pdf")))
    assert Read("b.pdf", saved(pdf("Next."))).text == "Next."
    isolation._end_all()


def test_no_code_among_the_documents_is_imported(monkeypatch):
    write("pypdfium2.py", "raise SystemExit")
    monkeypatch.setattr(isolation, "_idle", [])
    assert Read("a.pdf", saved(pdf("Safe."))).text == "Safe."
    isolation._end_all()
