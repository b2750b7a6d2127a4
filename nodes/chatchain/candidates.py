"""Further solutions, written side by side in waves, and chosen by the checks and then by agreement."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Overwrite, Send

from tercet import verify
from tercet.checkpoints import migrations
from tercet.nodes.chatchain.checking import check, job, log_report, remember, run_checks
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases.code import solve_afresh
from tercet.nodes.chatchain.state import BuildState, Draft, Findings
from tercet.nodes.chatchain.work import Work
from tercet.project.snapshot import Snapshot
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.verify import Agreement, Report

WAVE = 4  # solutions written side by side while none passes
TIE_BREAKERS = 2  # and while those that pass have no majority
LUCKY = 9  # solutions; the only one of so many to pass the examples was wrong as often as right
SEEDS = 10_000  # a candidate's variation stays clear of those that rounds and repeated attempts use


class Assignment(BuildState):
    number: int


def most_solutions(work: Work) -> int | None:
    """None leaves it to the Test loop, which asks for a new solution when fixes stall."""
    if work.options.candidates or not work.company.switches.candidates:
        return work.options.candidates
    return work.strategy.candidates


@journaled()
def gather(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    """Look at the solutions so far, and decide how many the next wave has."""
    caller = runtime.context
    work = Work(state, caller)
    tried = work.findings.get("solutions", 1)
    left = (most_solutions(work) or 1) - tried
    work.findings["wave"] = 0
    if left < 1:
        return work.update()
    first = [] if state["drafts"] else [Draft(number=1, changes=work.code.changes, report=check(work))]
    wave = min(_wanted(work, state["drafts"] or first), left)
    work.findings |= Findings(wave=wave, solutions=tried + wave)
    return work.update() | {"drafts": first if wave else []}


def _wanted(work: Work, drafts: list[Draft]) -> int:
    passing = [_code(work, draft) for draft in _leaders(drafts) if not verify.may_have_failed(draft["report"])]
    if not passing:
        return WAVE
    if len(passing) > 1:
        has_majority = max(_compare(work, passing)["groups"]) * 2 > len(passing)
        return 0 if has_majority else TIE_BREAKERS
    # A model that writes no useful tests can still contradict itself, if its solution has results to compare.
    if work.findings.get("solutions", 1) == 1 and work.strategy.compares_solutions:
        repeated = _compare(work, passing * 2)
        return 1 if repeated["inputs"] and not repeated["differences"] else 0
    return 0


def fan_out(name: str, values: BuildState) -> list[Send] | Literal["choose", "done"]:
    state = migrations.state("chatchain", values)  # an edge reads the state as it is stored
    wave, last = state["findings"].get("wave", 0), state["findings"].get("solutions", 1)
    if not wave:
        return "choose" if state["drafts"] else "done"
    shared = {**state, "dialogue": [], "versions": [], "drafts": [], "history": []}
    return [Send(name, shared | {"number": number + 1}) for number in range(last - wave, last)]


@journaled()
def attempt(state: Assignment, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    number = state["number"]
    caller.about = f"candidate {number}"
    work = Work(state, caller)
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


@journaled()
def choose(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    work = Work(state, caller)
    leaders = _leaders(state["drafts"])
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
    """Candidates that pass and behave differently are evidence against the verdict, and so are many that fail."""
    rivals = [_code(work, draft) for draft in work.state["drafts"]]
    if report["verdict"] == "failed":
        return report
    if rivals:
        return verify.weigh(report, _compare(work, [work.code, *rivals]), 0)
    tried = work.findings.get("solutions", 1)
    return verify.doubt_luck(report, tried) if tried >= LUCKY and work.strategy.compares_solutions else report


def is_hopeless(work: Work) -> bool:
    """Whether a small model has used all the solutions that it gets by default. A fix then gains nothing."""
    limit = most_solutions(work)
    return not work.options.candidates and limit is not None and work.findings.get("solutions", 1) >= limit


def _leaders(drafts: list[Draft]) -> list[Draft]:
    """Those that did best on the binding checks, in the order of their numbers."""
    standing = max(verify.rank(draft["report"])[:2] for draft in drafts)
    leaders = [draft for draft in drafts if verify.rank(draft["report"])[:2] == standing]
    return sorted(leaders, key=lambda draft: draft["number"])


def _code(work: Work, draft: Draft) -> Snapshot:
    return work.files.original.apply(draft["changes"])


def _compare(work: Work, solutions: list[Snapshot]) -> Agreement:
    label = " ".join(["compare", *(each.fingerprint for each in solutions)])
    return work.caller.once(label, lambda: verify.compare([job(work, each) for each in solutions], work.options.setup))
