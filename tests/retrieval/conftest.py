from importlib import import_module

import pytest

from tercet.retrieval.readers import isolation, ocr


@pytest.fixture
def without_ocr(monkeypatch):
    """As if the extra were not installed. The readers run in this process, so that they see it."""
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    monkeypatch.setattr(isolation, "read", lambda module, source: import_module(module).read(source))
