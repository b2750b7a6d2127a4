"""Making model calls in tests."""

from tercet.graphs import chat
from tests.scripted import Script

KEY = "key-that-must-stay-secret"
JOKE = {"team": "joke"}


def say(provider, *replies, streamed=False, **settings):
    provider.script = Script(speak=list(replies))
    graph = chat.build_graph(**settings)
    if streamed:
        return [data for mode, data in graph.stream(JOKE, stream_mode=["values", "messages"]) if mode == "values"][-1]
    return graph.invoke(JOKE)
