import json


def plan(*steps, **more):
    return json.dumps({**more, "steps": [{"tool": tool, "input": text} for tool, text in steps]})


def mends(*replacements):
    """The Solver's reply about its unsupported sentences."""
    return json.dumps({"sentences": [{"sentence": n, "replacement": text} for n, text in enumerate(replacements, 1)]})


def verdicts(*opinions):
    """The Verifier's reply, from (True, quote) or (False, reason) for each sentence, or None for no claim."""
    listed = [
        {"sentence": n, "is_claim": yes is not None, "supported": bool(yes), "quote" if yes else "reason": words}
        for n, (yes, words) in enumerate(opinions, 1)
    ]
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
