"""Testing versions of the project, choosing what to try next, and keeping the best."""

import json
from typing import Any, cast

from tercet.nodes.chatchain.dialogue import Dialogue
from tercet.nodes.chatchain.folder import commit, project_folder
from tercet.nodes.chatchain.phases import is_library
from tercet.nodes.chatchain.state import BuildState, Options, Turn, applied, difference, history, original, turn
from tercet.nodes.chatchain.tester import write_tests
from tercet.project import syntax
from tercet.project.snapshot import Files
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update
from tercet.verify import verdict
from tercet.verify.gate import Gate
from tercet.verify.program import find_program
from tercet.verify.verdict import Report

EARLIER_VERSIONS = 3  # how many versions from before the Test phase are tried when the latest one fails


class Trial:
    def __init__(self, options: Options, state: BuildState, caller: Caller) -> None:
        self.options, self.state, self.caller = options, state, caller
        self.files = state["files"]
        self.findings: dict[str, Any] = {}
        self.turns: list[Turn] = []

    def next_round(self, loop: dict[str, Any], spent: bool) -> str | None:
        """Test the present version. Gives the rule that ends the loop, or else prepares the next round in `loop`."""
        earlier = self._tested()
        repeated = any(self._code(files) == self._code(self.files) for files, _ in earlier)
        report = self.test()
        if report["verdict"] == "failed":
            stalled = verdict.signature(report) in [verdict.signature(old) for _, old in earlier]
            loop["stalls"] = loop.get("stalls", 0) + stalled
            loop["repeats"] = loop.get("repeats", 0) + bool(repeated and loop.get("fresh"))
            # A fix gets its chance after each new kind of failure, until fixes have twice made no difference.
            loop["fresh"] = stalled or loop["stalls"] >= 2 or not self._code(self.files)
            over = "round_limit" if spent else "no_progress" if loop["repeats"] >= 2 else None
            if stalled or over:
                self._test_earlier_versions()
            if over or self._best()[1]["verdict"] != "failed":
                return over if self.keep_best()["verdict"] == "failed" else "earlier_version"
        elif verdict.having(report["checks"], "disputed") and not (
            spent or loop.get("appealed") or self._found("dispute")
        ):
            loop |= {"appealed": True, "fresh": False}  # the test may yet be right, so the programmer gets one look
        else:
            return "passed" if self.keep_best()["verdict"] == "verified" else "nothing_to_fix"
        self.findings |= {"test_reports": verdict.failures(report), "exist_bugs_flag": "True", "error_summary": ""}
        return None

    def test(self, ask_tester: bool = True) -> Report:
        report = self._judge()
        runs = any(each["kind"] == "run" and each["name"] != "run" for each in report["checks"])
        # Tests are worth a call only for code that gets past everything else.
        if (
            ask_tester
            and runs
            and report["verdict"] != "failed"
            and not self._found("tester_asked")
            and syntax.python_sources(self.files)
        ):
            dialogue = Dialogue(
                cast(BuildState, {**self.state, "files": self.files}), self.caller, self.options.company, "TestWriting"
            )
            self.findings |= write_tests(dialogue, find_program(self.files, self.state["task"]))
            self.turns += dialogue.turns
            self.files = applied(self.files, dialogue.turns[-1].get("files", {}))
            if self._found("tests") or self._found("sample"):
                report = self._judge()
        self.turns.append(
            turn(self.state, self.caller.phase, "Sandbox", f"{report['verdict']}: {report['reason']}", report=report)
        )
        self.caller.emit({"event": "note", "text": self.turns[-1]["text"]})
        return report

    def keep_best(self) -> Report:
        """Go back to the best version that was tested, unless the present one is as good."""
        present = next(
            (report for files, report in self._tested()[::-1] if self._code(files) == self._code(self.files)), None
        )
        present = present or self.test(ask_tester=False)
        files, report = self._best()
        appealed = self.state["loop"].get("appealed")  # a change that gained nothing is then undone
        if self._code(files) == self._code(self.files) or (
            verdict.rank(present) >= verdict.rank(report) and not appealed
        ):
            return present
        self._switch(files, "Went back to the best version that was tested.")
        return report

    def update(self) -> Update:
        return {"findings": self.findings, **commit(self.state, self.caller, self.options, self.turns)}

    def _judge(self) -> Report:
        state = self.state
        folder = project_folder(state, self.caller)
        sample, tests = self._found("sample"), self._found("tests")
        gate = Gate(
            self.options,
            state["task"],
            self.files,
            original(state),
            state["assets"],
            folder,
            is_library(state),
            sample,
            tests,
        )
        objection = bool(self._found("dispute"))
        label = json.dumps([self.files, sample], sort_keys=True)
        return self.caller.once(label, lambda: verdict.judge(gate.checks(), gate.command, objection))

    def _test_earlier_versions(self) -> None:
        """A review can break a program that worked."""
        seen = [self._code(original(self.state)), *(self._code(files) for files, _ in self._tested())]
        untested = []
        for entry, files in history(self.state["dialogue"]):
            if "report" in entry:
                break
            if self._code(files) not in seen and not any(
                map(syntax.unimplemented, syntax.python_sources(files).values())
            ):
                seen.append(self._code(files))
                untested.append(files)
        if self._found("looked_back") or not untested:
            return
        self.findings["looked_back"], latest = True, self.files
        for files in [*untested[:0:-1][: EARLIER_VERSIONS - 1], untested[0]]:
            self._switch(files, "Trying a version from before the review's changes.")
            if self.test()["verdict"] != "failed":
                return
        self._switch(latest, "No earlier version passes either.")

    def _switch(self, files: Files, why: str) -> None:
        target = self._code(files) | {name: text for name, text in self.files.items() if name == self._found("tests")}
        self.turns.append(turn(self.state, self.caller.phase, "Tercet", why, files=difference(self.files, target)))
        self.files = target

    def _tested(self) -> list[tuple[Files, Report]]:
        return [
            (files, entry["report"])
            for entry, files in history([*self.state["dialogue"], *self.turns])
            if "report" in entry
        ]

    def _best(self) -> tuple[Files, Report]:
        return max(self._tested(), key=lambda version: verdict.rank(version[1]))

    def _code(self, files: Files) -> Files:
        """A version without the tester's file, and without a requirements.txt that only restates its imports."""
        derived = any(entry["phase"].startswith("EnvironmentDoc") for entry in self.state["dialogue"])
        return {
            name: text
            for name, text in files.items()
            if name != self._found("tests") and not (derived and name == "requirements.txt")
        }

    def _found(self, key: str) -> Any:
        return self.findings.get(key, self.state["findings"].get(key))
