"""What a build asks of its model. `Strategy` is for a capable one, and `SmallModel` holds all the help for the rest."""

from pathlib import PurePosixPath
from typing import Literal

from tercet import verify
from tercet.files import is_test
from tercet.project import symbols
from tercet.project.snapshot import Snapshot
from tercet.project.views import View
from tercet.runtime.caller import Caller, Speaker
from tercet.verify import Report

EditForm = Literal["edits", "functions", "whole"]
SHORT_FILE = 2000  # characters that cost less to write again than an edit risks


class Strategy:
    candidates: int | None = None  # the most solutions to try by default; None leaves that to the Test loop
    compares_solutions = False  # solutions are held against each other, in place of the tester's tests
    uses_tools = True
    looks_things_up = True
    is_told_of_deleting = True
    length = "full"  # of a manual and a review

    def code_room(self, room: int) -> int:
        """How many of a prompt's free tokens go to code."""
        return room

    def layout(self, is_library: bool) -> str:
        """How a new project's files are to be given."""
        return "files"

    def edit_form(self, files: Snapshot, shown: View, task: str, is_change: bool) -> EditForm:
        return "edits" if _is_long(files, shown) or not shown.complete else "whole"

    def may_see(self, name: str, task: str) -> bool:
        """Whether the programmer is shown this file without asking for it."""
        return True

    def wants_tests(self, report: Report) -> bool:
        return verify.wants_tests(report)

    def test_form(self, form: str, is_change: bool) -> str:
        """How the tester is asked for tests of this form."""
        return form


class SmallModel(Strategy):
    """A small model seldom mends its own code or writes a right test, so it gets many tries and short prompts."""

    candidates = 13
    compares_solutions = True
    uses_tools = False
    looks_things_up = False
    is_told_of_deleting = False  # once it reads how, it deletes the file that it is to mend
    length = "brief"  # asked for more, it describes features and defects that the product does not have

    def code_room(self, room: int) -> int:
        return min(room, 2500)

    def layout(self, is_library: bool) -> str:
        """Told about files and a main one, it buries a function under a program that nobody asked for."""
        return "block" if is_library else "files"

    def edit_form(self, files: Snapshot, shown: View, task: str, is_change: bool) -> EditForm:
        """It cannot copy lines exactly. Writing out somebody else's file, it drops parts that it should keep."""
        named = [name for name in shown.whole if PurePosixPath(name).name in task]
        has_functions = any(symbols.definitions(name, files[name]) for name in named or shown.whole)
        return "functions" if _is_long(files, shown) or (is_change and has_functions) else "whole"

    def may_see(self, name: str, task: str) -> bool:
        """It rewrites whatever it is shown, so it sees only the test files that the task names."""
        return not is_test(name) or PurePosixPath(name).stem in task

    def wants_tests(self, report: Report) -> bool:
        return verify.wants_tests(report) and not verify.is_settled(report)

    def test_form(self, form: str, is_change: bool) -> str:
        """Numbered tests keep it from writing on without end. They are no names for somebody's project."""
        return "numbered" if form == "pytest" and not is_change else form


def strategy_for(role: str, caller: Caller) -> Strategy:
    return SmallModel() if caller.profile(Speaker(role)).name == "small" else Strategy()


def _is_long(files: Snapshot, shown: View) -> bool:
    return bool(shown.partial) or any(len(files[name]) > SHORT_FILE for name in shown.whole)
