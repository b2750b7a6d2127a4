"""A group whose order a function decides: Grammar Checker, Writer, Reviewer, Writer. Replies print as they come."""

from tercet import Agent, Team
from tercet.graphs.chat import build_graph

checker = Agent("Grammar Checker", "List the mistakes in the e-mail, each with its correction.")
writer = Agent("Writer", "Rewrite the e-mail, using the others' remarks. Reply with the e-mail alone.")
reviewer = Agent("Reviewer", "Say briefly how the Writer's e-mail could be better.")


def next_speaker(last_speaker: Agent | None, group_chat: object) -> Agent:
    if last_speaker is None:
        return checker
    return reviewer if last_speaker is writer else writer


team = Team([checker, writer, reviewer], speaker_selection_method=next_speaker, max_round=4)
draft = "Please improve this e-mail: hi all, me and the team has finish the report. can you looks at it?"

for update in build_graph(team=team).stream({"message": draft}, stream_mode="updates"):
    for message in update.get("agent", {}).get("messages", []):
        print(f"{message['name']}: {message['content']}\n")
