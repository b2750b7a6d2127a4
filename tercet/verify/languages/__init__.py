"""The languages that can be checked. One more is a file here and a line in the table."""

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
    touched = [language for language in owners if job.changed_sources(*language.suffixes)]
    largest = sorted(owners, key=lambda language: -len(job.sources(*language.suffixes)))
    return [*touched, *largest, Language()][0]
