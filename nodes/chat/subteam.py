"""A team as an agent: it deliberates in a chat of its own, and its summary is the agent's reply."""

from typing import Any, Literal

from langgraph.runtime import Runtime

from tercet.models.messages import images_in
from tercet.nodes.chat.conversation import Conversation, conversation_of
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.speakers import announced, ending_with
from tercet.nodes.chat.state import ChatState
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import Details
from tercet.teams.team import Team, all_agents
from tercet.teams.variables import filled
from tercet.teams.work_dir import from_result

MAX_BRIEF = 30_000  # tokens of the outer conversation


@journaled("chat")
def deliberate(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    conversation = conversation_of(state, caller)
    team = conversation.speaker.team
    assert isinstance(team, Team)

    def run() -> dict[str, Any]:
        values = team.context_variables | dict(conversation.variables)
        graph = caller.options.chat_graph(team.model_copy(update={"context_variables": values}))
        result = caller.delegate(graph, {"messages": [("user", _brief(conversation, team, caller))]})
        said = [{key: value for key, value in each.items() if key != "id"} for each in result["messages"][1:]]
        changed = {name: value for name, value in result["context_variables"].items() if value != values.get(name)}
        return {"summary": result["summary"], "said": said, "files": result.get("files", {}), "variables": changed}

    result = caller.once("team", run)
    details: Details = {"deliberation": result["said"]}
    last = result["said"][-1] if result["said"] else {}
    if "data" in last and last["content"] == result["summary"]:
        details["data"] = last["data"]
    said = announced(conversation, result["summary"], details, caller)
    changes = {"workspace": from_result(result["files"]), "context_variables": result.get("variables", {})}
    return changes | ending_with(said, conversation)


def after_subteam(state: ChatState) -> Literal["router", "parallel"]:
    return "parallel" if "speakers" in state["turn"] else "router"


def _brief(conversation: Conversation, team: Team, caller: Caller) -> str | list[dict[str, Any]]:
    """The conversation so far. It takes at most half of any inner agent's room, and leaves the rest for talk."""
    agent = conversation.speaker
    rooms = [caller.room(Speaker(each.name, each.model_name)) for each in all_agents(team) if each.has_model]
    so_far = as_text(conversation, min([MAX_BRIEF, *(room // 2 for room in rooms)]))
    instructions = filled(agent.system_message, conversation.variables)
    text = prompt("chat.brief", conversation=so_far, name=agent.name, system_message=instructions).strip()
    images = [{"type": "image_url", "image_url": {"url": url}} for url in images_in(conversation.chat[0]["content"])]
    return [{"type": "text", "text": text}, *images] if images else text
