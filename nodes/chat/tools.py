"""An agent's tool calls and their approval. Each call is a task of its own, which is recorded and paused alone."""

from collections.abc import Sequence
from typing import Any, Literal, cast

from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt
from typing_extensions import TypedDict

from tercet.errors import InputError, suggest
from tercet.models.messages import clip
from tercet.nodes.chat.builtin_tools import built_in
from tercet.nodes.chat.conversation import conversation_of, shares_variables
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.state import Answer, ChatState, Turn
from tercet.nodes.chat.thread import next_id, number_of
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import ToolUse
from tercet.teams.team import Agent, Team
from tercet.tools.approval import Decision, read_decisions
from tercet.tools.results import storable
from tercet.tools.toolset import Toolset

HOW = 'Reply yes to allow it, no and any reason to refuse it, or {"args": {...}} to edit it.'


class ToolJob(TypedDict):
    """All that one call needs. The messages are left out, since a checkpoint would hold them again for each call."""

    settings: dict[str, Any]
    team: dict[str, Any]
    chat: int
    speaker: str
    reply: str  # names the message that it is for
    index: int  # among the calls of its reply
    variables: dict[str, Any]
    call: ToolUse


def own_tools(options: Options, agent: Agent, handoffs: dict[str, str] | None = None) -> Toolset:
    return Toolset([built_in(tool, options) or tool for tool in agent.tools], options.folder, handoffs)


def toolset_of(team: Team, agent: Agent, caller: Caller[Options]) -> Toolset:
    """Return the agent's own tools, its hand-offs, and the tools that its MCP servers offer now."""
    key = f"tools {id(team)} {agent.name}"
    if key not in caller.shared:
        targets = filter(None, map(team.agent_by_name, agent.handoffs))
        described = {each.name: clip(each.description or each.system_message, 100) for each in targets}
        own = own_tools(caller.options, agent, described)
        check_approvals(agent, own.with_servers(agent.mcp_servers, caller))
        caller.shared[key] = own
    return cast(Toolset, caller.shared[key]).with_servers(agent.mcp_servers, caller)


def check_approvals(agent: Agent, toolset: Toolset) -> None:
    """Refuse a name in `approve_tools` that is no tool's: a misspelt one would let its tool run unasked."""
    for name in [] if isinstance(agent.approve_tools, bool) else agent.approve_tools:
        if not any(name in toolset.names_of(each) for each in toolset.tools):
            raise InputError(f"approve_tools: {agent.name} has no tool {name!r}. {suggest(name, toolset.tools)}")


@journaled("tools")
def approve(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    conversation = conversation_of(state, caller)
    agent, calls = conversation.speaker, list(conversation.turn["calls"])
    toolset = toolset_of(conversation.team, agent, caller)
    waiting = {index: toolset.names_of(call["name"]) for index, call in enumerate(calls) if "result" not in call}
    asked = [index for index, names in waiting.items() if agent.needs_approval(names)]
    listed = "; ".join(f"{calls[index]['name']}({calls[index]['args']})" for index in asked)
    decided = decide(agent.name, f"{agent.name} wants to call {listed}.", [calls[index] for index in asked])
    for index, call in zip(asked, decided, strict=True):
        calls[index] = call
    return {"turn": conversation.turn | {"next": "tools", "calls": calls}}


def decide(agent: str, question: str, calls: Sequence[ToolUse]) -> list[ToolUse]:
    """Pause for approval, and return the calls as allowed or edited. One that is refused has its result already."""
    shown = [{"name": call["name"], "args": call["args"]} for call in calls]
    answer = interrupt({"kind": "approval", "question": f"{question} {HOW}", "agent": agent, "calls": shown})
    return [_decided(*each) for each in zip(calls, read_decisions(answer, len(calls)), strict=True)]


def _decided(call: ToolUse, decision: Decision) -> ToolUse:
    if decision.allowed and decision.edit is None:
        return call
    if decision.allowed and isinstance(decision.edit, dict):
        return {**call, "args": storable(decision.edit, redacted=False), "proposed": call["args"]}
    return call | {"result": prompt("chat.refused", reason=decision.reason).strip(), "failed": True}


def dispatch(state: ChatState) -> Literal["approve", "agent", "parallel"] | list[Send]:
    """The edge after a reply with calls: to their approval, to the calls, or back to the agent."""
    if "speakers" in state["turn"]:
        return "parallel"
    if state["turn"]["next"] == "approve":  # only a person's decision moves it on, whatever `update_state` skips
        return "approve"
    return tool_sends(state, [state["turn"]]) or "agent"


def tool_sends(state: ChatState, turns: Sequence[Turn]) -> list[Send]:
    """Return a Send for each waiting call. With context variables only for the first, so that no update is lost."""
    jobs = [
        ToolJob(
            settings=state["settings"],
            team=state["team"],
            chat=state["progress"].get("chat", 0),
            speaker=turn["speaker"],
            reply=number_of(turn.get("id") or next_id(state["messages"])),
            index=index,
            variables=state["context_variables"],
            call=call,
        )
        for turn in turns
        for index, call in enumerate(turn.get("calls", []))
        if "result" not in call
    ]
    return [Send("tools", job) for job in (jobs[:1] if shares_variables(state) else jobs)]


@journaled("tools")
def call_tool(job: ToolJob, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    caller.about = caller.about or job["reply"]
    team = team_in(job["team"], caller).of_chat(job["chat"])
    agent = team.agent_by_name(job["speaker"])
    toolset = toolset_of(team, agent, caller) if agent else Toolset()
    use = job["call"].copy()
    result = toolset.run(use["name"], use["args"], caller, call_id=use.get("id", ""), variables=job.get("variables"))
    use["result"] = result["text"]
    if not result["ok"]:
        use["result"], use["failed"] = f"Error: {use['result']}", True
    if "artifact" in result:
        use["artifact"] = result["artifact"]
    if "variables" in result:
        use["variables"] = result["variables"]
    if "documents" in result:
        use["sources"] = result["documents"]
    caller.emit({"event": "note", "text": f"{use['name']}({use['args']}) returned: {clip(use['result'], 60)}"})
    update: Update = {"turn": Answer(speaker=job["speaker"], index=job["index"], use=use)}
    return update | {"context_variables": result["variables"]} if "variables" in result else update


def after_tools(state: ChatState) -> Literal["agent", "parallel"]:
    return "parallel" if "speakers" in state["turn"] else "agent"
