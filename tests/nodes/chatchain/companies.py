"""Running a build with a script, and writing companies as a user would."""

import json

from tercet.graphs.chatchain import build_graph
from tercet.prompts import FOLDER
from tests.conftest import write
from tests.scripted import PROGRAM

TASK = {"task": "Double a number.", "out": "out"}
WRONG = PROGRAM.replace("2 * n", "2 + n + 1")


def build(script, inputs=None, **options):
    """Unconfined, which halves the time: the programs are the tests' own, and the sandbox has its own tests."""
    return build_graph(script.model, **{"sandbox": "none"} | options).invoke(TASK | (inputs or {}))


def company(chain=None, phases=None, roles=None, **switches):
    default = json.loads((FOLDER / "companies/default/ChatChainConfig.json").read_text())
    configs = {"ChatChain": default | switches | ({"chain": chain} if chain else {}), "Phase": phases, "Role": roles}
    for name, data in configs.items():
        if data:
            write(f"company/{name}Config.json", "\ufeff" + json.dumps(data, indent=1).replace("\n", "\r\n"))
    return "company"


def simple(phase, turns=1, reflect="False"):
    return {"phase": phase, "phaseType": "SimplePhase", "max_turn_step": turns, "need_reflect": reflect}


def loop(name, rounds, *phases):
    return {"phase": name, "phaseType": "ComposedPhase", "cycleNum": rounds, "Composition": [*map(simple, phases)]}


def phase(role, *lines, **more):
    return {"assistant_role_name": role, "user_role_name": "Counselor", "phase_prompt": list(lines), **more}


def statuses(result):
    return {check["name"]: check["status"] for check in result["report"]["checks"]}
