"""After kill -9 at any model call, a resume gives the same result, and makes only that call again."""

import json
import os
import subprocess
import sys
from collections import Counter

from tests.conftest import ROOT
from tests.tools.test_servers import all_ended, eventually

CALLS = {"build": 13, "ask": 9, "chat": 10, "handoffs": 3, "nested": 5, "sequence": 6, "parallel": 2, "mcp": 2}


def test_every_workflow_and_kind_of_team_survives_a_kill_at_every_call():
    output = subprocess.check_output([sys.executable, "-m", "tests.killed"], env=os.environ | {"PYTHONPATH": str(ROOT)})
    cases = json.loads(output)
    for case, (whole, *killed) in cases.items():
        for place, resumed in enumerate(killed):
            assert json.loads(*resumed["result"]) == json.loads(*whole["result"]), (case, place)
            assert (sorted(resumed["notes"]), resumed["checks"]) == (sorted(whole["notes"]), whole["checks"]), (
                case,
                place,
            )
            if case == "ask":  # the steps of a wave have no order
                assert (Counter(resumed["calls"]) - Counter(whole["calls"])).total() == 1, place
            else:
                assert resumed["calls"] == whole["calls"][: place + 1] + whole["calls"][place:], (case, place)
    assert {case: len(found) - 1 for case, found in cases.items()} == CALLS
    assert sorted(cases["handoffs"][0]["notes"]) == ["a", "b"]
    assert json.loads(*cases["build"][0]["result"])["verdict"] == "verified" and cases["build"][0]["checks"]
    assert eventually(all_ended)
