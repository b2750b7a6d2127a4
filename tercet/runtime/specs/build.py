from tercet.runtime.specs.spec import Spec

BUILD = Spec(
    command="build",
    graph="chatchain",
    description="Have a software team write and test a program, or change an existing project in a copy.",
    text="task",
    inputs=("task", "name", "org", "source", "out"),
    options=("company", "checks", "sandbox", "install", "python", "candidates"),
    outputs={
        "verdict": "",
        "report": {},
        "path": "",
        "base": "",
        "files": {},
        "changed": {},
        "diffstat": "",
        "review_rounds": 0,
        "loops": {},
        "notes": [],
    },
    paths=("source", "out"),
    shaping=("company", "candidates"),
    operators={
        "company": "--config",
        "checks": "--check",
        "sandbox": "--sandbox",
        "install": "--install",
        "python": "--python",
        "candidates": "--candidates",
    },
    privileges=("sandbox", "install"),
)
