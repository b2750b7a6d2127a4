"""The phases of a review: a comment by the reviewer or a person, and the programmer's answer to it."""

from langgraph.types import interrupt

from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves, is_question
from tercet.nodes.chatchain.phases.programmer import change_files
from tercet.nodes.chatchain.user_edits import take_folder_edits
from tercet.project.views import change_view, lookups
from tercet.prompts import prompt

LOOKUPS = 3  # replies of one review that may ask to see more
_NOTHING_TO_CHANGE = ("", "exit", "end", "ok", "okay", "done", "fine", "good", "nothing", "none")


def comment(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.code.changes:  # a chain with no coding phase starts by reviewing the project as it is
        dialogue.show = lambda room: {"codes": change_view(work.code, dialogue.focus, room).text}
    dialogue.fields["review_form"] = prompt(f"chatchain.review_{dialogue.strategy.length}")
    may_look = dialogue.is_standard and dialogue.strategy.looks_things_up and work.code.original
    said = _after_looking(dialogue) if may_look else dialogue.converse()
    approved = approves(said)
    work.findings["comments"] = "" if approved else said
    if approved and work.loop:
        work.loop["ended_by"] = "approved"
    return said


def _after_looking(dialogue: Dialogue) -> str:
    """Return the reviewer's comment on a change. It sees a diff, so it may first ask to see more of the project."""
    work, role = dialogue.work, dialogue.assistant
    dialogue.postscript = prompt("chatchain.lookups")
    said: list[str] = []
    for left in reversed(range(LOOKUPS + 1)):
        reply = dialogue.say(role, dialogue.opening(role, said))
        if not left or not lookups.read_requests(reply.rstrip("`\n").rpartition("\n")[2]):  # a comment ends otherwise
            break
        room = work.caller.room(dialogue.speaker) // (4 * LOOKUPS)
        found = lookups.answer(lookups.read_requests(reply), work.code, room)
        said += [reply, prompt("chatchain.looked_up" if left > 1 else "chatchain.last_look", text=found.text)]
    return reply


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
