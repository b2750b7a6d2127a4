"""A project's files at one moment."""

Files = dict[str, str]
