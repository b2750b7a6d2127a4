"""Using a program that has a screen: sending it keys and clicks, and seeing that it draws."""

import re

from tercet.errors import counted
from tercet.verify.checks import Check, check, doubt
from tercet.verify.harness import OWN_DRIVER, PROJECT_DRIVER, Harness, Run
from tercet.verify.products.programs import CRASH, GUESSED_INPUT, Program, assess, error_text, failure

WATCH_SHARE = 0.3  # of the time limit: how long a window must stay up
TOOLKITS = {"tk": r"tkinter|turtle|customtkinter", "pygame": r"pygame", "qt": r"PyQt\d|PySide\d"}
MAX_STARTS = 8  # a game can be over, and so can the time, before every control was tried


def toolkit(text: str) -> str | None:
    found = (
        name for name, modules in TOOLKITS.items() if re.search(rf"^\s*(import|from) .*\b({modules})\b", text, re.M)
    )
    return next(found, None)


def use_window(harness: Harness, program: Program) -> list[Check]:
    kind = toolkit(program.text)
    settings = {
        "toolkit": kind,
        "command": program.command[1:],
        "keys": sorted(set(re.findall(r"\b(?:K_|Key_)(\w+)", program.text))),
        "imports": sorted(set(re.findall(r"\bPy(?:Qt|Side)\d", program.text))),
        "listens": bool(re.search(r"\b(onkey\w*|on(screen)?click|bind(_all)?)\(", program.text)),
        "stay": harness.seconds * WATCH_SHARE,
        "seconds": harness.seconds,
        "camera": [*OWN_DRIVER, "camera"],
    }
    runs: list[Run] = []
    actions = 0
    while len(runs) < MAX_STARTS:
        command, given = [*PROJECT_DRIVER, "windows"], settings | {"skip": actions}
        run = harness.run(command, GUESSED_INPUT, settings=given, seconds=harness.seconds + 10, display=kind == "tk")
        runs.append(run)
        actions += len(run.told("action"))
        if run.outcome.code != 0 or CRASH.search(run.outcome.stderr) or _is_finished(run) or not run.told("action"):
            break
    harness.screenshots += [picture for run in runs for picture in run.told("screenshot")][-1:]
    if not any(run.told("opened") for run in runs):
        return [assess(harness, program, runs[-1])]
    return [_judge(harness, program, runs, actions)]


def _is_finished(run: Run) -> bool:
    return run.told("finished")[-1:] == [True]


def _judge(harness: Harness, program: Program, runs: list[Run], actions: int) -> Check:
    name, last = program.label, runs[-1]
    after = f" after {last.told('action')[-1]}" if last.told("action") else ""
    if last.told("frozen") or last.outcome.limit == "time":
        return check(name, "run", False, f"the window stopped responding{after}")
    if last.outcome.code != 0 or CRASH.search(last.outcome.stderr):
        result = failure(harness, name, last.outcome)
        if result["status"] == "failed":
            result["detail"] = f"it crashed{after}\n{error_text(last.outcome.output) or last.outcome.ending}"
        return result
    drawn = {sight for run in runs for sight in run.told("drawn")}
    if not drawn:
        return check(name, "run", False, "a window opens, but nothing is drawn in it")
    if "picture" not in drawn:
        return check(name, "run", "skipped", "the window shows one plain colour and nothing else")
    if not actions and not any(run.told("looked") for run in runs):
        return check(name, "run", "skipped", "the window draws, but takes no keys or clicks")
    if not _is_finished(last) and (len(runs) == MAX_STARTS or last.told("gave_up")):
        return doubt(name, f"not every control could be tried: the check ended after {counted(actions, 'action')}")
    credited = [harness.shows_it_runs(run) for run in runs]
    return check(name, "run", True, f"it drew, and took {counted(actions, 'action')} without an error", any(credited))


def use_terminal(harness: Harness, program: Program) -> list[Check]:
    """A full-screen terminal program, on a pseudo-terminal."""
    run = harness.run([*OWN_DRIVER, "terminal"], settings={"command": program.command})
    if not run.told("opened"):
        return [
            check(program.label, "run", "skipped", "the program needs a terminal, which this sandbox does not give")
        ]
    if run.outcome.code != 0 or CRASH.search(run.outcome.stderr):
        return [failure(harness, program.label, run.outcome)]
    if not run.told("drawn"):
        return [check(program.label, "run", False, "nothing is drawn on the terminal")]
    return [check(program.label, "run", True, "it drew on a terminal, and took keys", harness.shows_it_runs(run))]
