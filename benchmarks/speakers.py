"""How many of 100 speaker choices by a real model are valid at the first attempt. Argument: the model."""

import sys

from tercet import Agent, Team
from tercet.graphs.chat import build_graph

ROLES = {"Writer": "Drafts.", "Senior Writer": "Polishes.", "Grammar Checker": "Finds mistakes.", "編輯": "Edits."}
TOPICS = ["rain", "a budget", "a late parcel", "owls", "a new library", "tea", "a bridge", "chess", "a storm", "maps"]

if __name__ == "__main__":
    # The agents are functions, so that the selector makes the only model calls.
    agents = [
        Agent(name, description=role, function=lambda said: f"Here is note {len(said)}.")
        for name, role in ROLES.items()
    ]
    graph = build_graph(sys.argv[1], team=Team(agents, max_round=2), temperature=0.8)
    results = [
        graph.invoke({"message": f"{verb} a text on {topic}."})
        for topic in TOPICS
        for verb in ("Write", "Check", "Edit", "Shorten", "Translate")
    ]
    choices = [each["chosen_by"] for result in results for each in result["messages"][1:]]
    calls = sum(result["usage"]["calls"] for result in results)
    print(f"{choices.count('auto')} of {len(choices)} valid, in {calls} calls")
