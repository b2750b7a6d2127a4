"""All three workflows as nodes of one graph: ask researches, a team writes the task, and build makes it.

Each takes the keys that it knows from the parent's state, and they share the parent's checkpointer.
"""

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from tercet import Agent, Team
from tercet.graphs import chat, chatchain, rewoo


class State(TypedDict, total=False):
    question: str  # ask's input
    answer: str
    message: str  # chat's input
    summary: str
    task: str  # build's input
    verdict: str
    path: str


def brief(state: State) -> State:
    return {"message": f"We need a small Python program for this question: {state['question']}\n{state['answer']}"}


def order(state: State) -> State:
    return {"task": state["summary"]}


designer = Agent("Designer", "Describe the program in two sentences: what it reads, and what it prints.")
editor = Agent("Editor", 'Restate the description as one instruction that begins "Write a Python program".')

builder = StateGraph(State)
builder.add_sequence(
    [
        ("ask", rewoo.build_graph()),
        ("brief", brief),
        ("chat", chat.build_graph(team=Team([designer, editor], max_round=2))),
        ("order", order),
        ("build", chatchain.build_graph()),
    ]
)
builder.add_edge(START, "ask")
graph = builder.compile(InMemorySaver(), interrupt_before=["build"])

thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
paused = graph.invoke({"question": "How are degrees Celsius converted to Fahrenheit?"}, thread)
print(f"Task: {paused['task']}")  # graph.update_state(thread, {"task": ...}) would change it here

result = graph.invoke(None, thread)
print(f"{result['verdict']}: {result['path']}")
