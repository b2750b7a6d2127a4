"""Checking a project in the sandbox, and the verdict that follows. Every result is plain JSON."""

from tercet.verify.agreement import Agreement, compare, doubt_luck, weigh
from tercet.verify.checks import Check, Report, having
from tercet.verify.environments.requirements import completed as requirements
from tercet.verify.environments.requirements import undeclared
from tercet.verify.examples import LATER, has_examples, is_stub, shell_examples
from tercet.verify.job import Job, Question, Sample, Setup
from tercet.verify.languages.javascript import probe_node
from tercet.verify.markdown import written
from tercet.verify.pipeline import baseline, tidy, verify
from tercet.verify.products.interface import Interface, describe
from tercet.verify.products.pages import probe_browser
from tercet.verify.verdict import (
    failures,
    is_settled,
    judge,
    lacking,
    may_have_failed,
    rank,
    signature,
    undecided,
    wants_tests,
)

__all__ = [
    "LATER",
    "Agreement",
    "Check",
    "Interface",
    "Job",
    "Question",
    "Report",
    "Sample",
    "Setup",
    "baseline",
    "compare",
    "describe",
    "doubt_luck",
    "failures",
    "has_examples",
    "having",
    "is_settled",
    "is_stub",
    "judge",
    "lacking",
    "may_have_failed",
    "probe_browser",
    "probe_node",
    "rank",
    "requirements",
    "shell_examples",
    "signature",
    "tidy",
    "undecided",
    "undeclared",
    "verify",
    "wants_tests",
    "weigh",
    "written",
]
