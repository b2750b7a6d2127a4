"""One agent, one reply. Like the other examples, it uses the model in TERCET_MODEL."""

from tercet import Agent, Team
from tercet.graphs.chat import build_graph

team = Team([Agent("Comedian", "You tell short, friendly jokes.")], max_round=1)
print(build_graph(team=team).invoke({"message": "Tell me a joke about programmers."})["summary"])
