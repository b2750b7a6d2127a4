import pytest

from tercet.errors import BadReply
from tercet.nodes.rewoo.citations import attribute, check_citations
from tercet.nodes.rewoo.plans import read_plan
from tests.conftest import cases

TOOLS = ["Search", "LLM", "Calculator"]


@pytest.mark.parametrize("case", cases("plans"), ids=lambda case: case["case"])
def test_plans(case):
    if "refuse" in case:
        with pytest.raises(BadReply, match=case["refuse"].replace(", with the list of tools", ".*Search, LLM, Calc")):
            read_plan(case["plan"], TOOLS)
    else:
        assert [[s["id"], s["tool"], s["input"]] for s in read_plan(case["plan"], TOOLS)] == case["steps"]


def test_citations_are_checked_and_added():
    assert check_citations("A [1, 9]. B [Source 2]. C [7]. `x[5]`", {1, 2}) == ("A [1]. B [2]. C. `x[5]`", [7, 9])
    texts = {1: "Ghent lies on the Scheldt river.", 2: "Towers are tall."}
    assert attribute("Ghent lies on the Scheldt. Cats purr.", texts) == "Ghent lies on the Scheldt [1]. Cats purr."
