import json


def plan(*steps):
    return json.dumps({"steps": [{"tool": tool, "input": text} for tool, text in steps]})


BY_AGENT = {"Planner": "plan", "Search": "search", "Reader": "read", "Solver": "solve"}
DEFAULTS = {
    "plan": plan(("LLM", "Name a number."), ("LLM", "Name a colour."), ("Calculator", "#E1 * 6")),
    "search": "the Scheldt",
    "read": "A part of the story.",
    "solve": "It is 42 [1].",
}


def kind(phase, agent):
    return BY_AGENT.get(agent) if phase in ("plan", "worker", "solve") else None
