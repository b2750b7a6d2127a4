"""The steps that ChatDev's switches put before the chain. A follow-up has had them."""

from typing import Any

from langgraph.runtime import Runtime

from tercet.nodes.chatchain.company import CODING
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases.dialogue import CEO, Dialogue
from tercet.nodes.chatchain.state import BuildState
from tercet.nodes.chatchain.work import Work
from tercet.prompts import prompt
from tercet.retrieval.search.web import keyed_service
from tercet.runtime.caller import Caller
from tercet.runtime.node import Node, Update, journaled

QUESTION_CHARACTERS = 2000


@journaled()
def improve_task(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    if state["requests"]:
        return {}
    work = Work(state, caller)
    dialogue = Dialogue(work, CODING)
    opening = dialogue.opening(CEO, template=prompt("chatchain.improve", task="{task}"))
    work.findings["task"] = dialogue.ask(str.strip, role=CEO, prompt=opening) or state["task"]
    return work.update()


def background_node(ask: Any) -> Node:
    """The node that has the `ask` graph research the task on the web."""

    @journaled()
    def look_up_background(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
        caller = runtime.context
        if state["requests"]:
            return {}
        work = Work(state, caller)
        inputs = {
            "question": prompt("chatchain.research", task=state["task"][:QUESTION_CHARACTERS]),
            "search": keyed_service() or "wikipedia",
        }
        answer = caller.once("background", lambda: caller.delegate(ask, inputs)["answer"])
        work.log("ask", answer)
        work.findings["description"] = prompt("chatchain.background", text=answer)
        return work.update()

    return look_up_background
