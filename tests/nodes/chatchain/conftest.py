import pytest

from tercet.sandbox import Sandbox


@pytest.fixture
def nothing_runs(monkeypatch):
    """For tests of the dialogue alone. The code is still read, and the verdict is `unverified`."""
    monkeypatch.setattr(Sandbox, "missing", lambda self: "nothing is run in this test")
