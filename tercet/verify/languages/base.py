"""What the pipeline asks of a language. This base stands for any language that has no file of its own."""

import posixpath
from collections.abc import Collection, Sequence

from tercet.files import is_test
from tercet.project.snapshot import Snapshot
from tercet.sandbox import Outcome
from tercet.verify.checks import Check, check
from tercet.verify.harness import Copy, Environment, Harness
from tercet.verify.job import Job, Setup
from tercet.verify.products.programs import Program, failure
from tercet.verify.suites.results import CHECK_SECONDS, Result, Results, Runner, from_command, reported, suite_seconds
from tercet.verify.verdict import CANNOT_RUN


class Language:
    name = ""
    suffixes: tuple[str, ...] = ()
    is_watched = False  # whether every line that its tests run is seen
    default_runners: Sequence[Runner] = ()  # those that `run_alone` would use too

    def owns(self, job: Job) -> bool:
        return bool(job.sources(*self.suffixes))

    def read(self, job: Job, setup: Setup) -> list[Check]:
        """What the text of its changed files shows, with nothing run."""
        return []

    def environment(self, job: Job, setup: Setup) -> Environment:
        return Environment()

    def prepare(self, harness: Harness) -> list[Check]:
        """Whether its tools and packages are there. A check named CANNOT_RUN ends the checking."""
        return [cannot_run("Tercet cannot run this language by itself: give a --check")]

    def preparation(self, job: Job) -> list[str]:
        """The commands that a user runs before starting the program."""
        return []

    def program(self, job: Job) -> Program | None:
        return None

    def pages(self, job: Job) -> list[str]:
        return []

    def load(self, harness: Harness) -> list[Check]:
        """Load a project that has no entry point."""
        return []

    def definers(self, job: Job, names: Collection[str]) -> dict[str, str]:
        """The module that defines each of these names, for those that the project has."""
        return {}

    def call_examples(self, harness: Harness, program: Program | None) -> list[Check]:
        return []

    def evaluate(self, harness: Harness, calls: Sequence[str]) -> list[str | None]:
        """Each call's value as text, or None for an error."""
        return []

    def load_errors(self, old: Harness, changed: Sequence[str]) -> set[str]:
        """The errors with which the original's form of these files fails to load, if they are not its own mistakes."""
        return set()

    def is_test_file(self, job: Job, name: str) -> bool:
        return is_test(name) and name.endswith(self.suffixes)

    def test_files(self, project: Snapshot) -> list[str]:
        """The files that have tests, which a runner is expected to load."""
        return [name for name in project if is_test(name) and name.endswith(self.suffixes)]

    def runners(self, job: Job) -> list[Runner]:
        """The commands that run the project's tests: the original's, if there is one."""
        return []

    def run_tests(self, copy: Copy, runner: Runner, only: Sequence[str]) -> Results:
        """The runner's tests, or at least the files and tests in `only`."""
        is_users = runner.role == "user"
        settings = {
            "test_files": self.test_files(copy.files),
            "only": [] if is_users else only,
            "test_seconds": 0 if is_users else copy.harness.seconds,
        }
        seconds = CHECK_SECONDS if is_users else suite_seconds(copy)
        run = copy.run(self.shell(runner), settings=settings, seconds=seconds, heavy=True)
        return from_command(runner.command, run, self.read_tests(run.outcome, reported(run)))

    def shell(self, runner: Runner) -> list[str]:
        return ["/bin/sh", "-c", runner.command]

    def read_tests(self, outcome: Outcome, heard: dict[str, Result]) -> dict[str, Result]:
        """The tests in a runner's output, with those that the drivers `heard` of."""
        return heard

    def runs_alone(self, job: Job, name: str) -> bool:
        """Whether `run_alone` can run a test file."""
        return False

    def run_alone(self, copy: Copy, name: str) -> Results:
        """A test file that is written for the runner that Tercet brings."""
        return Results({})

    def test_file(self, job: Job, program: Program | None) -> str:
        """A name for the tester's file, or "" if there is to be no tester."""
        return ""

    def drives(self, job: Job, text: str) -> bool:
        """Whether a test file uses a new product as its user would."""
        return True

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        """A changed file that is no test, with whatever it says about tests as it was."""
        return new


def compiled(harness: Harness, command: list[str]) -> list[Check]:
    """A new project's build. That of a change is part of its tests."""
    if harness.job.is_change:
        return []
    outcome = harness.run(command, seconds=harness.seconds * 9, heavy=True).outcome
    return [check("build", "run", True) if outcome.code == 0 else failure(harness, "build", outcome)]


def project_folders(job: Job, manifest: str) -> list[str]:
    """The root, if it has such a file, and the nearest folder with one above each changed file."""
    project = job.original or job.project
    folders = sorted((posixpath.dirname(name) for name in project if posixpath.basename(name) == manifest), key=len)
    nearest = [[each for each in folders if name.startswith(f"{each}/")][-1:] for name in job.changed]
    return sorted({*(each for each in folders if not each), *(each for found in nearest for each in found)})


def cannot_run(why: str) -> Check:
    return check(CANNOT_RUN, "run", "skipped", why)


def nothing_starts(harness: Harness, usual_entry: str) -> list[Check]:
    if harness.job.library is not False or harness.job.is_change:
        return []
    return [
        check("start", "run", False, f"nothing starts the program: {usual_entry} is missing, or only defines things")
    ]
