"""Trying the task's examples: calls of a function, and sessions in a shell."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from shutil import which
from typing import TypedDict

from tercet.verify.checks import Check, check, last_line
from tercet.verify.examples import Example, shell_examples
from tercet.verify.harness import OWN_DRIVER, Harness, Run
from tercet.verify.products.programs import CRASH, Program

_PREPARATION = re.compile(
    r"(sudo |pip3? |python3? -m (pip|venv)|npm (i|install|ci)\b|git clone|source |\. \S+/activate)"
)
_PROMPT = re.compile(r"""\b(?:input|question|getpass|prompt)\(\s*f?(["'`])(?:\\n)*(.+?)\1""")


class Step(TypedDict):
    code: int | None  # None at the time limit
    stdout: str
    stderr: str


def call_checks(harness: Harness, examples: Sequence[Example], run: Run, is_program: bool) -> list[Check]:
    """From a driver's run of call examples, which tells for each what was wrong, or nothing."""
    outcome = run.outcome
    ending = outcome.ending if outcome.limit else _error_line(outcome.stderr) or outcome.ending
    faults = run.told("fault") + [f"did not finish ({ending})"] * len(examples)
    shows = harness.shows_it_runs(run) and (harness.job.is_change or not is_program)
    done = []
    for example, fault in zip(examples, faults, strict=False):
        if "is_overruled" in example:
            continue
        name, cause = f"example {example['source']}", harness.barrier(fault)
        if cause:
            done.append(check(name, "binding", "skipped", cause))
        elif fault:
            done.append(check(name, "binding", False, f"{fault}, expected {example['want'] or 'no error'}"))
        else:
            done.append(check(name, "binding", True, "", shows))
    return done


def _error_line(stderr: str) -> str:
    errors = re.findall(r"^\w*Error\b.*", stderr, re.M)
    return last_line(errors[-1] if errors else stderr)


def run_session(harness: Harness, program: Program | None) -> list[Check]:
    """The task's commands, one after another in one shell and one folder."""
    declared = [PurePosixPath(name).name for name in harness.environment.files if name.startswith("../verify/bin/")]
    own_names = [PurePosixPath(program.entry).stem] if program else []
    examples = shell_examples(harness.job.task, [*declared, *own_names])
    examples = [each for each in examples if not _PREPARATION.match(each["source"])]
    if program and program.form != "command":  # starting it would never return, and its own check does that
        examples = [each for each in examples if program.entry not in each["source"] and each["source"] != "npm start"]
    if not examples:
        return []
    aliases = _aliases(examples, program, declared, own_names)
    starts = [0, *(at for at, each in enumerate(examples) if at and "starts_anew" in each), len(examples)]
    return [each for a, b in pairwise(starts) for each in _run_steps(harness, program, examples[a:b], aliases)]


def _run_steps(
    harness: Harness, program: Program | None, examples: list[Example], aliases: dict[str, str]
) -> list[Check]:
    serves = program is not None and program.form == "server"
    text = program.text if program else ""
    prompts = sorted({found[2].strip() for found in _PROMPT.finditer(text)} - {""}, key=len, reverse=True)
    steps = [{"command": each["source"], "input": _typed(each["want"], prompts)} for each in examples]
    settings = {"steps": steps, "aliases": aliases, "seconds": harness.seconds}
    settings |= {"server": list(program.command)} if program and serves else {}
    run = harness.run([*OWN_DRIVER, "session"], settings=settings, seconds=harness.seconds * 4, heavy=serves)
    results = run.told("step")
    wanted = {line for each in examples for line in _lines(each["want"])}
    done = []
    for example, result in zip(examples, results, strict=False):
        if "is_overruled" in example:
            continue
        done.append(_step_check(harness, example, result, prompts, text, wanted))
        if done[-1]["status"] == "passed" and result["code"] == 0:
            done[-1]["shows_it_runs"] = harness.shows_it_runs(run)
            if program and not serves and harness.command == shlex.join(program.command):
                harness.command = _typeable(example["source"], aliases, program) or harness.command
    if len(results) < len(examples):
        detail = f"{run.outcome.output[-500:]}\nit did not finish ({run.outcome.ending})".strip()
        done.append(check(f"example {examples[len(results)]['source']}", "binding", False, detail))
    return done


def _aliases(examples: list[Example], program: Program | None, declared: list[str], own: list[str]) -> dict[str, str]:
    """A task calls the program by the name that it will have, as in `todo add milk`."""
    words = {part.split()[0] for each in examples for part in re.split(r"[|&;]+", each["source"]) if part.strip()}
    names = {word for word in words if re.fullmatch(r"[A-Za-z][\w-]*", word)} - {*declared, "cd", "export", "python"}
    return {name: shlex.join(program.command) for name in names if name in own or not which(name)} if program else {}


def _typeable(command: str, aliases: dict[str, str], program: Program) -> str:
    """The example as a command that works in the delivered folder, if it starts the program."""
    word, _, rest = command.partition(" ")
    if word in aliases:
        return f"{aliases[word]} {rest}".strip()
    return command if PurePosixPath(program.entry).stem in command else ""


def _typed(transcript: str, prompts: list[str]) -> str:
    """What the user types in a transcript: the rest of each line that starts with one of the program's prompts."""
    typed = ""
    for line in transcript.splitlines():
        prompt = next(filter(line.strip().startswith, prompts), None)
        if prompt:
            typed += line.strip().removeprefix(prompt).strip() + "\n"
    return typed


def _step_check(
    harness: Harness, example: Example, result: Step, prompts: list[str], text: str, wanted: set[str]
) -> Check:
    name, want = f"example {example['source']}", example["want"]
    stdout, stderr = result["stdout"], result["stderr"]
    ending = "stopped at the time limit" if result["code"] is None else f"exit status {result['code']}"
    expected = [line for line in _lines(want) if not line.startswith(tuple(prompts))]
    if want:  # an example may show a refusal, so its exit status is free
        shown = [_lines(_without(prompts, output)) for output in (stdout, f"{stdout}\n{stderr}", stderr)]
        is_exact = _lines(stdout) == _lines(want)
        matches = is_exact or any(_matches(expected, lines, text, wanted, bool(prompts)) for lines in shown)
        good = matches and result["code"] is not None and not CRASH.search(stderr)
    else:
        good = result["code"] == 0 or example["source"].startswith("cd ")
    if good:
        return check(name, "binding", True)
    cause = harness.barrier(stderr)
    if cause:
        return check(name, "binding", "skipped", cause)
    if last_line(stderr).startswith("EOFError") and not re.search(r"[|<]", example["source"]):
        return check(name, "binding", "skipped", f"`{example['source']}` asks for input that the example does not give")
    output = f"{stdout.rstrip()}\n{stderr.rstrip()}".strip()[-1200:]
    if not want or CRASH.search(stderr):
        return check(name, "binding", False, f"{ending}\n{output}".strip())
    return check(name, "binding", False, f"{ending}\nexpected {want!r}, got {output!r}")


def _matches(expected: list[str], lines: list[str], text: str, wanted: set[str], is_dialogue: bool) -> bool:
    """The expected lines, whole and in order. A fixed title may stand above them, and in a dialogue any fixed text."""

    def is_fixed(line: str) -> bool:
        is_rule = not re.search(r"\w", line)
        is_literal = bool(re.search(rf"""(["'`]|\\n|^) *{re.escape(line)} *(["'`]|\\n|$)""", text, re.M))
        return (is_rule or is_literal) and line not in wanted and not any(each in line for each in expected)

    if "..." in expected:
        pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(f"{line}\n") for line in expected)
        return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in lines[:2000])))
    for start in range(len(lines) - len(expected) + 1):
        if lines[start : start + len(expected)] == expected:
            above, below = lines[:start], lines[start + len(expected) :]
            may_be_an_answer = bool(below) or any(line.isalnum() for line in above)
            return all(map(is_fixed, [*above, *below])) and (is_dialogue or not may_be_an_answer)
    return False


def _without(prompts: list[str], output: str) -> str:
    """Typed input is not echoed, so what follows a prompt lands on the prompt's line."""
    if not prompts:
        return output
    return re.sub(rf"^(?: *(?:{'|'.join(map(re.escape, prompts))}))+", "", output, flags=re.M)


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
