"""Web pages that need no server of their own. They are opened in a browser."""

from collections.abc import Mapping

from tercet.verify.checks import Check
from tercet.verify.environments import node
from tercet.verify.harness import OWN_DRIVER, Harness, Run
from tercet.verify.job import Job
from tercet.verify.languages.base import cannot_run
from tercet.verify.languages.javascript import SCRIPTS, SERVER, JavaScript
from tercet.verify.products import pages
from tercet.verify.products.programs import Program

_BUNDLERS = {"vite", "webpack", "parcel", "react-scripts", "next", "rollup", "esbuild"}


class Web(JavaScript):
    name = "web"
    suffixes = (".html", ".htm", ".css", *SCRIPTS)

    def owns(self, job: Job) -> bool:
        if not self.pages(job) or any(SERVER.search(job.project[name]) for name in job.sources(*SCRIPTS)):
            return False
        is_package = any(node.manifest(job.project, key) for key in ("main", "bin", "exports"))
        return not job.is_change or not (is_package or _is_bundled(job))

    def prepare(self, harness: Harness) -> list[Check]:
        return [cannot_run("the page needs a build step: give a --check")] if _is_bundled(harness.job) else []

    def preparation(self, job: Job) -> list[str]:
        return []

    def pages(self, job: Job) -> list[str]:
        """The front page first, then those that changed."""
        names = job.sources(".html", ".htm")
        return sorted(
            names,
            key=lambda name: (name != "index.html", name not in job.changed, name.count("/"), "index" not in name),
        )

    def program(self, job: Job) -> Program | None:
        entry = self.pages(job)[0]
        return Program((), entry, "page", job.project[entry])

    def _call(self, harness: Harness, files: list[str], settings: Mapping[str, object]) -> Run:
        """A page's functions are called in the page."""
        from_page = {"browser": pages.browser(), "page": self.pages(harness.job)[0], "files": files, **settings}
        return harness.run([*OWN_DRIVER, "page_calls"], settings=from_page, heavy=True, readable=pages.readable())

    def test_file(self, job: Job, program: Program | None) -> str:
        return "test_page.py"


def _is_bundled(job: Job) -> bool:
    tools = {*node.dependencies(job.project, "dependencies"), *node.dependencies(job.project, "devDependencies")}
    return bool(tools & _BUNDLERS)
