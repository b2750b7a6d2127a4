"""One chat of three agents, in one library, against the server in OPENAI_BASE_URL. Prints its CPU seconds.

chat_overhead.py runs this in each library's own environment. Arguments: the library, and the number of turns.
"""

import asyncio
import gc
import os
import sys
import time

NAMES, SYSTEM, TASK = ["Ann", "Bob", "Cy"], "Keep the conversation going.", "Talk about anything."


def tercet(turns):
    from tercet import Agent, Team
    from tercet.checkpoints import open_store
    from tercet.graphs.chat import build_graph

    team = Team([Agent(name, SYSTEM) for name in NAMES], speaker_selection_method="round_robin", max_round=turns)
    graph = build_graph("openai:m", open_store(), team=team)
    return lambda: len(graph.invoke({"message": TASK})["messages"]) - 1


def pyautogen(turns):
    import autogen

    config = {"config_list": [{"model": "m", "api_key": "none", "price": [0, 0]}], "cache_seed": None}
    options = {"llm_config": config, "human_input_mode": "NEVER", "max_consecutive_auto_reply": turns, "silent": True}
    agents = [autogen.ConversableAgent(name, SYSTEM, **options) for name in NAMES]
    group = autogen.GroupChat(agents, [], max_round=turns + 1, speaker_selection_method="round_robin")
    manager = autogen.GroupChatManager(group, silent=True)
    return lambda: agents[0].initiate_chat(manager, message=TASK, silent=True) and len(group.messages) - 1


def agentchat(turns):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    abilities = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], False)
    client = OpenAIChatCompletionClient(
        model="m", api_key="none", base_url=os.environ["OPENAI_BASE_URL"], model_info=abilities | {"family": "unknown"}
    )
    team = RoundRobinGroupChat([AssistantAgent(name, client, system_message=SYSTEM) for name in NAMES], max_turns=turns)
    return lambda: len(asyncio.run(team.run(task=TASK)).messages) - 1


if __name__ == "__main__":
    library, turns = globals()[sys.argv[1]], int(sys.argv[2])
    library(3)()  # imports and first connections are not counted
    talk = library(turns)
    gc.collect()  # or a collection that the imports are due falls into one library's turns, by chance
    started = time.process_time()
    assert talk() == turns
    print(time.process_time() - started)
