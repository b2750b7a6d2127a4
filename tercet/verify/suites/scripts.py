"""JavaScript's test runners: the steps of a package's test script, and what they only print."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping

from tercet.files import is_test
from tercet.verify.environments import node
from tercet.verify.job import Job, is_aside
from tercet.verify.suites.results import Result, Runner, State, add

_CALL = re.compile(r"(?:npm run(?:-script)?|npm|(?:pnpm|yarn|bun)(?: run)?)(?: -s| --silent)? ([\w:.-]+)")
_LINES: tuple[tuple[State, re.Pattern[str]], ...] = (  # TAP, and the reporters of Node and AVA
    ("skipped", re.compile(r"\s*(?:(?:not )?ok \d+ (?:- )?(.*?) # (?:SKIP|TODO).*|﹣ (.*?)(?: # SKIP)?)", re.I)),
    ("passed", re.compile(r"\s*(?:ok \d+ (?:- )?|✔ )(.+)")),
    ("failed", re.compile(r"\s*(?:not ok \d+ (?:- )?|[✖✘] (?!failing tests|\d+ problem)(?:\[fail\]: )?)(.+)")),
)


def scripts(project: Mapping[str, str], folder: str = "") -> dict[str, str]:
    """A package's scripts. One that has a runner installed and no script for it is tested by that runner."""
    package = {"package.json": project.get(posixpath.join(folder, "package.json"), "")}
    found = node.dependencies(package, "scripts")
    if "no test specified" in found.get("test", "no test specified"):
        installed = node.dependencies(package, "devDependencies")
        usual = (command for command in ("vitest run", "jest", "mocha") if command.split()[0] in installed)
        found["test"] = next(usual, "")
    return found


def runners(job: Job) -> list[Runner]:
    """The root's test script and those of the packages that changed. With none at the root, every package's."""
    project = job.original or job.project
    folders = [posixpath.dirname(name) for name in project if posixpath.basename(name) == "package.json"]
    folders = [each for each in folders if scripts(project, each)["test"] and not is_test(f"{each}/")]
    if "" in folders:
        folders = [each for each in folders if not each or any(name.startswith(f"{each}/") for name in job.changed)]
    else:
        folders = [each for each in folders if not is_aside(f"{each}/")]
    return [runner for folder in sorted(folders) for runner in _runners(scripts(project, folder), folder)]


def _runners(own: dict[str, str], folder: str) -> Iterator[Runner]:
    """Each step runs by itself, so that an old failure in one cannot hide what the others would show."""
    start = f"cd {shlex.quote(folder)} && " if folder else ""
    for script in ("pretest", "test", "posttest"):
        for step in _steps(own, own.get(script, ""), {script}):
            yield Runner(start + step, "main" if script == "test" else "hook")


def _steps(own: dict[str, str], script: str, seen: set[str]) -> Iterator[str]:
    steps = [step.strip() for step in script.split("&&")]
    is_one_piece = any(re.match(r"(cd|export|source|set|\.) ", step) or not _is_whole(step) for step in steps)
    for step in [script] if is_one_piece else filter(None, steps):
        called = _CALL.fullmatch(step)
        if called and called[1] in own and called[1] not in seen:
            for name in (f"pre{called[1]}", called[1], f"post{called[1]}"):
                yield from _steps(own, own.get(name, ""), seen | {name})
        else:
            yield step


def _is_whole(step: str) -> bool:
    return (
        step.count("(") == step.count(")") and not step.count('"') % 2 and not step.count("'") % 2 and "||" not in step
    )


def errors_outside_tests(output: str) -> dict[str, Result]:
    """Vitest's report leaves these out. Each goes by its message, so that a new one is told from an old one."""
    errors: dict[str, Result] = {}
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    for detail in re.findall(r"^⎯+ Un(?:handled|caught) (?!Errors )[\w ]+ ⎯+\n([^⎯]+)", output, re.M):
        message = re.sub(r"\d+", "N", detail.partition("\n")[0])[:200]
        add(errors, f"outside tests: {message}", Result("failed", detail=detail.strip()[:900], is_command=True))
    return errors


def read_tap(output: str) -> dict[str, Result]:
    """Each test in a runner's output. A failure's detail is what follows the last mention of its title."""
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    tests: dict[str, Result] = {}
    for line in re.split(r"^\s*(?:✖ failing tests:|─$)", output, flags=re.M)[0].splitlines():
        for state, pattern in _LINES:
            found = pattern.fullmatch(line[:500])
            if found:
                title = re.sub(r" (\([\d.]+ ?m?s\)|# time=\S+( \{)?)$", "", found[1] or found[2] or "").strip()
                mention = line.strip() if line.lstrip().startswith("not ok") else title
                add(tests, title, Result(state, detail=_explanation(output, mention) if state == "failed" else ""))
                break
    return tests


def _explanation(output: str, title: str) -> str:
    mentions = re.finditer(rf"(?<!\S){re.escape(title)}:?( \([\d.]+ ?m?s\))?$", output, re.M)
    following = output[max((each.end() for each in mentions), default=output.rfind(title) + len(title)) :][:3000]
    own = re.split(r"^\s*(?:# Subtest|(?:not )?ok \d|1\.\.\d|\d+\) |stack: )", following, flags=re.M)[0]
    noise = r"\s*(---|\.\.\.|:|(duration_ms|type|failureType|code|name|operator|exitCode|signal):.*|at .*node:.*)?"
    lines = [line for line in own.splitlines() if not re.fullmatch(noise, line)]
    crashes = re.findall(r"^# (\w*Error\b.*)", output, re.M) if "test failed" in own else []
    return "\n".join([*lines, *crashes[-1:]])[:900].strip()
