"""A person's review. What they ask for is part of the task from then on."""

from langgraph.types import interrupt

from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves
from tercet.nodes.chatchain.phases.programmer import change_files

_NOTHING_TO_CHANGE = ("", "exit", "end", "ok", "okay", "done", "fine", "good", "nothing", "none")


def ask_person(dialogue: Dialogue) -> str:
    work = dialogue.work
    path = str(work.ready_folder())
    question = f"Review the project in {path}. What should change? An empty reply approves it."
    answer: object = False
    while answer is False:  # a refusal that does not say what to change
        answer = interrupt({"kind": "review", "question": question, "path": path, "files": work.state["files"]})
    comments = answer.strip() if isinstance(answer, str) else ""
    work.log("You", comments or "(approved)")["to"] = dialogue.assistant
    if comments.lower().rstrip(".!") in _NOTHING_TO_CHANGE or approves(comments):
        if work.loop:
            work.loop["ended_by"] = "person"
        return comments
    work.take_request(comments)
    dialogue.fields["comments"] = comments
    change_files(dialogue, needed=True)
    return comments
