"""When the first solution fails, others are written side by side, and chosen by the checks and then by agreement."""

from typing import Literal

from langgraph.types import Overwrite, Send

from tercet import verify
from tercet.nodes.chatchain.checking import check, job, log_report, remember, run_checks
from tercet.nodes.chatchain.phases.code import solve_afresh
from tercet.nodes.chatchain.state import BuildState, Draft, Options, upgrade
from tercet.nodes.chatchain.work import Work
from tercet.project.snapshot import Snapshot
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update
from tercet.verify import Agreement, Report

MAX_CANDIDATES = 100
SEEDS = 10_000  # a candidate's variation stays clear of those that rounds and repeated attempts use


class Assignment(BuildState):
    number: int


def most_solutions(work: Work) -> int | None:
    """None leaves it to the Test loop, which asks for a new solution when fixes stall."""
    if work.options.candidates or not work.company.switches.candidates:
        return work.options.candidates
    programmer = work.company.phases[work.company.coding(bool(work.start))].assistant_role_name
    advised = work.caller.profile(Speaker(programmer)).candidates
    return advised if advised > 1 else None


def gather(options: Options, state: BuildState, caller: Caller) -> Update:
    """Check the first solution, and decide how many there will be."""
    work = Work(options, state, caller)
    limit = most_solutions(work)
    if not limit or check(work)["verdict"] != "failed":
        return work.update()
    work.findings["solutions"] = limit
    return work.update() | {"drafts": Overwrite([Draft(number=1, changes=work.code.changes, report=check(work))])}


def fan_out(name: str, values: BuildState) -> list[Send] | Literal["done"]:
    state = upgrade(values)
    shared = {**state, "dialogue": [], "versions": [], "drafts": []}
    numbers = range(2, state["findings"].get("solutions", 1) + 1)
    return [Send(name, shared | {"number": number}) for number in numbers] or "done"


def attempt(options: Options, state: Assignment, caller: Caller) -> Update:
    number = state["number"]
    caller.about = f"candidate {number}"
    work = Work(options, state, caller)
    solution = solve_afresh(work, number * SEEDS)
    drafts = []
    if solution is not None:
        work.turns[-1]["files"] = solution.since(work.start)
        report = run_checks(work, solution)
        log_report(work, report)
        drafts.append(Draft(number=number, changes=solution.changes, report=report))
    for entry in work.turns:
        entry["candidate"] = number
    return {"dialogue": work.turns, "drafts": drafts}


def choose(options: Options, state: BuildState, caller: Caller) -> Update:
    work = Work(options, state, caller)
    drafts = sorted(state["drafts"], key=lambda draft: draft["number"])
    standing = max(verify.rank(draft["report"])[:2] for draft in drafts)
    leaders = [draft for draft in drafts if verify.rank(draft["report"])[:2] == standing]
    passing = [draft for draft in leaders if draft["report"]["verdict"] != "failed"]
    scores = [0.0] * len(leaders)
    if len(passing) > 1:
        scores = _compare(work, [_code(work, draft) for draft in leaders])["scores"]
    _, chosen = max(zip(scores, leaders, strict=True), key=lambda pair: (pair[0], verify.rank(pair[1]["report"])))
    code = _code(work, chosen)
    why = f"Chose candidate {chosen['number']} of {work.findings['solutions']}. {len(passing)} passed the checks."
    work.switch_to(code, why)["chosen"] = chosen["number"]
    remember(work, code, chosen["report"])
    caller.emit({"event": "note", "text": why})
    return work.update() | {"drafts": Overwrite([draft for draft in passing if draft is not chosen])}


def weigh_rivals(work: Work, report: Report) -> Report:
    """Candidates that pass the same checks and behave differently are evidence against the verdict."""
    rivals = [_code(work, draft) for draft in work.state["drafts"]]
    if not rivals or report["verdict"] == "failed":
        return report
    return verify.weigh(report, _compare(work, [work.code, *rivals]), 0)


def _code(work: Work, draft: Draft) -> Snapshot:
    return work.files.original.apply(draft["changes"])


def _compare(work: Work, solutions: list[Snapshot]) -> Agreement:
    label = " ".join(["compare", *(each.fingerprint for each in solutions)])
    return work.caller.once(label, lambda: verify.compare([job(work, each) for each in solutions], work.options.setup))
