import json
import os
import subprocess
import sys

from tests.conftest import ROOT
from tests.tools.test_servers import all_ended, eventually


def test_every_kind_of_team_survives_a_kill_at_every_call():
    command = [sys.executable, "-m", "tests.nodes.chat.killed"]
    kinds = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT)}))
    for kind, (whole, *killed) in kinds.items():
        for place, resumed in enumerate(killed):
            assert (resumed["result"], resumed["notes"]) == (whole["result"], whole["notes"]), (kind, place)
            # Only the call that was in flight is made again.
            assert resumed["calls"] == whole["calls"][: place + 1] + whole["calls"][place:], (kind, place)
    assert {kind: len(found) - 1 for kind, found in kinds.items()} == {
        "handoffs": 3,
        "nested": 5,
        "sequence": 6,
        "parallel": 2,
        "mcp": 2,
    }
    assert kinds["handoffs"][0]["notes"] == ["a", "b"]
    assert eventually(all_ended)
