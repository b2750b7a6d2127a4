"""Each workflow on a real model: TERCET_TEST_MODEL=ollama:NAME pytest -m real"""

import os

import pytest

from tercet import Agent, Team
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import write

pytestmark = pytest.mark.real


def built(workflow, **options):
    return workflow.build_graph(
        os.environ["TERCET_TEST_MODEL"], temperature=0, seed=0, max_output_tokens=300, **options
    )


def test_build():
    result = built(chatchain).invoke({"task": "Write a Python function add(a, b). add(2, 3) returns 5."})
    assert result["verdict"] == "verified"


def test_ask():
    write("notes.txt", "The lighthouse at Kelm was built in 1874.")
    result = built(rewoo).invoke({"question": "When was the lighthouse at Kelm built?", "docs": ["notes.txt"]})
    assert "1874" in result["answer"] and result["sources"]
    assert result["steps"][0]["status"] == "ok" and result["usage"]["output_tokens"]
    assert "unsupported" not in [entry["status"] for entry in result["support"]]
    assert [entry["source"] for entry in result["support"]][:1] == [1]


def test_chat():
    team = Team(
        [Agent(name, "Reply in one short sentence.") for name in ("Poet", "Senior Poet", "Critic")], max_round=2
    )
    result = built(chat, team=team).invoke({"message": "Suggest a title for a poem about rain."})
    assert [each["chosen_by"] for each in result["messages"][1:]] == ["auto", "auto"]
    assert result["usage"]["calls"] >= 4 and result["usage"]["output_tokens"]
