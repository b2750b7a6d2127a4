"""Two exchanges, then one call sums them up. The run is stored, so `tercet show last` has the dialogue."""

from tercet import Agent, Team
from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph

student = Agent("Student", "You are a curious student. Ask one short follow-up question.")
teacher = Agent("Teacher", "You are a patient teacher. Answer in a few plain sentences.")
team = Team([student, teacher], sender=student, max_turns=2, summary_method="reflection_with_llm")

with open_store() as store:
    print(build_graph(checkpointer=store, team=team).invoke({"message": "Why can't we divide by zero?"})["summary"])
