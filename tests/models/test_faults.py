"""Waiting, retrying and giving up, with the real clients."""

import gzip
import itertools
import json
import time

import httpx
import pytest

from tercet import TercetError
from tercet.models import http
from tercet.models.providers.ollama import address
from tests.loopback import Loopback, Raw, Status
from tests.models.calling import KEY, reply_to


@pytest.mark.parametrize(
    "limited",
    [
        Status(429, headers={"retry-after-ms": "30000", "retry-after": "1"}),
        Status(429, [{"error": {"message": "Quota exceeded.", "details": [{"retryDelay": "30s"}]}}]),
        Status(429, {"error": {"message": "Rate limit reached. Please try again in 0m30.0s."}}),
    ],
)
def test_a_stated_wait_is_kept(server, waits, limited):
    assert reply_to(server, limited, "Late.").text == "Late."
    assert waits == [30]


def test_a_rate_limit_with_no_stated_wait_is_outlasted_for_a_minute(server, waits, caplog):
    with pytest.raises(TercetError, match="429"):
        reply_to(server, Status(429))
    assert 60 < sum(waits) < 180
    assert "Trying again in" in caplog.text


def test_a_wait_of_hours_is_an_error_at_once(server, waits):
    with pytest.raises(TercetError, match="429"):
        reply_to(server, Status(429, headers={"retry-after": "7200"}))
    assert not waits


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "torn",
    [
        Raw([]),
        Raw([b"{}"]),
        Raw([b'{"choices": []}']),
        Raw([b'{"choices": [{"mess']),
        Raw([b'{"choices": [{"mess'], {"content-length": 500}),
        Raw([b"<html>Bad gateway</html>"], {"content-type": "text/html"}),
    ],
    ids=["empty", "no keys", "no choices", "half", "short of its length", "a page"],
)
def test_a_torn_or_empty_200_is_retried(provider, waits, torn, streamed):
    assert reply_to(provider, torn, "Whole.", streamed=streamed).text == "Whole."


def test_an_error_within_a_stream_is_retried(provider, waits):
    error = json.dumps({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    stream = Raw([f"event: error\ndata: {error}\n\n".encode()], {"content-type": "text/event-stream"})
    assert reply_to(provider, stream, "Whole.", streamed=True).text == "Whole."


def test_a_reply_that_drips_ends_at_the_time_limit(provider, monkeypatch):
    monkeypatch.setenv("TERCET_TIMEOUT", "0.4")
    monkeypatch.setenv("TERCET_ATTEMPTS", "1")
    with pytest.raises(TercetError, match="TERCET_TIMEOUT"):
        reply_to(provider, Raw(time.sleep(0.02) or b" " for _ in itertools.count()))


def test_a_reply_with_no_end_stops_at_the_size_limit(server):
    with pytest.raises(TercetError, match="no end"):
        reply_to(server, Raw(itertools.repeat(b" " * 2**20)))
    assert len(server.chats) == 1


def test_size_counts_after_decompression(server):
    server.routes["/page"] = lambda request: Raw([gzip.compress(b"a" * 5000)], {"content-encoding": "gzip"})
    with http.client(max_bytes=5000) as client:
        assert client.get(f"{server.url}/page").text == "a" * 5000
    with http.client(max_bytes=4999) as client, pytest.raises(http.TooLarge):
        client.get(f"{server.url}/page")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "TERCET_CA_BUNDLE"])
def test_a_private_authority_is_trusted_from_the_system_or_the_bundle(watsonx, monkeypatch, tmp_path, variable):
    monkeypatch.delenv("TERCET_CA_BUNDLE")
    with http.client() as client, pytest.raises(httpx.ConnectError, match="certificate"):
        client.get(f"{watsonx.url}/v1/models")
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    with http.client() as client:
        assert client.get(f"{watsonx.url}/v1/models").is_success


@pytest.mark.parametrize("model", ["ollama:m", "openai:m"])
def test_a_proxy_serves_other_hosts_but_not_this_one(server, monkeypatch, model):
    for name in ("NO_PROXY", "no_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    with Loopback() as proxy, Loopback(host="127.0.0.2") as other:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert reply_to(server, "Direct.", model=model).text == "Direct."
        assert not proxy.requests
        monkeypatch.setenv("OLLAMA_HOST", other.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/v1")
        assert reply_to(proxy, "Proxied.", model=model).text == "Proxied."
        assert not other.requests


@pytest.mark.parametrize("padding", [575, 585, 595])
def test_a_key_is_hidden_before_the_text_is_shortened(server, monkeypatch, padding):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(TercetError, match="key was refused") as raised:
        reply_to(server, Status(401, "x" * padding + KEY))
    assert KEY[:5] not in str(raised.value)


@pytest.mark.parametrize("end", ["\n", "\r", " "])
def test_a_key_that_was_saved_with_a_line_end_is_hidden_too(anthropic, monkeypatch, waits, end):
    for model, name in ("openai:m", "OPENAI_API_KEY"), ("anthropic:m", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY + end)
        with pytest.raises(TercetError) as raised:
            reply_to(anthropic, Status(401, f"bad key {KEY}."), model=model)
        assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("box", "http://box:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollamas_address(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert address() == url
