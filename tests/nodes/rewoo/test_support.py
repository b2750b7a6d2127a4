"""Checking and mending an answer's sentences."""

import re

import pytest

from tercet.cli.results import print_answer
from tercet.runs.views.ask import markdown_report
from tests.conftest import write
from tests.nodes.rewoo.conftest import RIVER, ask
from tests.scripted import Script, cut
from tests.scripts.ask import mends, verdicts

SEARCH = "#E1 = Search[Ghent]"


def statuses(result):
    return [entry["status"] for entry in result["support"]]


def test_the_verifier_gets_what_code_cannot_settle_and_its_quote_earns_the_citation(docs):
    script = Script(solve=f"{RIVER}. Gent liegt an der Schelde. I hope that helps.")
    script.replies["judge"] = verdicts((True, "is the Scheldt"), (None, ""))
    result = ask(script, "Welcher Fluss?", docs=docs, plan=f"{SEARCH}\n#E2 = Calculator[$3.5M / 40k]")
    assert result["answer"] == f"{RIVER} [1]. Gent liegt an der Schelde [1]. I hope that helps."
    assert [(entry["status"], entry["quote"]) for entry in result["support"]] == [("supported", f"{RIVER}.")] * 2
    (asked,) = script.of("judge")
    assert all(part in asked.text for part in ("Welcher Fluss?", "$3.5M / 40k = 87.5", "Sentence 1: Gent liegt"))


def test_a_tables_rows_are_checked_under_its_header(docs):
    script = Script(solve="| City | River |\n|---|---|\n| Ghent | Scheldt |", judge=verdicts((True, RIVER)))
    result = ask(script, docs=docs, plan=SEARCH)
    assert [entry["sentence"] for entry in result["support"]] == ["Ghent | Scheldt [1]"]
    assert result["answer"].endswith("| Ghent | Scheldt [1] |")
    assert "(context) | City | River |" in script.of("judge")[0].text


def test_an_unsupported_sentence_is_mended_or_dropped_and_only_new_ones_are_checked(docs):
    script = Script(
        solve=[
            "- Ghent has a river [1].\n- It is the Rhine [1].\n- It floods [1].",
            mends("It is the Scheldt [1].", ""),
        ],
        judge=[verdicts((True, RIVER), (False, "it says Scheldt"), (False, "not said")), verdicts((True, RIVER))],
    )
    result = ask(script, docs=docs, plan=SEARCH)
    assert result["answer"] == "- Ghent has a river [1].\n- It is the Scheldt [1]."
    assert statuses(result) == ["supported"] * 2 and "mended or dropped 2" in result["notes"][0]
    first, second = script.of("solve")
    assert second.messages[0] == first.messages[0] and "it says Scheldt" in second.last
    assert re.findall(r"Sentence \d: (.*)", script.of("judge")[1].text) == ["- It is the Scheldt [1]."]


@pytest.mark.parametrize(
    ("reply", "last"),
    [
        (mends("It is the Lys [1]."), "Lys"),
        ("Sorry.", "Rhine"),
        (cut('{"sent'), "Rhine"),
        (f"{RIVER} [1]. It is the Lys [1].", "Lys"),
    ],
)
def test_a_sentence_goes_back_once_and_is_then_marked(docs, reply, last, capsys):
    script = Script(solve=[f"{RIVER} [1]. It is the Rhine [1].", reply], judge=verdicts((False, "it says Scheldt")))
    result = ask(script, docs=docs, plan=SEARCH)
    assert len(script.of("judge")) == (2 if last == "Lys" else 1)
    print_answer(result | {"status": "done"})
    shown = f"{RIVER} [1]. It is the {last} [1]. [unsupported]"
    out, err = capsys.readouterr()
    assert out.startswith(f"{shown}\n\nSources:\n[1] ") and 'under "Ghent"' in out and "it says Scheldt" in err
    assert shown in markdown_report(result) and "source 1: The river" in markdown_report(result)


@pytest.mark.parametrize("reply", ["7", '{"verdicts": [{"sentence": "x"}, 3]}', verdicts((True, "Boats float there."))])
def test_a_verifier_that_is_no_use_proves_nothing(docs, reply):
    script = Script(solve="Boats in Ghent float on the Scheldt.", judge=reply)
    result = ask(script, docs=docs, plan=SEARCH)
    assert (statuses(result), len(script.of("judge"))) == (["unchecked"], 1)
    assert "[1]" not in result["answer"]


def test_every_sentence_of_a_long_answer_is_checked(docs):
    def judge(asked):
        return verdicts(*[(True, RIVER)] * len(re.findall(r"^Sentence \d+:", asked.text, re.M)))

    script = Script(solve=" ".join(f"Fact {n} holds [1]." for n in range(100)), judge=judge)
    assert statuses(ask(script, docs=docs, plan=SEARCH)) == ["supported"] * 100
    assert len(script.of("judge")) == 3


@pytest.mark.parametrize(("model", "judges"), [("smol-3b", False), ("llama-8b", True), ("unnamed", True)])
def test_a_model_that_is_too_weak_to_judge_is_not_asked(cli, server, docs, model, judges):
    write("plan.txt", SEARCH)
    server.script = Script(solve="Ghent lies on the Scheldt [1]. It has 9 locks [1].")
    server.script.replies["judge"] = verdicts((True, RIVER), (False, "not said"))
    options = ["--plan", "plan.txt", "--sources-only", "--model", f"openai:{model}", "--json"]
    result = cli("ask", "Which river?", "--docs", "docs", *options).json
    assert (result["answer"], bool(server.script.of("judge"))) == ("Ghent lies on the Scheldt [1].", judges)
    assert statuses(result) == ["supported" if judges else "unchecked"]
    assert "Left out 1" in result["notes"][0]


@pytest.mark.parametrize(
    ("said", "verdict"), [("Das steht nicht da.", None), ("Ghent has 265,000 people [1].", False), ("MISSING: x", None)]
)
@pytest.mark.parametrize("short", [False, True])
def test_sources_only_declines_rather_than_guess(docs, said, verdict, short):
    script = Script(solve=said, judge=verdicts((verdict, "")))
    result = ask(script, docs=docs, plan=SEARCH, sources_only=True, short=short)
    assert (result["answer"], result["basis"], result["support"]) == ("The documents do not say.", "none", [])


def test_sources_only_pays_for_no_guess(docs):
    script = Script()
    assert ask(script, docs=docs, plan="#E1 = Search[zebra]", sources_only=True)["basis"] == "none"
    assert not script.asked


def test_the_solver_may_cite_only_what_it_was_shown():
    for number in range(12):
        write(f"long/{number}.txt", f"Otters of pond{number} swim. " + "Water is wet here. " * 50)
    script = Script(solve="Otters swim " + "".join(f"[{n}]" for n in range(1, 13)) + ".")
    steps = "\n".join(f"#E{n + 1} = Search[pond{n}]" for n in range(12))
    result = ask(script, options={"context_window": 3000}, docs="long", plan=steps)
    shown = re.findall(r"^Source (\d+),", script.of("solve")[0].text, re.M)
    assert 0 < len(shown) < 12 and re.findall(r"\[(\d+)\]", result["answer"]) == shown
