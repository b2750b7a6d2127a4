"""The loop that goes on while the change holds a function with no body."""

from tercet.nodes.chatchain.work import Work
from tercet.project import syntax


def rule(work: Work, spent: bool) -> str | None:
    code = work.code
    written = syntax.python_sources({name: code[name] for name in code.changes if name in code})
    stubs = [
        name
        for name, text in written.items()
        if set(syntax.unimplemented(text)) - set(syntax.unimplemented(code.original.get(name, "")))
    ]
    work.findings["unimplemented_file"] = ", ".join(stubs)
    return None if stubs else "complete"
