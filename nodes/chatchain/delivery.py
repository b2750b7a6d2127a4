"""The last step: the verdict on the very files that are delivered, the manual, and the run's records."""

from typing import cast

from langgraph.runtime import Runtime

from tercet import verify
from tercet.nodes.chatchain import folder, records
from tercet.nodes.chatchain.candidates import weigh_rivals
from tercet.nodes.chatchain.checking import job, keep_best, log_verdict
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases.documents import borne_out, write_requirements
from tercet.nodes.chatchain.state import REQUIREMENTS, BuildState
from tercet.nodes.chatchain.work import Work
from tercet.project.patches import diffstat
from tercet.runtime.caller import Caller
from tercet.runtime.journal import calls_of
from tercet.runtime.node import Update, journaled
from tercet.verify import Report

MANUAL = "manual.md"


@journaled()
def deliver(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    work = Work(state, caller)
    report = weigh_rivals(work, keep_best(work))
    if REQUIREMENTS in work.aside or verify.requirements(work.code):  # as it was checked, whatever the chain's phases
        write_requirements(work)
    log_verdict(work, "Tercet", report)
    if "manual" in work.findings:
        _add_manual(work, report)
    _set_unproven_tests_aside(work, report)
    work.save()
    with folder.writing(work.folder):
        verify.tidy(job(work, work.code), work.options.setup)
    update: Update = work.update() | {"verdict": report["verdict"], "report": report, "stop_reason": "delivered"}
    if work.files.original:
        update["diffstat"] = diffstat(work.files.apply({name: work.files.original.get(name) for name in work.aside}))
    whole = {"dialogue": state["dialogue"] + work.turns, "original": state["original"] | update.get("original", {})}
    final = cast(BuildState, {**state, **update, **whole})
    calls = calls_of(caller.run.journal.saver, caller.run_id)
    texts = records.records(final, caller.run_id, work.company.configs, calls, work.files.names)
    if kept := folder.save_records(work.folder, records.as_files(texts, report), work.files.names):
        update["notes"] = [*final["notes"], *kept]
    return update


def _add_manual(work: Work, report: Report) -> None:
    """The model's description, with the commands that were tested."""
    code = work.code
    commands = verify.describe(job(work, code))["setup"]
    if report["command"]:
        commands = [*commands, report["command"]]
    sources = [code[name] for name in code.changes if name in code]
    tested = [each["name"] for each in verify.having(report["checks"], "passed")]
    evidence = "\n".join([work.state["task"], *work.requests, *commands, *tested, *code, *sources])
    text = borne_out(work.findings["manual"], evidence, commands)
    parts = [text if text.startswith("# ") else f"# {work.state['name']}\n\n{text}".strip()]
    parts += [f"![A screenshot of the product]({name})" for name in records.screenshots(report)]
    if commands:
        parts.append("## Run it\n\n```sh\n" + "\n".join(commands) + "\n```")
    parts.append(f"Verdict: **{report['verdict']}**.\n")
    name = records.free(MANUAL, code.names)
    if name not in work.aside:
        work.aside.append(name)
    work.change({name: "\n\n".join(parts)})


def _set_unproven_tests_aside(work: Work, report: Report) -> None:
    """A model's tests join somebody's project only if all of them pass."""
    tests = work.findings.get("tests")
    if not tests or not work.files.original:
        return
    own = [each for each in report["checks"] if each["origin"] == "model" and each["name"].partition("::")[0] == tests]
    unproven = [each for each in own if each["status"] != "passed"]
    if unproven or not own:
        work.aside.append(tests)
        why = f"{unproven[0]['name']} did not pass" if unproven else "it was not run on this version"
        work.notes.append(f"The tester's {tests} is no part of the change, because {why}.")
