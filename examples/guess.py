"""Two agents play until a message ends the game. Here the keeper is a function, so it never cheats."""

import re

from tercet import Agent, Team
from tercet.graphs.chat import build_graph

SECRET = 6


def guess_in(text: str) -> int | None:
    numbers = re.findall(r"\d+", text)
    return int(numbers[-1]) if numbers else None


def hint(messages: list[dict[str, str]]) -> str:
    guess = guess_in(messages[-1]["content"])
    return "Give one number." if guess is None else "Too high." if guess > SECRET else "Too low."


keeper = Agent("Keeper", function=hint, is_termination_msg=lambda message: guess_in(message["content"]) == SECRET)
guesser = Agent("Guesser", "Guess a whole number from 1 to 20. Use the hints, and reply with one number.")
team = Team([keeper, guesser], sender=keeper, max_turns=10)

result = build_graph(team=team).invoke({"message": "I am thinking of a number. What is your first guess?"})
for message in result["messages"]:
    print(f"{message['name']}: {message['content']}")
print(f"Stopped by: {result['stop_reason']}")
