PROGRAM = "def double(n):\n    return 2 * n\n\n\nif __name__ == '__main__':\n    print(double(21))\n"
TESTS = "from main import double\n\n\ndef test_double():\n    assert double(2) == 4\n"


def block(code, name="main.py"):
    return f"{name}\n```python\n{code}```\n"


BY_PHASE = {
    "DemandAnalysis": "modality",
    "LanguageChoose": "language",
    "Coding": "code",
    "CodeChange": "code",
    "Candidate": "code",
    "CodeComplete": "complete",
    "CodeReviewComment": "review",
    "CodeReviewModification": "modify",
    "CodeReviewHuman": "modify",
    "TestModification": "fix",
    "Manual": "manual",
}
DEFAULTS = {
    "modality": '{"choice": "command-line program"}',
    "language": '{"choice": "Python"}',
    "code": block(PROGRAM),
    "review": "<INFO> Finished",
    "modify": "Nothing needs to change.",
    "fix": "I cannot see the fault.",
    "tests": block(TESTS, "test_main.py"),
    "manual": "It doubles a number.",
    "meaning": lambda asked: "yes" if "only a refactoring" in asked.last else "no",
}


def kind(phase, agent):
    phase = phase.rstrip("'")
    if agent == "Judge":
        return "meaning"
    if agent == "Software Test Engineer" and phase not in BY_PHASE:
        return "tests"
    if (phase, agent) == ("CodeReviewModification", "Code Reviewer"):
        return "answer"
    return BY_PHASE.get(phase)
