"""An agent's tool calls. Each is a task of its own: they run side by side, and each is recorded and paused alone."""

from typing import Any, Literal, cast

from langgraph.runtime import Runtime
from langgraph.types import Send
from typing_extensions import TypedDict

from tercet.errors import InputError, suggest
from tercet.models.messages import clip
from tercet.nodes.chat.approval import decide
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.scene import scene_of
from tercet.nodes.chat.state import Answer, ChatState
from tercet.nodes.chat.thread import next_id, number_of
from tercet.nodes.chat.transcript import call_id
from tercet.nodes.chat.workflows import built_in
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import ToolUse
from tercet.teams.team import Agent, Team
from tercet.tools.toolset import Toolset

MAX_RESULT_TOKENS = 8000


class ToolJob(TypedDict):
    """All that one call needs. The messages are left out, since a checkpoint would hold them again for each call."""

    settings: dict[str, Any]
    team: dict[str, Any]
    chat: int
    speaker: str
    reply: str  # names the message that it is for
    index: int  # among the calls of its reply
    id: str
    call: ToolUse


def own_tools(options: Options, agent: Agent, handoffs: dict[str, str] | None = None) -> Toolset:
    return Toolset([built_in(tool, options) or tool for tool in agent.tools], options.folder, handoffs)


def toolset_of(team: Team, agent: Agent, caller: Caller[Options]) -> Toolset:
    """The agent's own tools, its hand-offs, and the tools of its MCP servers."""
    key = f"tools {id(team)} {agent.name}"
    if key not in caller.shared:
        targets = filter(None, map(team.agent_by_name, agent.handoffs))
        described = {each.name: clip(each.description or each.system_message, 100) for each in targets}
        toolset = own_tools(caller.options, agent, described).with_servers(agent.mcp_servers, caller)
        check_approvals(agent, toolset)
        caller.shared[key] = toolset
    return cast(Toolset, caller.shared[key])


def check_approvals(agent: Agent, toolset: Toolset) -> None:
    """A misspelt name would let its tool run unasked."""
    for name in [] if isinstance(agent.approve_tools, bool) else agent.approve_tools:
        if name not in toolset.tools:
            raise InputError(f"approve_tools: {agent.name} has no tool {name!r}. {suggest(name, toolset.tools)}")


@journaled("tools")
def approve(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    scene = scene_of(state, caller)
    agent, calls = scene.speaker, list(scene.turn["calls"])
    asked = [index for index, call in enumerate(calls) if "result" not in call and agent.needs_approval(call["name"])]
    listed = "; ".join(f"{calls[index]['name']}({calls[index]['args']})" for index in asked)
    decided = decide(agent.name, f"{agent.name} wants to call {listed}.", [calls[index] for index in asked])
    for index, call in zip(asked, decided, strict=True):
        calls[index] = call
    return {"turn": scene.turn | {"next": "tools", "calls": calls}}


def dispatch(state: ChatState) -> Literal["approve", "agent"] | list[Send]:
    if state["turn"]["next"] == "approve":  # only a person's decision moves it on, whatever `update_state` skips
        return "approve"
    return [Send("tools", job) for job in _jobs(state)] or "agent"


def _jobs(state: ChatState) -> list[ToolJob]:
    turn, reply = state["turn"], next_id(state["messages"])
    done = len(turn.get("uses", []))
    return [
        {
            "settings": state["settings"],
            "team": state["team"],
            "chat": state["progress"].get("chat", 0),
            "speaker": turn["speaker"],
            "reply": number_of(reply),
            "index": index,
            "id": call_id(reply, done + index),
            "call": call,
        }
        for index, call in enumerate(turn.get("calls", []))
        if "result" not in call
    ]


@journaled("tools")
def call_tool(job: ToolJob, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    caller.about = caller.about or job["reply"]
    team = team_in(job["team"], caller).of_chat(job["chat"])
    agent = team.agent_by_name(job["speaker"])
    toolset = toolset_of(team, agent, caller) if agent else Toolset()
    use = job["call"].copy()
    result = toolset.run(use["name"], use["args"], caller, call_id=job["id"])
    use["result"] = clip(result["text"], MAX_RESULT_TOKENS)
    if not result["ok"]:
        use["result"], use["failed"] = f"Error: {use['result']}", True
    if "artifact" in result:
        use["artifact"] = result["artifact"]
    if "documents" in result:
        use["sources"] = result["documents"]
    caller.emit({"event": "note", "text": f"{use['name']}({use['args']}) returned: {clip(use['result'], 60)}"})
    return {"turn": Answer(index=job["index"], use=use)}
