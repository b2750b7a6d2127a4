"""The languages that can be checked. One more is a file here and a line in the table."""

from dataclasses import replace

from tercet.verify.job import Job
from tercet.verify.languages.base import Language
from tercet.verify.languages.go import Go
from tercet.verify.languages.javascript import JavaScript
from tercet.verify.languages.python import Python
from tercet.verify.languages.rust import Rust
from tercet.verify.languages.web import Web

LANGUAGES: tuple[Language, ...] = (
    Python(),
    Web(),
    JavaScript(),
    Go(),
    Rust(),
)


def language_of(job: Job) -> Language:
    """The first that the project is written in and that the change touches."""
    owners = [language for language in LANGUAGES if language.owns(job)]
    if not owners and job.is_change:  # the change may have deleted the last source
        owners = [language for language in LANGUAGES if language.owns(replace(job, project=job.original))]
    if len(owners) > 1 and "package.json" not in job.project and _is_server(owners[0], job):
        return owners[0]  # its pages and scripts work only as it serves them
    touched = [language for language in owners if job.changed_sources(*language.suffixes)]
    largest = sorted(owners, key=lambda language: -len(job.sources(*language.suffixes)))
    return [*touched, *largest, Language()][0]


def tested_languages(job: Job) -> list[Language]:
    """The change's own, and each other in which the project has tests. Pages and scripts share theirs."""
    found = [language_of(job)]
    for language in LANGUAGES:
        is_new = all(set(language.suffixes).isdisjoint(other.suffixes) for other in found)
        if is_new and job.is_change and language.owns(job) and language.runners(job):
            found.append(language)
    return found


def _is_server(language: Language, job: Job) -> bool:
    program = language.program(job)
    return program is not None and program.form == "server"
