"""A team as an agent: it deliberates in a chat of its own, and its summary is the agent's reply."""

from typing import Any

from langgraph.runtime import Runtime

from tercet.models.messages import images_in
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.scene import Scene, scene_of
from tercet.nodes.chat.speakers import announced
from tercet.nodes.chat.state import ChatState
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import Details
from tercet.teams.team import Team, all_agents
from tercet.teams.work_dir import from_result

MAX_BRIEF = 30_000  # tokens of the outer conversation


@journaled("chat")
def deliberate(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    scene = scene_of(state, caller)
    team = scene.speaker.team
    assert isinstance(team, Team)

    def run() -> dict[str, Any]:
        key = f"graph {id(team)}"
        if key not in caller.shared:
            caller.shared[key] = caller.options.chat_graph(team)
        result = caller.delegate(caller.shared[key], {"messages": [("user", _brief(scene, team, caller))]})
        said = [{key: value for key, value in each.items() if key != "id"} for each in result["messages"][1:]]
        return {"summary": result["summary"], "said": said, "files": result.get("files", {})}

    result = caller.once("team", run)
    details: Details = {"deliberation": result["said"]}
    last = result["said"][-1] if result["said"] else {}
    if "data" in last and last["content"] == result["summary"]:
        details["data"] = last["data"]
    said = announced(scene, result["summary"], details, caller)
    return {"messages": (said,), "workspace": from_result(result["files"]), "turn": {"next": "router"}}


def _brief(scene: Scene, team: Team, caller: Caller) -> str | list[dict[str, Any]]:
    """The conversation so far. It takes at most half of any inner agent's room, and leaves the rest for talk."""
    agent = scene.speaker
    rooms = [caller.room(Speaker(each.name, each.model_name)) for each in all_agents(team) if each.has_model]
    conversation = as_text(scene, min([MAX_BRIEF, *(room // 2 for room in rooms)]))
    text = prompt("chat.brief", conversation=conversation, name=agent.name, system_message=agent.system_message).strip()
    images = [{"type": "image_url", "image_url": {"url": url}} for url in images_in(scene.chat[0]["content"])]
    return [{"type": "text", "text": text}, *images] if images else text
