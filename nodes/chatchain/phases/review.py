"""The phases of a review: a comment by the reviewer or a person, and the programmer's answer to it."""

from langgraph.types import interrupt

from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves, is_question
from tercet.nodes.chatchain.phases.programmer import change_files
from tercet.nodes.chatchain.user_edits import take_folder_edits
from tercet.project.views import change_view
from tercet.prompts import prompt

_NOTHING_TO_CHANGE = ("", "exit", "end", "ok", "okay", "done", "fine", "good", "nothing", "none")


def comment(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.code.changes:  # a chain with no coding phase starts by reviewing the project as it is
        dialogue.show = lambda room: {"codes": change_view(work.code, dialogue.focus, room).text}
    dialogue.fields["review_form"] = prompt(f"chatchain.review_{dialogue.strategy.length}")
    said = dialogue.converse()
    approved = approves(said)
    work.findings["comments"] = "" if approved else said
    if approved and work.loop:
        work.loop["ended_by"] = "approved"
    return said


def modify(dialogue: Dialogue) -> str:
    work = dialogue.work
    is_answered = work.turn.get("is_answered")
    said = change_files(dialogue, needed=False)
    if dialogue.has_changed or is_answered or not is_question(said):
        return said
    dialogue.fields["question"] = said
    template = prompt(
        "chatchain.question", task="{task}", codes="{codes}", comments="{comments}", question="{question}"
    )
    answer = dialogue.say(dialogue.instructor, dialogue.opening(dialogue.instructor, template=template))
    comments = dialogue.fields["comments"]
    dialogue.fields["comments"] = prompt("chatchain.answered", comments=comments, question=said, answer=answer)
    said = change_files(dialogue, needed=False)
    if work.turn:
        work.turn["is_answered"] = True
    return said


def ask_person(dialogue: Dialogue) -> str:
    work = dialogue.work
    if not work.turn:
        comments = _comments_of_person(dialogue)
        take_folder_edits(work)
        if comments.lower().rstrip(".!") in _NOTHING_TO_CHANGE or approves(comments):
            if work.loop:
                work.loop["ended_by"] = "person"
            return comments
        work.take_request(comments)
    dialogue.fields["comments"] = work.requests[-1]
    change_files(dialogue, needed=True)
    return work.requests[-1]


def _comments_of_person(dialogue: Dialogue) -> str:
    work = dialogue.work
    path = str(work.ready_folder())
    question = f"Review the project in {path}. What should change? An empty reply approves it."
    answer: object = False
    while answer is False:  # a refusal that does not say what to change
        answer = interrupt({"kind": "review", "question": question, "path": path, "files": work.state["files"]})
    comments = answer.strip() if isinstance(answer, str) else ""
    work.log("You", comments or "(approved)")["to"] = dialogue.assistant
    return comments
