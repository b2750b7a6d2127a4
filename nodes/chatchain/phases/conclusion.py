"""Phases that end in a conclusion: the product's form, its language, or whatever a company asks."""

from tercet import verify
from tercet.models.replies import choice_schema, read_choice
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import approves, conclusion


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
    if not dialogue.step.if_needed or not (verify.is_stub(work.task) or verify.has_examples(work.task)):
        modality = _choose(dialogue)
    elif verify.shell_examples(work.task) or verify.is_stub(work.task):
        modality = "program" if verify.shell_examples(work.task) else "library"
        work.log("Tercet", f"The task shows that this is a {modality}.")
    else:  # calls of a function are examples for a program and for a library alike, so the files will tell
        return dialogue.fields["modality"]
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
    else:
        language = _choose(dialogue)
    work.findings["language"] = language
    return language


def _choose(dialogue: Dialogue) -> str:
    choices = dialogue.phase.choices
    if not choices:
        said = dialogue.converse()
        return conclusion(said) or said
    schema = choice_schema("choice", choices)
    return dialogue.ask(lambda reply: conclusion(reply) or read_choice(reply, choices), schema=schema) or choices[0]
