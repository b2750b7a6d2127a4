import ssl
import time
from types import SimpleNamespace

import pytest
import trustme

from tercet.models import faults
from tests.loopback import Loopback
from tests.models.calling import KEY


@pytest.fixture
def watsonx(monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Loopback(tls=context) as running:
        for name, value in {"URL": running.url, "API_KEY": KEY, "USERNAME": "u", "PROJECT_ID": "p"}.items():
            monkeypatch.setenv(f"WATSONX_{name}", value)
        monkeypatch.setenv("TERCET_CA_BUNDLE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("TERCET_WATSONX_RATE", "1000")
        yield running


@pytest.fixture(params=["openai", "ollama", "watsonx", "anthropic", "responses", "google"])
def provider(request, monkeypatch):
    model = {"responses": "openai:gpt-5.4", "google": "google_genai:m"}.get(request.param, f"{request.param}:m")
    monkeypatch.setenv("TERCET_MODEL", model)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return request.getfixturevalue(request.param if request.param in ("watsonx", "anthropic", "google") else "server")


@pytest.fixture
def anthropic(server, monkeypatch):
    pytest.importorskip("langchain_anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.delenv("ANTHROPIC_API_URL", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    return server


@pytest.fixture
def google(server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    return server


@pytest.fixture(autouse=True)
def unconnected(monkeypatch):
    """A port can come round again, and with it the endpoint that an earlier test taught."""
    monkeypatch.setattr("tercet.models.endpoint._connected", {})


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the retry layer waits, which here pass at once."""
    waited = []
    monkeypatch.setattr(faults, "time", SimpleNamespace(sleep=waited.append, time=time.time))
    return waited
