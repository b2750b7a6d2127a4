BY_PHASE = {"router": "select", "chat": "speak", "summary": "summary"}
DEFAULTS = {
    "summary": "They agreed.",
    "memory": "They have talked.",
    "select": lambda asked: asked.last.rpartition(": ")[2].split(", ")[0],
    "speak": lambda asked: f"{asked.agent} has read {len(asked.text)} characters.",
}


def kind(phase, agent):
    return "memory" if (phase, agent) == ("chat", "Memory") else BY_PHASE.get(phase)
