import pytest

from tercet.errors import TercetError
from tercet.retrieval.search import web
from tercet.retrieval.search.web import Unavailable, search_web
from tests.loopback import Status


@pytest.fixture
def urls(server, monkeypatch):
    for name, value in {"SERPER_API_KEY": "s", "TAVILY_API_KEY": "t", "TERCET_CONTACT": "ops@example.org"}.items():
        monkeypatch.setenv(name, value)
    return {name: f"{server.url}/{name}" for name in web.URLS}


def test_the_three_web_services(server, urls):
    server.routes = {
        "/serper": {"answerBox": {"answer": "Scheldt"}, "organic": [{"title": "S", "link": "https://s.example"}]},
        "/tavily": {"results": [{"title": "T", "url": "https://t.example", "content": "text"}]},
        "/wikipedia": {
            "query": {"pages": {"9": {"index": 1, "title": "W", "fullurl": "https://w.example", "extract": "x"}}}
        },
    }
    found = [search_web(name, "q" * 500, 3, urls) for name in urls]
    assert [passages[-1]["location"] for passages in found] == [f"https://{name}.example" for name in "stw"]
    assert found[0][0]["text"] == "Scheldt"
    serper, tavily, wikipedia = server.requests
    assert (serper["headers"]["X-API-KEY"], tavily["headers"]["Authorization"]) == ("s", "Bearer t")
    assert len(tavily["body"]["query"]) == 400 and "ops@example.org" in wikipedia["headers"]["User-Agent"]


@pytest.mark.parametrize("refusal", [Status(403), Status(400, {"message": "Not enough credits"}), Status(432)])
def test_a_bad_key_or_spent_credit_stops_the_run(server, urls, refusal):
    server.routes["/serper"] = refusal
    with pytest.raises(TercetError, match="SERPER_API_KEY") as raised:
        search_web("serper", "x", 3, urls)
    assert not isinstance(raised.value, Unavailable) and len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [[], {"results": [{"content": 5}]}, {"results": ["x" * 2000]}, Status(429, headers={"retry-after": 3600})],
    ids=range(4),
)
def test_a_reply_that_cannot_be_used_fails_only_the_search(server, urls, monkeypatch, reply):
    monkeypatch.setattr(web, "MAX_BYTES", 1000)
    server.routes["/tavily"] = reply
    with pytest.raises(Unavailable):
        search_web("tavily", "x", 3, urls)
    assert len(server.requests) == 1
