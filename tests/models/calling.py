"""Making model calls in tests."""

from langgraph.graph import START, StateGraph

from tercet.graphs import chat
from tercet.models.messages import Message
from tercet.runtime.caller import Speaker
from tercet.runtime.node import journaled
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Workflow
from tests.scripted import Script

KEY = "key-that-must-stay-secret"
JOKE = {"team": "joke"}
HELLO = [Message("system", "Be brief."), Message("user", "Hello.")]
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "The weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
WITH_TOOLS = Speaker("A", tools=[WEATHER])


def say(provider, *replies, streamed=False, **settings):
    """The result of a chat of one turn."""
    provider.script = Script(speak=list(replies))
    graph = chat.build_graph(**settings)
    if streamed:
        return [data for mode, data in graph.stream(JOKE, stream_mode=["values", "messages"]) if mode == "values"][-1]
    return graph.invoke(JOKE)


class Step:
    """A workflow of one node, which runs `action(caller)`."""

    def __init__(self, action, model=None, saver=None, **settings):
        @journaled("Step", first=True)
        def step(state, runtime):
            self.result = action(runtime.context)
            return {}

        builder = StateGraph(RunState).add_node("step", step).add_edge(START, "step")
        self.graph = Workflow.of(builder.compile(saver, name="step"), model, settings)

    def run(self, streamed=False):
        events = list(self.graph.stream({}, stream_mode=["values", "messages"] if streamed else ["values"]))
        self.chunks = [data[0] for mode, data in events if mode == "messages"]
        self.usage = events[-1][1]["usage"]
        return self.result


def reply_to(server, *replies, prompt=HELLO, speaker=None, schema=None, streamed=False, **settings):
    """What one `say` gives, when the server sends these replies."""
    server.script = Script(other=list(replies))
    return Step(lambda caller: caller.say(speaker or Speaker("A"), prompt, schema), **settings).run(streamed)


def limit_in(body):
    settings = body | body.get("options", {}) | body.get("generationConfig", {})
    keys = "max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict", "maxOutputTokens"
    return next(settings[key] for key in keys if key in settings)


def bodies(server):
    return [request["body"] for request in server.chats]
