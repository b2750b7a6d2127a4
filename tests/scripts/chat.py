BY_PHASE = {"router": "select", "chat": "speak", "summary": "summary"}
DEFAULTS = {
    "summary": "They agreed.",
    "select": lambda asked: asked.last.rpartition(": ")[2].split(", ")[0],
    "speak": lambda asked: f"{asked.agent} has read {len(asked.text)} characters.",
}


def kind(phase, agent):
    return BY_PHASE.get(phase)
