import json

import pytest

from tests.conftest import write
from tests.loopback import Loopback
from tests.scripted import PROGRAM, Script, block, plan


def test_eval_of_questions_beside_both_baselines(cli, server):
    write("pool.jsonl", '{"title": "Ghent", "text": "It lies on the Scheldt river."}')
    write("set.jsonl", '{"_id": "a", "question": "River of Ghent?", "answer": "Scheldt", "gold_titles": ["Ghent"]}')

    def answer(asked):
        return "The Scheldt river" if "Scheldt" in asked.last else "Seine"

    server.script = Script(plan=plan(("Search", "Ghent")), solve=answer, other=answer)
    systems = cli("eval", "set.jsonl", "--docs", "pool.jsonl", "--json").json["systems"]
    assert {name: round(system["scores"]["F1"]["mean"], 2) for name, system in systems.items()} == {
        "one call": 0,
        "retrieve once": 0.67,
        "ask": 0.67,
    }
    assert systems["ask"]["scores"]["gold evidence"]["mean"] == 1 and systems["one call"]["workflow_won"] == ["a"]
    assert "exact match" in cli("eval", "set.jsonl", "--docs", "pool.jsonl").stdout
    assert len(server.chats) == 1 + 1 + 3


def test_eval_counts_wrong_verified_verdicts(cli, server):
    problem = {"prompt": 'def double(n):\n    """Twice n."""\n', "entry_point": "double"}
    tests = [f"def check(candidate):\n    assert candidate(3) == {value}\n" for value in (6, 7)]
    write(
        "set.jsonl", "\n".join(json.dumps(problem | {"task_id": n + 1, "test": test}) for n, test in enumerate(tests))
    )
    server.script = Script(other=block(PROGRAM))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    assert [
        systems[name]["scores"][key]["mean"]
        for name, key in [("one call", "pass"), ("build", "pass"), ("build", "wrong verified")]
    ] == [0.5] * 3
    assert not any("candidate" in asked.text for asked in server.script.asked)


@pytest.mark.parametrize(
    ("row", "scores"),
    [
        ({"question": "Sum?", "answer": "1 + 1\n#### 1,200"}, {"exact match": 1}),
        (
            {"question": "Summarize it", "reference": "It makes 1200 in all.", "docs": "d.txt"},
            {"ROUGE-1": 0.6, "cited sentences": 0.5},
        ),
    ],
)
def test_eval_of_numbers_and_summaries(cli, server, row, scores):
    write("d.txt", "Some text.")
    server.script = Script(solve="Hello there. It makes 1200 [1].")
    measured = cli("eval", write("set.jsonl", json.dumps(row)), "--json").json["systems"]["ask"]["scores"]
    assert {name: score["mean"] for name, score in measured.items()} == pytest.approx(scores)


def test_eval_uploads_only_when_asked(cli, server, monkeypatch):
    write("set.jsonl", '{"question": "Q?", "answer": "42"}')
    known = {"id": "00000000-0000-4000-8000-000000000001", "name": "n", "created_at": "2026-01-01T00:00:00"}
    project = known | {"tenant_id": known["id"], "reference_dataset_id": known["id"], "start_time": known["created_at"]}
    with Loopback() as langsmith:
        langsmith.routes = {
            "/info": {},
            "/datasets": known,
            "/examples/bulk": [],
            "/sessions": project,
            "/runs": {},
            "/feedback": {},
        }
        for name, value in {"ENDPOINT": langsmith.url, "API_KEY": "k", "TRACING": "false"}.items():
            monkeypatch.setenv(f"LANGSMITH_{name}", value)
        cli("eval", "set.jsonl")
        assert not langsmith.requests
        done = cli("eval", "set.jsonl", "--langsmith")
        assert done.returncode == 0, done.stderr
        assert {request["body"]["key"] for request in langsmith.requests if request["path"] == "/feedback"} == {
            "exact match",
            "F1",
        }
