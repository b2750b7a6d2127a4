import json


def plan(*steps):
    return json.dumps({"steps": [{"tool": tool, "input": text} for tool, text in steps]})


def verdicts(*opinions):
    """The Verifier's reply, from a (supported, quote) for each sentence."""
    listed = [{"sentence": n, "supported": yes, "quote": quote} for n, (yes, quote) in enumerate(opinions, 1)]
    return json.dumps({"verdicts": listed})


BY_AGENT = {"Planner": "plan", "Search": "search", "Reader": "read", "Solver": "solve", "Verifier": "judge"}
DEFAULTS = {
    "plan": plan(("LLM", "Name a number."), ("LLM", "Name a colour."), ("Calculator", "#E1 * 6")),
    "search": "the Scheldt",
    "read": "A part of the story.",
    "solve": "It is 42 [1].",
    "judge": '{"verdicts": []}',
}


def kind(phase, agent):
    return BY_AGENT.get(agent) if phase in ("plan", "worker", "solve", "verify") else None
