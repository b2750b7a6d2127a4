"""A round of review: the reviewer's comment on the change, and the programmer's answer to it."""

from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves, is_question
from tercet.nodes.chatchain.phases.programmer import change_files
from tercet.project.views import change_view
from tercet.prompts import prompt


def comment(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.code.changes:  # a chain with no coding phase starts by reviewing the project as it is
        dialogue.show = lambda room: {"codes": change_view(work.code, dialogue.focus, room).text}
    said = dialogue.converse()
    approved = approves(said)
    work.findings["comments"] = "" if approved else said
    if approved and work.loop:
        work.loop["ended_by"] = "approved"
    return said


def modify(dialogue: Dialogue) -> str:
    said = change_files(dialogue, needed=False)
    if "files" in dialogue.work.turns[-1] or not is_question(said):
        return said
    dialogue.fields["question"] = said
    template = prompt(
        "chatchain.question", task="{task}", codes="{codes}", comments="{comments}", question="{question}"
    )
    answer = dialogue.say(dialogue.instructor, dialogue.opening(dialogue.instructor, template=template))
    comments = dialogue.fields["comments"]
    dialogue.fields["comments"] = prompt("chatchain.answered", comments=comments, question=said, answer=answer)
    return change_files(dialogue, needed=False)
