"""Phases that end in a conclusion: the product's form, its language, or whatever a company asks."""

from tercet import verify
from tercet.models.replies import choice_schema, read_choice
from tercet.nodes.chatchain.phases import tool_turn
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves, conclusion
from tercet.prompts import prompt


def conclude(dialogue: Dialogue) -> str:
    if dialogue.phase.choices:
        return _choose(dialogue)
    said = dialogue.converse()
    if dialogue.work.loop and approves(said):
        dialogue.work.loop["ended_by"] = "approved"
    if dialogue.step.max_turn_step == 1:
        return said
    return conclusion(said) or said


def choose_modality(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.start:  # an existing project has settled it
        return dialogue.fields["modality"]
    if dialogue.step.if_needed and (verify.shell_examples(work.task) or verify.is_stub(work.task)):
        modality = "program" if verify.shell_examples(work.task) else "library"
        work.log("Tercet", f"The task shows that this is a {modality}.")
    elif (dialogue.step.if_needed and verify.has_examples(work.task)) or _is_left_to_programmer(dialogue):
        return dialogue.fields["modality"]  # the files will tell: calls are examples for any kind of product
    else:
        modality = _choose(dialogue)
    work.findings["modality"] = modality
    return modality


def choose_language(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.start:
        return dialogue.fields["language"]
    runs_python = any(each["source"].startswith("python") for each in verify.shell_examples(work.task))
    if dialogue.step.if_needed and (runs_python or verify.is_stub(work.task)):
        language = "Python"
        work.log("Tercet", "The task holds Python code.")
    elif _is_left_to_programmer(dialogue):
        language = prompt("chatchain.any_language")
    else:
        language = _choose(dialogue)
    work.findings["language"] = language
    return language


def _is_left_to_programmer(dialogue: Dialogue) -> bool:
    """One who works with tools reads the task's form and language from the task itself."""
    coding = Dialogue(dialogue.work, dialogue.company.coding(existing=False))
    return dialogue.step.if_needed and dialogue.company.is_bundled_phase(dialogue.name) and tool_turn.applies(coding)


def _choose(dialogue: Dialogue) -> str:
    choices = dialogue.phase.choices
    if not choices:
        said = dialogue.converse()
        return conclusion(said) or said
    schema = choice_schema("choice", choices)
    return dialogue.ask(lambda reply: conclusion(reply) or read_choice(reply, choices), schema=schema) or choices[0]
